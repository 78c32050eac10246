"""Baskets by row and by item: indexing, keeping up with batches, counting and projecting.

Invariants:
- A row's codes ascend without repeats, and so do an item's postings.
- A deleted row keeps its cells and postings, has the slot -1, and is in no bitmap.
- A row's weight depends only on the seed and its slot, so all tables agree on signatures.
- A batch's table has its deletions first.
"""

from typing import Annotated, Any

import numpy as np

from fpstore.engine.kernels.bits import ALL, ONE, ZERO, U, drain_marks, draw_weight, set_bit
from fpstore.engine.kernels.compiler import hot_kernel, kernel, step
from fpstore.engine.kernels.intrinsics import prefetch
from fpstore.engine.kernels.layout import (
    Bitmaps,
    Ragged,
    Scratch,
    Table,
    Weights,
)
from fpstore.engine.kernels.types import (
    READ_ONLY,
    Bools,
    Int32s,
    Int64s,
    Record,
    UInt32s,
    UInt64s,
)

_LOOK_AHEAD = 6
_ROWS_IN_THE_CACHE = 1 << 13


@kernel
def take_census(
    items: Int32s, slots: Int64s, seed: UInt64s, counts: Int64s, weights: Weights
) -> tuple[Any, Any]:
    """Count the items, and return the slots' signature. `weights` is room for one."""
    for index in range(len(items)):
        counts[U(items[index])] += 1
    low, high = ZERO, ZERO
    for index in range(len(slots)):
        draw_weight(weights[0], seed, slots[index])
        low, high = low + weights[0].low, high + weights[0].high
    return low, high


@kernel
def draw_weights(weights: Weights, seed: UInt64s) -> None:
    for number in range(len(weights)):
        draw_weight(weights[number], seed, number)


@kernel
def gather(source: Annotated[Int32s, READ_ONLY], starts: Int64s, offsets: Int64s, out: Int32s) -> None:
    """Fill each out[offsets[n]:offsets[n + 1]] from source[starts[n]:]."""
    for run in range(len(starts)):
        start, offset = U(starts[run]), U(offsets[run])
        for index in range(U(offsets[run + 1] - offsets[run])):
            out[offset + index] = source[start + index]


@kernel
def project_baskets(baskets: Ragged, code_of: UInt32s, is_own: Bools, out: Ragged, places: Int64s) -> int:
    """Write the baskets that hold an own code, as codes up to the highest such. Returns how many.

    `places` gets their places among the baskets.
    """
    count = end = out.offsets[0] = 0
    for row in range(len(baskets.offsets) - 1):
        first, last, highest = U(baskets.offsets[row]), U(baskets.offsets[row + 1]), -1
        for cell in range(first, last):
            code = int(code_of[U(baskets.items[cell])])
            highest = max(highest, code if is_own[U(code)] else -1)
        if highest >= 0:
            for cell in range(first, last):
                out.items[U(end)] = code = int(code_of[U(baskets.items[cell])])
                end += code <= highest
            places[count], out.offsets[count + 1] = row, end
            count += 1
    return count


