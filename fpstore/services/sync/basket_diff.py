"""How a space's copy must change to equal the source. Making a plan writes nothing."""

from collections.abc import Sequence
from functools import partial

import numpy as np
from pyroaring import BitMap

from fpstore.model.errors import InputError
from fpstore.model.source import Key
from fpstore.services.state.context import Progress, no_progress
from fpstore.services.state.item_ids import ItemIds
from fpstore.services.state.keyed_baskets import NONE, Admission, Baskets
from fpstore.services.state.slots import are_scattered
from fpstore.services.state.stored_baskets import check_intact
from fpstore.services.sync import count_window
from fpstore.storage.session import ROWS_AT_A_TIME, Row, Session
from fpstore.storage.tables import baskets as copy
from fpstore.storage.tables import waiting
from fpstore.storage.tables.spaces import Space, clear_tables
from fpstore.storage.tables.tidlists import EVERY_BASKET, TidLists


def write_baskets(session: Session, space: Space, baskets: Baskets, progress: Progress = no_progress) -> None:
    for number, part in enumerate(baskets.parts()):
        if number:
            progress("Writing baskets", number * ROWS_AT_A_TIME, baskets.size)
        copy.add(session, space, part.slots.tolist(), *part.columns())


class Plan:
    """Feed it the source's rows with `examine`, then call `finish`."""

    def __init__(
        self, session: Session, item_ids: ItemIds, space: Space, admission: Admission, shortlists: bool
    ) -> None:
        """`shortlists` is for a read of the whole source, of which a window of the last N needs little."""
        self.space, self.admission = space, admission
        self.settings, self.cutoff = admission.settings, admission.cutoff
        self.leaving = self.arriving = self.parked = NONE
        # Whether the leaving baskets are only marked as departed.
        self.rows_stay = False
        self.set_aside: dict[Key, str] = {}
        self._session, self._item_ids = session, item_ids
        self._encode = partial(item_ids.encode, session)
        self._leaving: list[Baskets] = []
        self._arriving: list[Baskets] = []
        self._matched = BitMap()
        # The keys whose waiting and set-aside rows no longer hold; None for all.
        self._examined: list[Key] | None = []
        self._shortlist = None
        if shortlists and self.settings.window.size:
            self._shortlist = count_window.Shortlist(session, admission, self.settings.window.size)

    def examine(self, keys: Sequence[Key] | None, rows: Sequence[Row]) -> None:
        """`rows` are (key, items as JSON or None, time); `keys` also names baskets that have no row.

        None for `keys` means that this is a part of the whole source.
        """
        if keys is None and self._shortlist:
            self._examined = None
            self._shortlist.add(rows, self.set_aside)
        else:
            self._compare(keys, rows)

    def _compare(self, keys: Sequence[Key] | None, rows: Sequence[Row]) -> None:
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
        faults: dict[Key, str] = {}
        self._arriving.append(self.admission.parse(rows, self._encode, faults))
        for fault in faults.values():
            raise InputError(fault)

    def compare_with_copy(self) -> None:
        """Settle `leaving` and `arriving`, as if no window moved."""
        shortlisted = self._shortlist.rows() if self._shortlist else []
        for start in range(0, len(shortlisted), ROWS_AT_A_TIME):
            self._compare(None, shortlisted[start : start + ROWS_AT_A_TIME])
        if self._examined is None and len(self._matched) < self.space.transactions:
            unmatched = list(TidLists(self._session, self.space).of_item(EVERY_BASKET) - self._matched)
            for start in range(0, len(unmatched), ROWS_AT_A_TIME):
                part = unmatched[start : start + ROWS_AT_A_TIME]
                self._leaving.append(Baskets.stored(copy.in_slots(self._session, self.space, part)))
        self.leaving, self.arriving = Baskets.joined(self._leaving), Baskets.joined(self._arriving)
        self._leaving, self._arriving = [], []

    def finish(self) -> bool:
        """False if only the whole source can fill the space's window."""
        self.compare_with_copy()
        session, space, window = self._session, self.space, self.settings.window
        if window.length and self._examined is not None:
            assert self.cutoff is not None
            expired = Baskets.stored(copy.between(session, space, space.cutoff or self.cutoff, self.cutoff))
            self.leaving = Baskets.joined([self.leaving, expired.without(self.leaving)])
        elif window.size:
            shift = count_window.shift(
                session, space, window.size, self.leaving, self.arriving, self._examined
            )
            if shift is None:
                return False
            self.leaving = Baskets.joined([self.leaving, shift.pushed_out])
            self.arriving, self.parked = shift.arriving, shift.parked
            if self._examined is not None:
                self._examined += shift.recalled
        # With a window of the last N, arriving baskets can come from the reserve.
        for stored in (self.leaving, self.arriving if window.size else NONE):
            if stored.size:
                check_intact(stored.batch, self._item_ids.size)
        self.rows_stay = are_scattered(self.leaving.slots)
        return True

    def write(self, space: Space, progress: Progress) -> None:
        """Change the copy. `space` has the new settings, and `arriving` its slots."""
        session, examined, window = self._session, self._examined, space.settings.window
        take_out = copy.mark_departed if self.rows_stay else copy.remove
        take_out(session, space, np.sort(self.leaving.slots).tolist())
        if bool(window) != bool(self.space.settings.window):
            copy.mark_windowed(session, space)
        if examined is None:
            clear_tables(session, space, "waiting", "set_aside")
            space.waiting_added, space.waiting_dropped = 0, self._shortlist.dropped if self._shortlist else 0
        elif window.size:
            waiting.remove(session, space, examined)
        copy.replace_set_aside(session, space, examined or [], self.set_aside)
        write_baskets(session, space, self.arriving, progress)
        if window.size:
            count_window.park(session, space, window.size, self.parked)
