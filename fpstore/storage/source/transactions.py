"""fpstore's own source table."""

from collections.abc import Sequence
from datetime import datetime
from itertools import chain
from typing import Any

from fpstore.model.baskets import BasketChunk
from fpstore.model.patterns import Items
from fpstore.model.times import sql_time
from fpstore.storage.session import Session

_UPDATES_IN_A_STATEMENT = 256
_UPDATED_ROW = {"sqlite": "(?, ?, ?)", "postgresql": "(?::bigint, ?::text[], ?::timestamptz)"}


def _reserve_tids(session: Session, count: int) -> Sequence[int]:
    if session.dialect == "postgresql":
        return session.value(
            "SELECT ARRAY(SELECT nextval((SELECT pg_get_serial_sequence('transactions', 'tid')::regclass))"
            " FROM generate_series(1, ?::int))",
            count,
        )
    last = session.value(
        "SELECT max(coalesce((SELECT max(tid) FROM transactions), 0),"
        " coalesce((SELECT seq FROM sqlite_sequence WHERE name = 'transactions'), 0))"
    )
    return range(last + 1, last + 1 + count)


def insert(session: Session, chunk: BasketChunk, now: datetime) -> Sequence[int]:
    """Returns the new tids. A basket with no time gets `now`."""
    tids, default = _reserve_tids(session, len(chunk.items)), sql_time(now)
    session.insert(
        "transactions",
        tid=tids,
        items=session.encoding.basket_literals(chunk.items),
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
    items = session.encoding.parse_items(row[2] for row in rows)
    return {key: (tid, basket, time) for (key, tid, _, time), basket in zip(rows, items, strict=True)}


def source_keys(session: Session, tids: Sequence[int]) -> dict[int, str | None]:
    return dict(session.among("SELECT tid, source_key FROM transactions WHERE tid IN (?)", tids))


def count(session: Session) -> int:
    return int(session.value("SELECT count(*) FROM transactions"))


def update(session: Session, changed: Sequence[tuple[int, list[str], datetime | None]]) -> None:
    """Each change is (tid, items, time). Without a time, the basket keeps its own."""
    for start in range(0, len(changed), _UPDATES_IN_A_STATEMENT):
        tids, baskets, times = zip(*changed[start : start + _UPDATES_IN_A_STATEMENT], strict=True)
        literals = session.encoding.basket_literals(list(baskets))
        rows = zip(tids, literals, [time and sql_time(time) for time in times], strict=True)
        session.execute(
            "UPDATE transactions SET items = given.column2,"
            " occurred_at = coalesce(given.column3, occurred_at)"
            f" FROM (VALUES {', '.join([_UPDATED_ROW[session.dialect]] * len(tids))}) AS given"
            " WHERE tid = given.column1",
            *chain.from_iterable(rows),
        )
