"""fpstore's own source table."""

from collections.abc import Collection, Mapping, Sequence
from datetime import datetime
from itertools import chain
from typing import TYPE_CHECKING, Any, NamedTuple, cast

from fpstore.model.baskets import BasketChunk
from fpstore.model.times import sql_time
from fpstore.storage.session import Session
from fpstore.storage.source.extra_columns import ExtraColumn

if TYPE_CHECKING:
    from fpstore.storage.postgresql.statements import PostgresqlSession

_PARAMETERS_IN_A_STATEMENT = 2048


class StoredBasket(NamedTuple):
    tid: int
    items: Sequence[Any]
    time: Any
    extras: Sequence[str | None]


def utc_text(session: Session, moment: datetime) -> str:
    """A PostgreSQL session is in the store's zone, so there the offset must be said."""
    return sql_time(moment) + ("+00" if session.dialect == "postgresql" else "")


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
    tids, baskets = _reserve_tids(session, len(chunk.items)), session.encoding.basket_literals(chunk.items)
    session.insert(
        "transactions", tid=tids, items=baskets, occurred_at=_time_texts(session, chunk.times, now)
    )
    return tids


def insert_loaded(
    session: Session,
    literals: list[str],
    times: list[datetime | None] | None,
    now: datetime,
    keys: list[str] | None,
    extras: Mapping[ExtraColumn, list[str | None]],
) -> None:
    columns: dict[str, Sequence[str | None] | str] = {
        "items": literals,
        "occurred_at": _time_texts(session, times, now),
        **({"source_key": keys} if keys else {}),
        **{column.sql: texts for column, texts in extras.items()},
    }
    if session.dialect == "postgresql":
        from fpstore.storage.postgresql.bulk_copy import copy_texts

        copy_texts(cast("PostgresqlSession", session), "transactions", columns)
    else:
        session.insert("transactions", **columns)


def _time_texts(session: Session, times: list[datetime | None] | None, now: datetime) -> list[str] | str:
    if not times:
        return utc_text(session, now)
    spelled = {time: utc_text(session, time or now) for time in set(times)}
    return list(map(spelled.__getitem__, times))


def delete(session: Session, tids: Sequence[int]) -> list[int]:
    """Returns the tids that were there."""
    return [tid for (tid,) in session.among("DELETE FROM transactions WHERE tid IN (?) RETURNING tid", tids)]


def with_source_keys(
    session: Session, keys: Sequence[str], extras: Collection[ExtraColumn]
) -> dict[str, StoredBasket]:
    texts = "".join(f", CAST({column.sql} AS text)" for column in extras)
    query = f"SELECT source_key, tid, items, occurred_at{texts} FROM transactions WHERE source_key IN (?)"
    rows = session.among(query, keys)
    items = session.encoding.parse_items(row[2] for row in rows)
    return {
        row[0]: StoredBasket(row[1], basket, row[3], row[4:]) for row, basket in zip(rows, items, strict=True)
    }


def source_keys(session: Session, tids: Sequence[int]) -> dict[int, str | None]:
    return dict(session.among("SELECT tid, source_key FROM transactions WHERE tid IN (?)", tids))


def count(session: Session) -> int:
    return int(session.value("SELECT count(*) FROM transactions"))


def is_empty(session: Session) -> bool:
    return session.value("SELECT 1 FROM transactions LIMIT 1") is None


def update(session: Session, changed: Sequence[StoredBasket], extras: Collection[ExtraColumn]) -> None:
    """Where a time or an extra is None, the basket keeps its own."""
    columns = [ExtraColumn("items", "text[]"), ExtraColumn("occurred_at", "timestamptz"), *extras]
    types = ["bigint", *(column.type for column in columns)]
    row = ", ".join(f"?::{type}" if session.dialect == "postgresql" else "?" for type in types)
    settings = ", ".join(
        f"{column.sql} = coalesce(given.column{number}, transactions.{column.sql})"
        for number, column in enumerate(columns, 2)
    )
    step = max(1, _PARAMETERS_IN_A_STATEMENT // len(types))
    for start in range(0, len(changed), step):
        baskets = changed[start : start + step]
        literals = session.encoding.basket_literals([list(basket.items) for basket in baskets])
        rows = [
            (basket.tid, literal, basket.time and utc_text(session, basket.time), *basket.extras)
            for basket, literal in zip(baskets, literals, strict=True)
        ]
        session.execute(
            f"UPDATE transactions SET {settings} FROM (VALUES {', '.join([f'({row})'] * len(rows))}) AS given"
            " WHERE tid = given.column1",
            *chain.from_iterable(rows),
        )