@hot_kernel
def index_baskets(
    table: Table,
    marks: UInt64s,
    code_of: UInt32s,
    seed: UInt64s,
    items: Int32s,
    offsets: Int64s,
    slots: Int64s,
    spare: int,
) -> None:
    """Fill a table, sorting each row by turning the baskets into item lists and back.

    Each item's list gets `spare` quarters of its size as extra room. The cells may lie where `items` does.
    """
    state, lists, postings, starts, present = (
        table.state[0],
        table.lists,
        table.postings,
        table.starts,
        table.present,
    )
    for index in range(state.present):
        lists[present[index]].size = lists[present[index]].room = 0
    for index in range(len(items)):
        code = code_of[U(items[index])]
        if lists[code].room == 0:
            set_bit(marks, 0, code)
        lists[code].room += 1
    state.present = drain_marks(marks, len(lists), present)
    used = 0
    for index in range(state.present):
        posting_list = lists[present[index]]
        posting_list.start = used
        posting_list.room += spare * (posting_list.room >> 2)
        used += posting_list.room
    state.postings, state.rows = used, len(slots)

    # Some rows at a time, so that their cells stay in the processor's cache.
    starts[0] = used = 0
    stride = max(_ROWS_IN_THE_CACHE, state.present)
    for first in range(0, len(slots), stride):
        # Until the cells are placed, starts[row + 1] is where the row's next cell goes.
        for row in range(first, min(first + stride, len(slots))):
            starts[row + 1] = used
            table.slots[row] = slots[row]
            draw_weight(table.weights[row], seed, slots[row])
            for cell in range(U(offsets[row]), U(offsets[row + 1])):
                posting_list = lists[code_of[U(items[cell])]]
                end = U(posting_list.start + posting_list.size)
                if posting_list.size == 0 or postings[end - ONE] != row:
                    postings[end] = row
                    posting_list.size += 1
                    used += 1
        for index in range(state.present):
            code = present[index]
            start, end = U(lists[code].start), U(lists[code].start + lists[code].size)
            while end > start and postings[end - ONE] >= first:
                end -= ONE
                cursor = U(postings[end]) + ONE
                table.cells[U(starts[cursor])] = code
                starts[cursor] += 1


@step
def _moved_room(full: Record, arriving: Record) -> int:
    return 2 * (full.room + arriving.size)


@step
def _flip(bitmaps: Bitmaps, code: int, row: int) -> None:
    if bitmaps.columns[code]:
        bitmaps.words[bitmaps.columns[code] + (row >> 6)] ^= ONE << U(row & 63)


@hot_kernel
def absorb_batch(table: Table, bitmaps: Bitmaps, row_of: Int32s, batch: Table, deleted: int) -> bool:
    """Apply a batch whose first rows are deletions. With too little room, change nothing."""
    state, lists, postings = table.state[0], table.lists, table.postings
    batch_rows, present = batch.state[0].rows, batch.state[0].present
    row_shift = state.rows - deleted
    cell_shift = table.starts[state.rows] - batch.starts[deleted]
    if batch_rows + row_shift > len(table.slots) or batch.starts[batch_rows] + cell_shift > len(table.cells):
        return False
    needed = state.postings
    for index in range(present if batch_rows > deleted else 0):
        code = batch.present[index]
        if lists[code].size + batch.lists[code].size > lists[code].room:
            needed += _moved_room(lists[code], batch.lists[code])
    for row in range(deleted, batch_rows):
        if batch.slots[row] >= len(row_of):
            return False
    if needed > len(postings):
        return False

    for row in range(batch_rows):
        slot = batch.slots[row]
        if row < deleted:
            target = row_of[slot] - 1
            table.slots[target], row_of[slot] = -1, 0
        else:
            target = row + row_shift
            table.slots[target], row_of[slot] = slot, target + 1
            table.weights[target].low, table.weights[target].high = (
                batch.weights[row].low,
                batch.weights[row].high,
            )
            table.starts[target + 1] = batch.starts[row + 1] + cell_shift
        for cell in range(batch.starts[row], batch.starts[row + 1]):
            code = batch.cells[cell]
            _flip(bitmaps, code, target)
            if row < deleted:
                continue
            table.cells[cell + cell_shift] = code
            posting_list = lists[code]
            if posting_list.size == posting_list.room:
                for index in range(posting_list.size):
                    postings[state.postings + index] = postings[posting_list.start + index]
                posting_list.start = state.postings
                posting_list.room = _moved_room(posting_list, batch.lists[code])
                state.postings += posting_list.room
            postings[posting_list.start + posting_list.size] = target
            posting_list.size += 1
    state.rows = batch_rows + row_shift
    return True


@hot_kernel
def release_batch(table: Table, bitmaps: Bitmaps, row_of: Int32s, batch: Table, former_rows: Int32s) -> None:
    """Take back the last batch absorbed. `former_rows` is what `row_of` had for its deletions."""
    for row in range(batch.state[0].rows - 1, -1, -1):
        slot, was_deleted = batch.slots[row], row < len(former_rows)
        target = (former_rows[row] if was_deleted else row_of[slot]) - 1
        table.slots[target], row_of[slot] = slot, (target + 1) * was_deleted
        table.state[0].rows -= not was_deleted
        for cell in range(batch.starts[row], batch.starts[row + 1]):
            _flip(bitmaps, batch.cells[cell], target)
            table.lists[batch.cells[cell]].size -= not was_deleted


