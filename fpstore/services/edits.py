"""Changing `transactions` from Python. Applications can do the same in plain SQL."""

from collections.abc import Iterable
from datetime import UTC, datetime
from numbers import Integral

from fpstore.model.baskets import BasketChunk, require_collection, text_basket
from fpstore.model.errors import InputError
from fpstore.model.source import Key, Source
from fpstore.model.times import Moment, parse_moment
from fpstore.storage import transactions
from fpstore.storage.session import Session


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


def checked_keys(keys: Iterable[Key], source: Source) -> list[Key]:
    require_collection(keys, "the tids")
    checked = [int(key) if isinstance(key, Integral) and not isinstance(key, bool) else key for key in keys]
    for key in checked:
        if not ((type(key) is int and -(2**63) <= key < 2**63) or (source.is_attached and type(key) is str)):
            raise InputError(f"a tid must be a 64-bit whole number, not {key!r}")
    return list(dict.fromkeys(checked))


def delete(session: Session, tids: list[int]) -> None:
    if missing := set(tids) - set(transactions.delete(session, tids)):
        raise InputError(f"there is no transaction with tid {min(missing)}")


def load_chunk(session: Session, chunk: BasketChunk, loaded_at: datetime | None = None) -> int:
    """Add a chunk of a file. A basket whose key is known gains its items. Returns how many are new."""
    if chunk.keys is None:
        return len(transactions.insert(session, chunk, loaded_at or datetime.now(UTC)))
    known = transactions.with_source_keys(session, chunk.keys)
    times = chunk.times or [None] * len(chunk.keys)
    new = BasketChunk([], [], [])
    assert new.keys is not None and new.times is not None
    for key, items, time in zip(chunk.keys, chunk.items, times, strict=True):
        if key not in known:
            new.items.append(items)
            new.keys.append(key)
            new.times.append(time)
            continue
        tid, old_items, old_time = known[key]
        merged = text_basket([*old_items, *items])
        earlier = time is not None and (old_time is None or parse_moment(time) < parse_moment(old_time))
        if earlier or len(merged) != len(old_items):
            transactions.update(session, tid, merged, time if earlier else None)
    return len(transactions.insert(session, new, loaded_at or datetime.now(UTC)))
