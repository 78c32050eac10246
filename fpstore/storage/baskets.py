"""A space's own copy of its baskets. The patterns are exactly those of this copy.

A basket's *slot* is its small, reusable number in the TID-lists. Its items are sorted little-endian
int32 ids. A window of the last N baskets keeps older ones *waiting*, in case a deletion lets one in.
"""

from collections.abc import Iterator, Sequence

from fpstore.model.source import Key
from fpstore.storage.session import SPACE_IDS, Row, Session
from fpstore.storage.spaces import Space

# Each row is (key, time, items, slot); a waiting one has no slot.
_STORED = f"SELECT basket, occurred_at, items, basket_id % {SPACE_IDS} FROM fpstore_baskets"
_WAITING = "SELECT basket, occurred_at, items FROM fpstore_waiting"


def with_keys(session: Session, space: Space, keys: Sequence[Key]) -> list[Row]:
    return session.among(f"{_STORED} WHERE space_id = ? AND basket IN (?)", keys, space.space_id)


def in_slots(session: Session, space: Space, slots: Sequence[int]) -> list[Row]:
    return session.among(f"{_STORED} WHERE basket_id IN (?)", _ids(space, slots))


def keys_in_slots(session: Session, space: Space, slots: Sequence[int]) -> list[Key]:
    return [
        key
        for (key,) in session.among(
            "SELECT basket FROM fpstore_baskets WHERE basket_id IN (?)", _ids(space, slots)
        )
    ]


def _ids(space: Space, slots: Sequence[int]) -> Sequence[int]:
    return [space.first_id + slot for slot in slots] if space.space_id else slots


def everything(session: Session, space: Space, slots: range = range(SPACE_IDS)) -> Iterator[list[Row]]:
    bounds = (space.first_id + slots[0], space.first_id + slots[-1])
    return session.stream(f"{_STORED} WHERE basket_id BETWEEN ? AND ?", *bounds)


def between(session: Session, space: Space, start: int, end: int) -> list[Row]:
    """The baskets from one time up to, but not including, another."""
    return session.rows(
        f"{_STORED} WHERE {_by_age(space)} AND occurred_at >= ? AND occurred_at < ?", start, end
    )


def oldest(session: Session, space: Space, count: int) -> list[Row]:
    return session.rows(f"{_STORED} WHERE {_by_age(space)} ORDER BY occurred_at, basket LIMIT ?", count)


def _by_age(space: Space) -> str:
    """Only a windowed space pays for an index by time."""
    return f"space_id = {space.space_id}" + " AND windowed = 1" * (space.settings.window is not None)


def newest_waiting(session: Session, space: Space, count: int) -> list[Row]:
    order = "ORDER BY occurred_at DESC, basket DESC"
    return session.rows(f"{_WAITING} WHERE space_id = ? {order} LIMIT ?", space.space_id, count)


def remove(session: Session, space: Space, slots: Sequence[int]) -> None:
    session.among("DELETE FROM fpstore_baskets WHERE basket_id IN (?)", _ids(space, slots))


def add(
    session: Session,
    space: Space,
    slots: list[int],
    keys: list[Key],
    times: list[int | None],
    items: list[bytes],
) -> None:
    session.insert(
        "fpstore_baskets",
        basket_id=_ids(space, slots),
        space_id=space.space_id,
        windowed=int(space.settings.window is not None),
        basket=keys,
        occurred_at=times,
        items=items,
    )


def mark_windowed(session: Session, space: Space) -> None:
    flag = int(space.settings.window is not None)
    session.execute(
        "UPDATE fpstore_baskets SET windowed = ? WHERE basket_id BETWEEN ? AND ?", flag, *space.id_range
    )


def remove_waiting(session: Session, space: Space, keys: Sequence[Key]) -> None:
    session.among("DELETE FROM fpstore_waiting WHERE space_id = ? AND basket IN (?)", keys, space.space_id)


def add_waiting(
    session: Session, space: Space, keys: list[Key], times: list[int | None], items: list[bytes]
) -> None:
    session.insert("fpstore_waiting", space_id=space.space_id, basket=keys, occurred_at=times, items=items)


def set_aside(session: Session, space: Space) -> list[Row]:
    """(key, reason)."""
    return session.rows(
        "SELECT basket, reason FROM fpstore_set_aside WHERE space_id = ? ORDER BY 1", space.space_id
    )


def replace_set_aside(
    session: Session, space: Space, cleared: Sequence[Key], reasons: dict[Key, str]
) -> None:
    if len(cleared) < 10 or session.rows("SELECT 1 FROM fpstore_set_aside LIMIT 1"):
        session.among(
            "DELETE FROM fpstore_set_aside WHERE space_id = ? AND basket IN (?)", cleared, space.space_id
        )
    session.insert(
        "fpstore_set_aside", space_id=space.space_id, basket=list(reasons), reason=list(reasons.values())
    )
