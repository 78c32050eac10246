"""The baskets that wait just outside a window of the last N. Each row is (key, time, items)."""

from collections.abc import Iterator, Sequence

from fpstore.model.source import Key
from fpstore.storage.session import Row, Session
from fpstore.storage.tables.spaces import Space

_OF_SPACE = "FROM fpstore_waiting WHERE space_id = ?"
_ROWS = f"SELECT basket, occurred_at, items {_OF_SPACE}"
_NEWEST_FIRST = "ORDER BY occurred_at DESC, basket DESC"


def everything(session: Session, space: Space) -> Iterator[list[Row]]:
    return session.stream(_ROWS, space.space_id)


def newest(session: Session, space: Space, count: int) -> list[Row]:
    return session.rows(f"{_ROWS} {_NEWEST_FIRST} LIMIT ?", space.space_id, count)


def oldest(session: Session, space: Space) -> list[Row]:
    return session.rows(f"{_ROWS} ORDER BY occurred_at, basket LIMIT 1", space.space_id)


def add(session: Session, space: Space, keys: list[Key], times: list[int | None], items: list[bytes]) -> None:
    session.insert("fpstore_waiting", space_id=space.space_id, basket=keys, occurred_at=times, items=items)


def remove(session: Session, space: Space, keys: Sequence[Key]) -> None:
    session.among(f"DELETE {_OF_SPACE} AND basket IN (?)", keys, space.space_id)


def keep_newest(session: Session, space: Space, count: int) -> int:
    """Returns how many it dropped."""
    first_dropped = f"SELECT occurred_at, basket {_OF_SPACE} {_NEWEST_FIRST} LIMIT 1 OFFSET ?"
    statement = f"DELETE {_OF_SPACE} AND (occurred_at, basket) <= ({first_dropped})"
    return int(session.execute(statement, space.space_id, space.space_id, count).rowcount)