@hot_kernel
def spell_rows(table: Table, row_of: Int32s, ids: Int32s, slots: Int64s, offsets: Int64s, out: Int32s) -> int:
    """Fill `offsets`, and `out` with the baskets' item ids if it has room for them.

    Returns the room needed, or minus the place (from 1) of a slot that holds no basket.
    """
    end = offsets[0] = 0
    for position in range(len(slots)):
        if not 0 <= slots[position] < len(row_of) or not row_of[slots[position]]:
            return -position - 1
        row = row_of[slots[position]] - 1
        start, size = U(table.starts[row]), table.starts[row + 1] - table.starts[row]
        if end + size <= len(out):
            for cell in range(U(size)):
                out[U(end) + cell] = ids[table.cells[start + cell]]
        end = offsets[position + 1] = end + size
    return end


@kernel
def fill_bitmap(words: UInt64s, column: int, rows: Annotated[UInt32s, READ_ONLY]) -> None:
    for index in range(len(rows)):
        set_bit(words, column, rows[index])


@kernel
def fill_bitmaps(table: Table, bitmaps: Bitmaps, codes: Int64s) -> None:
    """Fill these codes' empty bitmaps from their postings."""
    for position in range(len(codes)):
        rows, column = table.lists[codes[position]], bitmaps.columns[codes[position]]
        for posting in range(U(rows.start), U(rows.start + rows.size)):
            if table.slots[table.postings[posting]] >= 0:
                set_bit(bitmaps.words, column, table.postings[posting])


@step
def _fetch_ahead(table: Table, posting: int, end: int) -> None:
    if posting + 2 * _LOOK_AHEAD < end:
        row = table.postings[U(posting + 2 * _LOOK_AHEAD)]
        prefetch(table.starts, row)
        prefetch(table.slots, row)
        prefetch(table.weights, row)
        prefetch(table.cells, table.starts[table.postings[U(posting + _LOOK_AHEAD)]])


@step
def count_rows(table: Table, scratch: Scratch, code: int, first: int, end: int) -> np.int64:
    """Count the lower codes in some of an item's rows into `gains`; list them in `seen`."""
    gains, seen, cells = scratch.gains, scratch.seen, table.cells
    count = ZERO
    for posting in range(first, end):
        _fetch_ahead(table, posting, end)
        row = table.postings[U(posting)]
        if table.slots[row] < 0:
            continue
        cell = U(table.starts[row])
        while cells[cell] != code:
            other = cells[cell]
            seen[count] = other
            count += U(gains[other] == 0)
            gains[other] += 1
            cell += ONE
    return np.int64(count)


@step
def project_rows(table: Table, projection: Bitmaps, code: int, first: int, end: int, words_used: int) -> None:
    """Make a bitmap over some of an item's rows for each lower code that has a column, and for itself.

    Column 0 takes the bits of all other codes, which spares a branch.
    """
    columns, words, cells = projection.columns, projection.words, table.cells
    for word in range(U(words_used)):
        words[word] = ZERO
    position = ZERO
    for posting in range(first, end):
        _fetch_ahead(table, posting, end)
        row = table.postings[U(posting)]
        if table.slots[row] < 0:
            continue
        projection.weights[position].low = table.weights[row].low
        projection.weights[position].high = table.weights[row].high
        word, bit = position >> U(6), ONE << (position & U(63))
        cell = U(table.starts[row])
        while cells[cell] != code:
            words[U(columns[cells[cell]]) + word] |= bit
            cell += ONE
        position += ONE
    for word in range(position >> U(6)):
        words[U(columns[code]) + word] = ALL
    if position & U(63):
        words[U(columns[code]) + (position >> U(6))] = (ONE << (position & U(63))) - ONE
