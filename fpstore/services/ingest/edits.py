"""Changing `transactions` from Python. Applications can do the same in plain SQL."""

from collections.abc import Iterable, Sequence
from contextlib import suppress
from datetime import datetime
from itertools import chain
from numbers import Integral

import orjson

from fpstore.model.baskets import MAX_BASKET_ITEMS, BasketChunk, require_collection, text_basket
from fpstore.model.errors import InputError
from fpstore.model.patterns import Items
from fpstore.model.source import Key, Source
from fpstore.model.times import Moment, parse_moment
from fpstore.storage.session import Session
from fpstore.storage.source import transactions


def require_own_table(source: Source) -> None:
    if source.is_attached:
        raise InputError(f"this store is attached to {source.table}; change that table with SQL")


def checked_baskets(
    baskets: Iterable[Iterable[object]], occurred_at: Moment | Iterable[Moment] | None
) -> BasketChunk:
    require_collection(baskets, "the baskets")
    items = list(map(text_basket, baskets))
    if occurred_at is None:
        return BasketChunk(items)
    if isinstance(occurred_at, str) or not isinstance(occurred_at, Iterable):
        occurred_at = [occurred_at] * len(items)
    times: list[datetime | None] = [
        parse_moment(time, "occurred_at").replace(tzinfo=None) for time in occurred_at
    ]
    if len(times) != len(items):
        raise InputError(f"there are {len(items):,} baskets but {len(times):,} times")
    return BasketChunk(items, times=times)


def baskets_as_json(baskets: Iterable[Iterable[object]]) -> list[bytes]:
    """Lists of text and integers are written as they are, so reading them back may still find a fault."""
    require_collection(baskets, "the baskets")
    given = list(baskets)
    if {list, tuple}.issuperset(map(type, given)) and {int, str}.issuperset(map(type, chain(*given))):
        with suppress(orjson.JSONEncodeError):
            return list(map(orjson.dumps, given))
    return [orjson.dumps(text_basket(basket)) for basket in given]


def checked_keys(keys: Iterable[Key], source: Source) -> list[Key]:
    require_collection(keys, "the tids")
    checked = [key if type(key) in (int, bool) or not isinstance(key, Integral) else int(key) for key in keys]
    for key in checked:
        if not ((type(key) is int and -(2**63) <= key < 2**63) or (source.is_attached and type(key) is str)):
            raise InputError(f"a tid must be a 64-bit whole number, not {key!r}")
    return list(dict.fromkeys(checked))


def delete(session: Session, tids: list[int]) -> None:
    if missing := set(tids) - set(transactions.delete(session, tids)):
        raise InputError(f"there is no transaction with tid {min(missing)}")


def load_chunk(session: Session, chunk: BasketChunk, now: datetime) -> tuple[Sequence[int], list[int]]:
    """Add a chunk of a file, and return the tids added and those changed.

    A basket whose key is known gains the new items, and keeps the earlier of the two times.
    """
    known = transactions.with_source_keys(session, chunk.keys or [])
    if not known or chunk.keys is None:
        return transactions.insert(session, chunk, now), []
    times = chunk.times or [None] * len(chunk.keys)
    new, changed = [], []
    for key, items, time in zip(chunk.keys, chunk.items, times, strict=True):
        if key not in known:
            new.append((items, key, time))
            continue
        tid, old_items, old_time = known[key]
        earlier = time is not None and (old_time is None or parse_moment(time) < parse_moment(old_time))
        if earlier or not set(old_items).issuperset(items):
            changed.append((tid, _merged(key, old_items, items), time if earlier else None))
    transactions.update(session, changed)
    added = transactions.insert(session, BasketChunk(*map(list, zip(*new, strict=True))), now) if new else []
    return added, [tid for tid, _, _ in changed]


def _merged(key: str, old_items: Items, items: list[str]) -> list[str]:
    # Another client may have written numbers or NULLs into the stored basket.
    merged = sorted({*items, *(str(item) for item in old_items if item is not None)})
    if len(merged) > MAX_BASKET_ITEMS:
        raise InputError(
            f"basket {key!r} has {len(merged):,} items or more; the limit is {MAX_BASKET_ITEMS:,}"
        )
    return merged
