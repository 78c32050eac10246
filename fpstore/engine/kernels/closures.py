"""Closed patterns read off the baskets, for a lean tree, which has no perfect entries to spell them.

Invariants: the table holds all baskets, each row's codes ascend, and a bitmap has no deleted row. An item
need not have a bitmap. A TID-list is read as *words*: a word's number, and a bit for each of its 64 rows.
"""

from typing import Any, NamedTuple

from fpstore.engine.kernels.bits import ONE, ZERO, U, drain_marks, set_bit, start_path
from fpstore.engine.kernels.compiler import kernel, step
from fpstore.engine.kernels.intrinsics import lowest_bit, popcount
from fpstore.engine.kernels.layout import ROOT, Bitmaps, Scratch, Table, Tree
from fpstore.engine.kernels.types import Int64s, UInt32s, UInt64s

_WORDS_AT_A_TIME = 12


class WideRows(NamedTuple):
    """A bit for each frequent code of the wide baskets, so that those intersect a word at a time.

    It is made for one call of `describe`, and has no `starts` where that does not pay.
    """

    starts: Int64s  # for each row, where its bits start in `words`; 0 if it has none
    words: UInt64s  # the first `width` are working room
    width: int


@kernel
def fill_wide_rows(table: Table, wide: WideRows) -> None:
    for row in range(len(wide.starts)):
        for cell in range(U(table.starts[row]), U(table.starts[row + 1] if wide.starts[row] else 0)):
            if table.cells[cell] < 64 * wide.width:
                set_bit(wide.words, wide.starts[row], table.cells[cell])


@step
def _holding(table: Table, bitmaps: Bitmaps, code: int, word: int, rows: int) -> Any:
    """Those of a word's rows that hold an item."""
    if bitmaps.columns[code]:
        return rows & bitmaps.words[U(bitmaps.columns[code]) + word]
    found = ZERO
    while rows:
        row = (word << U(6)) + lowest_bit(rows)
        low, size = U(table.starts[row]), U(table.starts[row + ONE] - table.starts[row])
        while size > ONE:
            half = size >> ONE
            low += half * U(table.cells[low + half] <= code)
            size -= half
        found |= U(table.cells[low] == code) << (row & U(63))
        rows &= rows - ONE
    return found


@step
def next_word(table: Table, bitmaps: Bitmaps, codes: UInt32s, size: int, at: int) -> tuple[int, Any, Any]:
    """The next word of an itemset's TID-list: (the next `at`, its number, its rows), with no rows at the end.

    `at` starts as 0. It goes through the last item's bitmap or postings, whichever is shorter.
    """
    rarest, width = codes[U(size - 1)], (table.state[0].rows + 63) >> 6
    postings, column = table.lists[rarest], bitmaps.columns[rarest]
    by_bitmap = column != 0 and width < 4 * postings.size
    word = rows = ZERO
    while rows == 0 and at < (width if by_bitmap else postings.size):
        if by_bitmap:
            word, rows = U(at), bitmaps.words[U(column + at)]
        else:
            row = U(table.postings[U(postings.start + at)])
            word, rows = row >> U(6), U(table.slots[row] >= 0) << (row & U(63))
        for position in range(U(size - 1)):
            rows = _holding(table, bitmaps, codes[position], word, rows)
        at += 1
    return at, word, rows


@step
def _candidates(tree: Tree, table: Table, wide: WideRows, scratch: Scratch, count: int, support: int) -> int:
    """Put in `seen` some codes that include those common to the rows of the `count` words in `paths`."""
    words, out, shortest, length = scratch.paths, scratch.seen, ZERO, 1 << 62
    for position in range(count):
        row = (words[2 * position] << U(6)) + lowest_bit(words[2 * position + 1])
        if table.starts[row + ONE] - table.starts[row] < length:
            shortest, length = row, table.starts[row + ONE] - table.starts[row]
    if len(wide.starts) == 0 or wide.starts[shortest] == 0:
        counts, found = tree.entries[tree.nodes[ROOT].first :], 0
        for cell in range(U(table.starts[shortest]), U(table.starts[shortest + ONE])):
            out[U(found)] = table.cells[cell]
            found += counts[table.cells[cell]].count >= support
        return found
    start_path(wide.words, wide.width)
    for position in range(count):
        rows = words[2 * position + 1]
        while rows:
            start = U(wide.starts[(words[2 * position] << U(6)) + lowest_bit(rows)])
            for word in range(U(wide.width)):
                wide.words[word] &= wide.words[start + word]
            rows &= rows - ONE
    return drain_marks(wide.words, 64 * wide.width, out)


@step
def read_closure(
    tree: Tree, table: Table, bitmaps: Bitmaps, wide: WideRows, scratch: Scratch, size: int, support: int
) -> int:
    """Put in `seen` the codes that all baskets of the non-empty itemset in `codes` share; return how many.

    It stops reading once only the itemset's own are left.
    """
    words, out = scratch.paths, scratch.seen
    found, at, unread, rows = 0, 0, support, ONE
    while rows and unread and found != size:
        count = 0
        while rows and unread and count < _WORDS_AT_A_TIME:
            at, word, rows = next_word(table, bitmaps, scratch.codes, size, at)
            words[2 * count], words[2 * count + 1] = word, rows
            count, unread = count + (rows != 0), unread - popcount(rows)
        if found == 0 and count:
            found = _candidates(tree, table, wide, scratch, count, support)
        for position in range(U(0), U(2 * count), U(2)):
            word, held, kept = words[position], words[position + ONE], 0
            for place in range(U(found)):
                out[U(kept)] = code = out[place]
                kept += _holding(table, bitmaps, code, word, held) == held
            found = kept
            if found == size:
                break
    return found
