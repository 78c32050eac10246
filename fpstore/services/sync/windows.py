"""Which of the baskets in a space's copy its window counts, and which wait beside it.

Under a window of time, baskets from after its end wait until it reaches them. Under a window of the
last N, some of the next older ones wait in *reserve*, in case deletions let them back in; those that
were cut from the reserve are older than all that are held, and only the source still has them.
"""

from collections.abc import Sequence
from functools import partial
from typing import NamedTuple

import numpy as np

from fpstore.engine.kernels.layout import Array
from fpstore.model.source import Key
from fpstore.model.window import Span
from fpstore.services.state.basket_copy import COUNTED, FREE, WAITING, BasketCopy
from fpstore.services.state.item_ids import ItemIds
from fpstore.services.state.keyed_baskets import NONE, Admission, Baskets
from fpstore.services.sync.comparison import Differing
from fpstore.services.sync.pending import Task
from fpstore.storage.session import Session
from fpstore.storage.tables.block_format import by_age, key_array
from fpstore.storage.tables.spaces import Space
from fpstore.storage.writes import Row

_LEAST_RESERVE = 1000


class Sides(NamedTuple):
    """The states of some stored baskets that may change sides, then those of the added ones."""

    slots: Array
    states: Array
    reserve_is_cut: bool = False


def sides(session: Session, task: Task, copy: BasketCopy, differing: Differing) -> Sides | None:
    """None if only the whole source can fill the window."""
    space, (removed, added), size = task.space, differing, task.settings.window.size
    if size and not task.reads_everything:
        return _shift(session, space, copy, size, differing)
    slots = NONE.slots
    if task.reads_everything:
        slots = _without(copy.slots_in(session, space), removed)
    elif task.span and task.window_due is not None:
        expired = copy.until(session, space, COUNTED, task.span.start - 1)
        slots = _without(
            np.concatenate([expired, copy.until(session, space, WAITING, task.span.end)]), removed
        )
    if task.span:
        return Sides(slots, _by_time(np.concatenate([copy.times(slots), added.times]), task.span))
    if size:
        return Sides(slots, _by_place(copy, slots, added, size, _reserve_for(size)))
    return Sides(slots, np.full(len(slots) + added.size, COUNTED, np.uint8))


def _without(slots: Array, removed: Array) -> Array:
    return slots[~np.isin(slots, removed)] if len(removed) and len(slots) else slots


def _by_time(times: Array, span: Span) -> Array:
    return np.where(times < span.start, FREE, np.where(times <= span.end, COUNTED, WAITING)).astype(np.uint8)


def _reserve_for(size: int) -> int:
    return max(_LEAST_RESERVE, size)


def _by_place(copy: BasketCopy, slots: Array, added: Baskets, places: int, reserve: int) -> Array:
    times, keys = (
        np.concatenate([copy.times(slots), added.times]),
        np.concatenate([copy.keys(slots), added.keys]),
    )
    newest_first, states = by_age(times, keys)[::-1], np.full(len(times), FREE, np.uint8)
    states[newest_first[:places]], states[newest_first[places : places + reserve]] = COUNTED, WAITING
    return states


def _shift(session: Session, space: Space, copy: BasketCopy, size: int, differing: Differing) -> Sides | None:
    """Only the oldest counted baskets, the added ones and the newest waiting ones can change sides."""
    removed, added = differing
    left_window = int(np.count_nonzero(copy.states(removed) == COUNTED))
    counted, waiting = space.transactions - left_window, copy.waiting_count - len(removed) + left_window
    spare = counted + waiting + added.size - size
    if space.reserve_is_cut and spare < 0:
        return None
    # The reserve is cut back whenever it has doubled.
    cuts = spare > 2 * _reserve_for(size)
    at_risk, wanted = counted + added.size - size, waiting if cuts else size - counted
    oldest = _without(copy.oldest(session, space, COUNTED, at_risk + left_window * (at_risk > 0)), removed)
    newest = _without(copy.newest(session, space, WAITING, wanted + len(removed) * (wanted > 0)), removed)
    slots, places = np.concatenate([oldest, newest]), size - counted + len(oldest)
    states = _by_place(copy, slots, added, places, _reserve_for(size) if cuts else len(slots) + added.size)
    return Sides(slots, states, cuts or bool(space.reserve_is_cut))


def within_reach(session: Session, space: Space, copy: BasketCopy, baskets: Baskets) -> Baskets:
    """Less the baskets that are older than a reserve that was cut goes back."""
    if not (space.reserve_is_cut and baskets.size) or baskets.times.min() > (
        space.oldest_waiting or baskets.times.max()
    ):
        return baskets
    last = copy.oldest(session, space, WAITING if copy.waiting_count else COUNTED, 1)
    order = by_age(
        np.concatenate([copy.times(last), baskets.times]), np.concatenate([copy.keys(last), baskets.keys])
    )
    return baskets.taken(np.sort(order[np.argmin(order) + 1 :]) - 1)


class NewestRows:
    """The rows of a whole source that are new enough for a window of the last N, or for its reserve."""

    def __init__(self, session: Session, admission: Admission, size: int) -> None:
        self._session, self._admission, self._room = session, admission, size + _reserve_for(size)
        self._rows: list[Row] = []
        self.has_dropped = False

    def add(self, rows: Sequence[Row], set_aside: dict[Key, str]) -> None:
        # Ids of its own keep the items of old baskets out of the store's.
        self._admission.parse(rows, partial(ItemIds(None).encode, self._session), set_aside)
        self._rows += (row for row in rows if row[0] not in set_aside)
        if len(self._rows) > 2 * self._room:
            self.rows()

    def rows(self) -> list[Row]:
        """Oldest first."""
        rows = self._rows
        order = by_age(np.array([row[2] or 0 for row in rows], np.int64), key_array([row[0] for row in rows]))
        self.has_dropped |= len(rows) > self._room
        self._rows = [rows[place] for place in order[-self._room :].tolist()]
        return self._rows
