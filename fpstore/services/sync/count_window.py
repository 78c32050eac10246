"""A window of the last N baskets.

Some of the next older baskets wait in reserve, in case deletions let them back in. Those that were
dropped from the reserve are older than all that are kept, and only the source still has them.
"""

from collections.abc import Sequence
from functools import partial
from operator import itemgetter
from typing import NamedTuple

import numpy as np

from fpstore.model.source import Key
from fpstore.services.state.item_ids import ItemIds
from fpstore.services.state.keyed_baskets import NONE, Admission, Baskets
from fpstore.storage.session import Row, Session
from fpstore.storage.tables import baskets as copy
from fpstore.storage.tables import waiting as waiting_rows
from fpstore.storage.tables.spaces import Space

_LEAST_RESERVE = 1000

Age = tuple[int, int, Key]


class Hypothetical(int):
    """The key of a basket that is only supposed. Of baskets with one time, these are the newest."""


def _age(time: int, key: Key) -> Age:
    """Sorts as the databases do, also where an SQLite column mixes numbers, text and blobs."""
    return time, {str: 1, bytes: 2, Hypothetical: 3}.get(type(key), 0), key


def _ages(baskets: Baskets) -> list[Age]:
    return list(map(_age, baskets.times.tolist(), baskets.keys.tolist()))


def _reserve_for(size: int) -> int:
    return max(_LEAST_RESERVE, size)


class Shortlist:
    """The rows of a whole source that are new enough for the window or its reserve."""

    def __init__(self, session: Session, admission: Admission, size: int) -> None:
        self._session, self._admission, self._room = session, admission, size + _reserve_for(size)
        self._rows: list[tuple[Age, Row]] = []
        self.dropped = 0

    def add(self, rows: Sequence[Row], set_aside: dict[Key, str]) -> None:
        # A dictionary of its own keeps the items of old baskets out of the store's.
        fit = self._admission.parse(rows, partial(ItemIds(None).encode, self._session), set_aside)
        by_key = {row[0]: row for row in rows}
        self._rows += ((age, by_key[age[-1]]) for age in _ages(fit))
        if len(self._rows) > 2 * self._room:
            self._trim()

    def _trim(self) -> None:
        self._rows.sort(key=itemgetter(0))
        self.dropped += max(0, len(self._rows) - self._room)
        del self._rows[: -self._room]

    def rows(self) -> list[Row]:
        self._trim()
        return [row for _, row in self._rows]


def within_reach(session: Session, space: Space, baskets: Baskets) -> Baskets:
    """Less the baskets that are older than the reserve goes back."""
    if not (space.waiting_dropped and baskets.size):
        return baskets
    key, time, *_ = (waiting_rows.oldest(session, space) or copy.oldest(session, space, 1))[0]
    horizon = _age(time, key)
    return baskets.taken(np.array([age >= horizon for age in _ages(baskets)]))


class Shift(NamedTuple):
    """`parked` baskets enter the reserve, and `recalled` are the keys that leave it for the window."""

    pushed_out: Baskets
    arriving: Baskets
    parked: Baskets
    recalled: list[Key]


def shift(
    session: Session, space: Space, size: int, leaving: Baskets, arriving: Baskets, outdated: list[Key] | None
) -> Shift | None:
    """None if the reserve cannot fill the window. `outdated` names waiting rows that no longer hold, or all.

    Only the oldest stored baskets, the arriving ones and the newest waiting ones can change sides.
    """
    staying, waiting = space.transactions - leaving.size, NONE
    if outdated is not None:
        arriving = within_reach(session, space, arriving)
        if staying < size:
            ignored = set(outdated)
            rows = waiting_rows.newest(session, space, size - staying + len(ignored))
            waiting = Baskets.stored([row for row in rows if row[0] not in ignored])
        if space.waiting_dropped and staying + arriving.size + waiting.size < size:
            return None
    at_risk = max(0, staying + arriving.size - size)
    stored = Baskets.stored(copy.oldest(session, space, at_risk + leaving.size)).without(leaving)

    pool = Baskets.joined([stored, arriving, waiting])
    places, numbers = size - (staying - stored.size), np.arange(pool.size)
    inside = np.zeros(pool.size, np.bool_)
    inside[sorted(range(pool.size), key=_ages(pool).__getitem__, reverse=True)[:places]] = True
    was_stored, was_waiting = numbers < stored.size, numbers >= pool.size - waiting.size
    return Shift(
        pool.taken(was_stored & ~inside),
        pool.taken(inside & ~was_stored),
        pool.taken(~inside & ~was_waiting),
        pool.keys[inside & was_waiting].tolist(),
    )


def park(session: Session, space: Space, size: int, baskets: Baskets) -> None:
    """Add baskets to the reserve, and cut that back whenever it may have doubled."""
    for part in baskets.parts():
        waiting_rows.add(session, space, *part.columns())
    space.waiting_added += baskets.size
    if space.waiting_added > _reserve_for(size):
        space.waiting_dropped += waiting_rows.keep_newest(session, space, _reserve_for(size))
        space.waiting_added = 0
