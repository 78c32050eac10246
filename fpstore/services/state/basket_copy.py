"""A space's copy of its baskets, as far as this process has read it.

Every slot's state is known; keys, times and items are read a block at a time. Only `apply` changes
what the copy holds.
"""

from itertools import pairwise
from typing import NamedTuple

import numpy as np

from fpstore.engine.arrays import Itemsets, distinct, resized
from fpstore.engine.kernels.layout import Array
from fpstore.services.state.keyed_baskets import NONE, Baskets
from fpstore.storage.session import Session
from fpstore.storage.tables import blocks
from fpstore.storage.tables.block_format import (
    HEADER,
    HIGHEST,
    LOWEST,
    SLOT_BITS,
    SLOTS,
    Stored,
    by_age,
    damaged,
    encode,
)
from fpstore.storage.tables.spaces import Space
from fpstore.storage.tables.tidlists import bitmap_of, slot_array
from fpstore.storage.writes import Writer

# A slot's state.
FREE, COUNTED, WAITING = range(3)

# Filling a few holes would rewrite a whole block for each, so a block takes arrivals only when it is
# down to this many baskets, or was never full.
_FEW_BASKETS = SLOTS // 4
# A block is rewritten without the baskets that have left when it falls to each of these sizes.
_SHRUNK = np.searchsorted([0, SLOTS // 8, SLOTS // 2], np.arange(SLOTS + 1))
_MOST_ITEMS_KEPT = 1 << 25
_BLOCKS_IN_A_WRITE = 1 << 10
_SLOTS_AT_A_TIME = 1 << 22
_IN_A_BLOCK = np.arange(SLOTS)


class Moves(NamedTuple):
    """These slots get these states. `added` are new to the copy, and their slots ascend."""

    slots: Array
    states: Array
    added: Baskets
    added_states: Array


def _slots_in(numbers: Array) -> Array:
    return ((numbers << SLOT_BITS)[:, None] + _IN_A_BLOCK).ravel()


class BasketCopy:
    def __init__(self, session: Session, space: Space) -> None:
        counted, waiting = blocks.counted_slots(session, space), blocks.waiting_slots(session, space)
        if len(counted) != space.transactions:
            raise damaged()
        self._waiting, self._has_headers = waiting, False
        self._block_count = 0
        self._states, self._headers = np.zeros(0, np.uint8), np.zeros(0, HEADER)
        self._held, self._is_open = np.zeros(0, np.int64), np.zeros(0, np.bool_)
        self._make_room(max((slots.max() >> SLOT_BITS) + 1 if slots else 0 for slots in (counted, waiting)))
        for state, slots in ((COUNTED, counted), (WAITING, waiting)):
            for start in range(0, len(slots), _SLOTS_AT_A_TIME):
                self._states[slot_array(slots[start : start + _SLOTS_AT_A_TIME])] = state
        self._recount(slice(self._block_count))
        self._forget_blocks()

    def _forget_blocks(self) -> None:
        size = len(self._states)
        # Pages of zeros take no memory until they are written.
        self._keys, self._times, self._starts, self._sizes = (np.zeros(size, np.int64) for _ in range(4))
        # Whether a slot's block has a basket in it, which may have left since.
        self._is_written, self._is_read = np.zeros(size, np.bool_), self._held == 0
        self._pool, self._pool_used, self._pool_replaced = np.zeros(0, np.int32), 0, 0

    def _recount(self, numbers: Array | slice) -> None:
        states = self._states.reshape(-1, SLOTS)[numbers]
        self._held[numbers] = held = np.count_nonzero(states, axis=1)
        self._is_open[numbers] = (held <= _FEW_BASKETS) | (states[:, -1] == FREE)

    @property
    def waiting_count(self) -> int:
        return len(self._waiting)

    def states(self, slots: Array) -> Array:
        return self._states[slots]

    def _remember(self, stored: Stored) -> None:
        used, slots = self._pool_used, stored.slots
        self._pool_used += len(stored.items)
        if not used:
            self._pool = stored.items
        else:
            if self._pool_used > len(self._pool):
                self._pool = resized(self._pool, self._pool_used * 3 // 2, used)
            self._pool[used : self._pool_used] = stored.items
        if stored.keys.dtype == object != self._keys.dtype:
            self._keys = self._keys.astype(object)
        self._pool_replaced += int(self._sizes[slots].sum())
        self._keys[slots], self._times[slots], self._sizes[slots] = stored.keys, stored.times, stored.sizes
        self._starts[slots], self._is_written[slots] = stored.sizes.cumsum() - stored.sizes + used, True

    def _read(self, session: Session, space: Space, numbers: Array) -> None:
        if len(unread := numbers[~self._is_read[numbers]]):
            for stored in blocks.whole_blocks(session, space, unread):
                self._remember(stored)
            self._is_read[unread], slots = True, _slots_in(unread)
            if (self._states[slots].astype(np.bool_) > self._is_written[slots]).any():
                raise damaged()

    def slots_in(self, session: Session, space: Space, numbers: Array | None = None) -> Array:
        """The slots that are not free in these blocks, or in all. Their baskets can then be asked for."""
        numbers = np.arange(self._block_count) if numbers is None else numbers[numbers < self._block_count]
        self._read(session, space, numbers)
        slots = _slots_in(numbers)
        return slots[self._states[slots] != FREE]

    def keys(self, slots: Array) -> Array:
        return self._keys[slots]

    def times(self, slots: Array) -> Array:
        return self._times[slots]

    def baskets(self, slots: Array) -> Baskets:
        if not len(slots):
            return NONE
        itemsets = Itemsets.gathered(self._pool, self._starts[slots], self._sizes[slots])
        return Baskets(self._keys[slots], self._times[slots], itemsets, slots)

    def _blocks_with(self, session: Session, space: Space, state: int) -> Array:
        if not self._has_headers:
            numbers, headers = blocks.headers(session, space)
            is_used = numbers < self._block_count
            self._headers[numbers[is_used]], self._has_headers = headers[is_used], True
        return (self._states.reshape(-1, SLOTS) == state).any(axis=1).nonzero()[0]

    def until(self, session: Session, space: Space, state: int, time: int) -> Array:
        """The slots in a state whose baskets are no later than a time."""
        numbers = self._blocks_with(session, space, state)
        slots = self.slots_in(session, space, numbers[self._headers["oldest"][numbers] <= time])
        return slots[(self._states[slots] == state) & (self._times[slots] <= time)]

    def oldest(self, session: Session, space: Space, state: int, count: int) -> Array:
        """Up to so many slots in a state, oldest first: by time, and then by key."""
        return self._at_an_end(session, space, state, count, newest=False)

    def newest(self, session: Session, space: Space, state: int, count: int) -> Array:
        return self._at_an_end(session, space, state, count, newest=True)

    def _at_an_end(self, session: Session, space: Space, state: int, count: int, newest: bool) -> Array:
        """Reads blocks by their headers' bounds, until the next can hold nothing nearer that end."""
        if count <= 0:
            return NONE.slots
        numbers, step = self._blocks_with(session, space, state), -1 if newest else 1
        times, keys = (
            self._headers[name][numbers]
            for name in (("newest", "highest_key") if newest else ("oldest", "lowest_key"))
        )
        order, read = np.lexsort((keys, times))[::step], count // SLOTS + 2
        while True:
            slots = self.slots_in(session, space, np.sort(numbers[order[:read]]))
            slots = slots[self._states[slots] == state]
            slots = slots[by_age(self._times[slots], self._keys[slots])[::step][:count]]
            if read >= len(order):
                return slots
            if len(slots) == count:
                time, key = self._times.item(slots[-1]), self._keys.item(slots[-1])
                last = time, key if type(key) is int else LOWEST if newest else HIGHEST
                bound = times.item(order[read]), keys.item(order[read])
                if last > bound if newest else last < bound:
                    return slots
            read *= 2

    def free_slots(self, count: int, freed: Array) -> Array:
        """The lowest slots that arrivals may take, once the `freed` ones are free."""
        if not count:
            return NONE.slots
        numbers = self._is_open[: self._block_count].nonzero()[0]
        if len(freed) >= SLOTS - _FEW_BASKETS:
            left = self._held - np.bincount(freed >> SLOT_BITS, minlength=len(self._held))
            numbers = ((left <= _FEW_BASKETS) | self._is_open)[: self._block_count].nonzero()[0]
        enough = np.searchsorted((SLOTS - self._held[numbers]).cumsum(), count) + 1
        slots = _slots_in(numbers[:enough])
        is_free = self._states[slots] == FREE
        slots = slots[is_free | np.isin(slots, freed) if len(freed) else is_free][:count]
        end = self._block_count * SLOTS
        return np.concatenate([slots, np.arange(end, end + count - len(slots))])

    def apply(self, session: Session, writer: Writer, space: Space, moves: Moves) -> None:
        """Change the copy, here and in the database. `space` is as it is stored."""
        added = moves.added
        filled = distinct(added.slots >> SLOT_BITS)
        self._make_room(int(filled[-1]) + 1 if added.size else 0)
        touched = distinct(np.concatenate([moves.slots >> SLOT_BITS, filled])) if len(moves.slots) else filled
        self._read(session, space, touched)
        if self._waiting or WAITING in moves.added_states or WAITING in moves.states:
            self._change_waiting(writer, space, moves)
        held_before = self._held[touched]
        self._states[moves.slots] = moves.states
        self._states[added.slots] = moves.added_states
        self._recount(touched)
        due = filled
        if len(moves.slots):
            shrunk = touched[_SHRUNK[self._held[touched]] < _SHRUNK[held_before]]
            due = distinct(np.concatenate([shrunk, filled]))
            blocks.delete(writer, space, due[self._held[due] == 0].tolist())
        if len(due):
            self._write_blocks(writer, space, due, added)
        if self._pool_used > _MOST_ITEMS_KEPT or 4 * self._pool_replaced > 3 * self._pool_used:
            self._forget_blocks()

    def _make_room(self, block_count: int) -> None:
        """Growing forgets the blocks, since copying their arrays would take memory for every slot."""
        if block_count > len(self._held):
            room = block_count + block_count // 4 + 8
            self._states, self._headers = resized(self._states, room * SLOTS), resized(self._headers, room)
            self._held, self._is_open = resized(self._held, room), resized(self._is_open, room)
            self._forget_blocks()
        self._block_count = max(self._block_count, block_count)

    def _change_waiting(self, writer: Writer, space: Space, moves: Moves) -> None:
        waited = moves.slots[self._states[moves.slots] == WAITING]
        waits = np.concatenate(
            [moves.slots[moves.states == WAITING], moves.added.slots[moves.added_states == WAITING]]
        )
        if len(waits) or len(waited):
            self._waiting = (self._waiting - bitmap_of(waited)) | bitmap_of(waits)
            blocks.save_waiting_slots(writer, space, self._waiting)

    def _write_blocks(self, writer: Writer, space: Space, numbers: Array, added: Baskets) -> None:
        slots = _slots_in(numbers)
        written = slots[self._is_written[slots]]
        old_index = blocks.index_rows(space, written, self._keys[written])
        if added.size:
            self._remember(added.to_stored())
        self._is_written[slots] = is_held = self._states[slots] != FREE
        held = slots[is_held]
        blocks.change_index(writer, old_index, blocks.index_rows(space, held, self._keys[held]))
        ends = np.searchsorted(held, numbers[_BLOCKS_IN_A_WRITE::_BLOCKS_IN_A_WRITE] << SLOT_BITS).tolist()
        for start, end in pairwise([0, *ends, len(held)]):
            part, blobs = encode(self.baskets(held[start:end]).to_stored())
            blocks.save(writer, space, part, blobs)
            if self._has_headers:
                self._headers[part] = np.frombuffer(
                    b"".join([blob[: HEADER.itemsize] for blob in blobs]), HEADER
                )
