"""A space's own copy of its baskets. The patterns are exactly those of this copy.

A basket's *slot* is its small, reusable number in the TID-lists. Its items are sorted little-endian
int32 ids. Deleting scattered rows rewrites a page for each, so those are only listed as *departed*
until many can go at once.
"""

from collections.abc import Iterator, Sequence

from fpstore.model.source import Key
from fpstore.storage.session import SPACE_IDS, Row, Session
from fpstore.storage.tables.spaces import Space, clear_tables

_MANY_KEYS = 500
# Ends in WHERE's first condition.
STORED = (
    "FROM fpstore_baskets b"
    " WHERE NOT EXISTS (SELECT 1 FROM fpstore_departed d WHERE d.basket_id = b.basket_id)"
)
# Each row is (key, time, items, slot).
WHOLE_ROWS = f"SELECT basket, occurred_at, items, basket_id % {SPACE_IDS} {STORED}"


def with_keys(session: Session, space: Space, keys: Sequence[Key]) -> list[Row]:
    if len(keys) > _MANY_KEYS:
        # New baskets mostly have higher numbers than any stored one, and need no look-up.
        last = session.value("SELECT max(basket) FROM fpstore_baskets")
        if type(last) is int:
            keys = [key for key in keys if type(key) is not int or key <= last]
    return session.among(f"{WHOLE_ROWS} AND space_id = ? AND basket IN (?)", keys, space.space_id)


def in_slots(session: Session, space: Space, slots: Sequence[int]) -> list[Row]:
    return session.among(f"{WHOLE_ROWS} AND basket_id IN (?)", _ids(space, slots))


def keys_in_slots(session: Session, space: Space, slots: Sequence[int]) -> list[Key]:
    query = "SELECT basket FROM fpstore_baskets WHERE basket_id IN (?)"
    return [key for (key,) in session.among(query, _ids(space, slots))]


def _ids(space: Space, slots: Sequence[int]) -> Sequence[int]:
    return [space.first_id + slot for slot in slots] if space.space_id else slots


def everything(session: Session, space: Space, slots: range = range(SPACE_IDS)) -> Iterator[list[Row]]:
    bounds = (space.first_id + slots[0], space.first_id + slots[-1])
    return session.stream(f"{WHOLE_ROWS} AND basket_id BETWEEN ? AND ?", *bounds)


def between(session: Session, space: Space, start: int, end: int) -> list[Row]:
    """The baskets from one time up to, but not including, another."""
    return session.rows(
        f"{WHOLE_ROWS} AND {_by_age(space)} AND occurred_at >= ? AND occurred_at < ?", start, end
    )


def oldest(session: Session, space: Space, count: int) -> list[Row]:
    return session.rows(f"{WHOLE_ROWS} AND {_by_age(space)} ORDER BY occurred_at, basket LIMIT ?", count)


def _by_age(space: Space) -> str:
    """Only a windowed space pays for an index by time."""
    return f"space_id = {space.space_id}" + " AND windowed = 1" * bool(space.settings.window)


def remove(session: Session, space: Space, slots: Sequence[int]) -> None:
    session.among("DELETE FROM fpstore_baskets WHERE basket_id IN (?)", _ids(space, slots))


def mark_departed(session: Session, space: Space, slots: list[int]) -> None:
    session.insert("fpstore_departed", basket_id=_ids(space, slots))


def departed_slots(session: Session, space: Space) -> list[int]:
    query = f"SELECT basket_id % {SPACE_IDS} FROM fpstore_departed WHERE basket_id BETWEEN ? AND ?"
    return [slot for (slot,) in session.rows(query, *space.id_range)]


def remove_departed(session: Session, space: Space, slots: Sequence[int]) -> None:
    """`slots` are all of them."""
    remove(session, space, slots)
    clear_tables(session, space, "departed")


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
        windowed=int(bool(space.settings.window)),
        basket=keys,
        occurred_at=times,
        items=items,
    )


def mark_windowed(session: Session, space: Space) -> None:
    flag = int(bool(space.settings.window))
    session.execute(
        "UPDATE fpstore_baskets SET windowed = ? WHERE basket_id BETWEEN ? AND ?", flag, *space.id_range
    )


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
