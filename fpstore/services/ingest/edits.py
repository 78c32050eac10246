"""Changing `transactions` from Python. Applications can do the same in plain SQL."""

from collections.abc import Iterable
from contextlib import suppress
from datetime import datetime
from itertools import chain
from numbers import Integral
from typing import Any

import orjson

from fpstore.model.baskets import BasketChunk, require_collection, text_basket
from fpstore.model.errors import InputError
from fpstore.model.source import Key, Source
from fpstore.model.times import Moment, parse_moment
from fpstore.storage.session import Session
from fpstore.storage.source import transactions


def require_own_table(source: Source) -> None:
    if source.is_attached:
        raise InputError(f"this store is attached to {source.table}; change that table with SQL")


def checked_baskets(
    baskets: Iterable[Iterable[object]],
    occurred_at: Moment | Iterable[Moment] | None,
    time_zone: str | None = None,
) -> BasketChunk:
    require_collection(baskets, "the baskets")
    items = _text_baskets(list(baskets))
    if occurred_at is None:
        return BasketChunk(items)
    if isinstance(occurred_at, str) or not isinstance(occurred_at, Iterable):
        occurred_at = [occurred_at] * len(items)
    times: list[datetime | None] = [
        parse_moment(time, "occurred_at", time_zone).replace(tzinfo=None) for time in occurred_at
    ]
    if len(times) != len(items):
        raise InputError(f"there are {len(items):,} baskets but {len(times):,} times")
    return BasketChunk(items, times=times)


def _text_baskets(baskets: list[Any]) -> list[list[str]]:
    """A float is no item, unless NaN pads the rows: that turns a frame's integers into floats."""
    try:
        return list(map(text_basket, baskets))
    except InputError:
        if not all(isinstance(basket, list | tuple) or hasattr(basket, "dtype") for basket in baskets):
            raise
        if not any(isinstance(item, float) and item != item for item in chain.from_iterable(baskets)):
            raise
    return [text_basket(list(map(_whole, basket))) for basket in baskets]


def _whole(item: object) -> object:
    return int(item) if isinstance(item, float) and item.is_integer() and abs(item) < 2**53 else item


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
