"""How a space's copy must change to equal the source. Making a plan writes nothing."""

from collections.abc import Sequence
from datetime import timedelta
from functools import partial

import numpy as np
from pyroaring import BitMap

from fpstore.model.source import Key
from fpstore.services.dictionary import Dictionary
from fpstore.services.handle import Progress, no_progress
from fpstore.services.intake import NONE, Admission, Baskets
from fpstore.storage import baskets as copy
from fpstore.storage.session import ROWS_AT_A_TIME, Row, Session
from fpstore.storage.spaces import Space, clear_tables
from fpstore.storage.tidlists import EVERY_BASKET, TidLists


class Hypothetical(int):
    """The key of a basket that is only supposed. Of baskets with one time, these are the newest."""


def _age(time: int, key: Key) -> tuple[int, int, Key]:
    """Sorts as the databases do, also where an SQLite column mixes numbers, text and blobs."""
    return time, {str: 1, bytes: 2, Hypothetical: 3}.get(type(key), 0), key


def write_baskets(session: Session, space: Space, baskets: Baskets, progress: Progress = no_progress) -> None:
    for number, part in enumerate(baskets.parts()):
        if number:
            progress("Writing baskets", number * ROWS_AT_A_TIME, baskets.size)
        copy.add(session, space, part.slots.tolist(), *part.columns())


class Plan:
    """Feed it the source's rows with `examine`, then call `finish`."""

    def __init__(self, session: Session, dictionary: Dictionary, space: Space, admission: Admission) -> None:
        self.space, self.admission = space, admission
        self.settings, self.cutoff = admission.settings, admission.cutoff
        self.leaving = self.arriving = self.parked = NONE
        self.set_aside: dict[Key, str] = {}
        self._session = session
        self._encode = partial(dictionary.encode, session)
        self._leaving: list[Baskets] = []
        self._arriving: list[Baskets] = []
        self._matched = BitMap()
        # The keys whose waiting and set-aside rows no longer hold; None for all.
        self._examined: list[Key] | None = []

    def examine(self, keys: Sequence[Key] | None, rows: Sequence[Row]) -> None:
        """`rows` are (key, items as JSON or None, time); `keys` also names baskets that have no row.

        None for `keys` means that this is a part of the whole source.
        """
        wanted = self.admission.parse(rows, self._encode, self.set_aside)
        if keys is None:
            keys, self._examined = [row[0] for row in rows] if self.space.transactions else [], None
        elif self._examined is not None:
            self._examined += keys
        stored = copy.with_keys(self._session, self.space, keys) if self.space.transactions else []
        if stored:
            places = {row: place for place, row in enumerate(zip(*wanted.columns(), strict=True))}
            changed = [row for row in stored if places.pop(row[:3], None) is None]
            self._leaving.append(Baskets.stored(changed))
            self._matched.update(row[3] for row in stored)
            wanted = wanted.taken(np.fromiter(places.values(), np.int64))
        self._arriving.append(wanted)

    def suppose(self, rows: Sequence[Row]) -> None:
        """Add baskets that are in no table."""
        self._arriving.append(self.admission.parse(rows, self._encode, self.set_aside))

    def compare_with_copy(self) -> None:
        """Settle `leaving` and `arriving`, as if no window moved."""
        if self._examined is None and len(self._matched) < self.space.transactions:
            unmatched = list(TidLists(self._session, self.space).of_item(EVERY_BASKET) - self._matched)
            for start in range(0, len(unmatched), ROWS_AT_A_TIME):
                part = unmatched[start : start + ROWS_AT_A_TIME]
                self._leaving.append(Baskets.stored(copy.in_slots(self._session, self.space, part)))
        self.leaving, self.arriving = Baskets.joined(self._leaving), Baskets.joined(self._arriving)
        self._leaving, self._arriving = [], []

    def finish(self) -> None:
        self.compare_with_copy()
        window = self.settings.window
        if isinstance(window, timedelta) and self._examined is not None:
            assert self.cutoff is not None
            expired = copy.between(self._session, self.space, self.space.cutoff or self.cutoff, self.cutoff)
            self.leaving = Baskets.joined([self.leaving, self._still_stored(expired)])
        elif isinstance(window, int):
            self._keep_newest(window)

    def _still_stored(self, rows: list[Row]) -> Baskets:
        leaving = set(self.leaving.slots.tolist())
        return Baskets.stored([row for row in rows if row[3] not in leaving])

    def _keep_newest(self, size: int) -> None:
        """Only the oldest stored baskets, the arriving ones and the newest waiting ones can change sides."""
        session, space = self._session, self.space
        staying = space.transactions - self.leaving.size
        at_risk = max(0, staying + self.arriving.size - size)
        stored = self._still_stored(copy.oldest(session, space, at_risk + self.leaving.size))
        waiting = NONE
        if self._examined is not None and staying < size:
            outdated = set(self._examined)
            rows = copy.newest_waiting(session, space, size - staying + len(outdated))
            waiting = Baskets.stored([row for row in rows if row[0] not in outdated])

        pool = Baskets.joined([stored, self.arriving, waiting])
        ages = list(map(_age, pool.times.tolist(), pool.keys.tolist()))
        places = size - (staying - stored.size)
        inside = np.zeros(pool.size, np.bool_)
        inside[sorted(range(pool.size), key=ages.__getitem__, reverse=True)[:places]] = True
        was_stored, was_waiting = (
            np.arange(pool.size) < stored.size,
            np.arange(pool.size) >= pool.size - waiting.size,
        )
        self.leaving = Baskets.joined([self.leaving, pool.taken(was_stored & ~inside)])
        self.arriving, self.parked = pool.taken(inside & ~was_stored), pool.taken(~inside & ~was_waiting)
        if self._examined is not None:
            self._examined += pool.keys[inside & was_waiting].tolist()

    def write(self, space: Space, progress: Progress) -> None:
        """Change the copy. `space` has the new settings, and `arriving` its slots."""
        session, examined = self._session, self._examined
        copy.remove(session, space, self.leaving.slots.tolist())
        if (space.settings.window is None) != (self.space.settings.window is None):
            copy.mark_windowed(session, space)
        if examined is None:
            clear_tables(session, space, "waiting", "set_aside")
        elif isinstance(space.settings.window, int):
            copy.remove_waiting(session, space, examined)
        copy.replace_set_aside(session, space, examined or [], self.set_aside)
        write_baskets(session, space, self.arriving, progress)
        for part in self.parked.parts():
            copy.add_waiting(session, space, *part.columns())
