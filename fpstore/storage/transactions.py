"""fpstore's own source table."""

from collections.abc import Sequence
from datetime import datetime
from typing import Any

from fpstore.model.baskets import BasketChunk
from fpstore.model.patterns import Items
from fpstore.model.times import sql_time
from fpstore.storage.session import Session


def insert(session: Session, chunk: BasketChunk, now: datetime) -> Sequence[int]:
    """Returns the new tids. A basket with no time gets `now`."""
    tids, default = session.reserve_tids(len(chunk.items)), sql_time(now)
    session.insert(
        "transactions",
        tid=tids,
        items=session.basket_literals(chunk.items),
        occurred_at=[sql_time(time) if time else default for time in chunk.times] if chunk.times else default,
        **({"source_key": chunk.keys} if chunk.keys else {}),
    )
    return tids


def delete(session: Session, tids: Sequence[int]) -> list[int]:
    """Returns the tids that were there."""
    return [tid for (tid,) in session.among("DELETE FROM transactions WHERE tid IN (?) RETURNING tid", tids)]


def with_source_keys(session: Session, keys: Sequence[str]) -> dict[str, tuple[int, Items, Any]]:
    """(tid, items, time) by key."""
    query = "SELECT source_key, tid, items, occurred_at FROM transactions WHERE source_key IN (?)"
    rows = session.among(query, keys)
    items = session.parse_items(row[2] for row in rows)
    return {key: (tid, basket, time) for (key, tid, _, time), basket in zip(rows, items, strict=True)}


def update(session: Session, tid: int, items: list[str], time: datetime | None) -> None:
    session.execute(
        "UPDATE transactions SET items = ?, occurred_at = coalesce(?, occurred_at) WHERE tid = ?",
        session.basket_literals([items])[0],
        time and sql_time(time),
        tid,
    )
