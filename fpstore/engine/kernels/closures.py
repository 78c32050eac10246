"""Closed patterns read off the baskets, for a lean tree, which has no perfect entries to spell them.

Invariants: the table holds all baskets, each row's codes ascend, and a bitmap has no deleted row. An item
need not have a bitmap. A TID-list is read as *words*: a word's number, and a bit for each of its 64 rows.
"""

from typing import Any

from fpstore.engine.kernels.bits import ONE, ZERO, U
from fpstore.engine.kernels.compiler import step
from fpstore.engine.kernels.intrinsics import lowest_bit, popcount
from fpstore.engine.kernels.layout import ROOT, Bitmaps, Table, Tree
from fpstore.engine.kernels.types import UInt32s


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
def _shortest_row(table: Table, word: int, rows: int) -> tuple[Any, Any]:
    first, end = 0, 1 << 62
    while rows:
        row = (word << U(6)) + lowest_bit(rows)
        if table.starts[row + ONE] - table.starts[row] < end - first:
            first, end = table.starts[row], table.starts[row + ONE]
        rows &= rows - ONE
    return U(first), U(end)


@step
def read_closure(
    tree: Tree, table: Table, bitmaps: Bitmaps, codes: UInt32s, size: int, support: int, out: UInt32s
) -> int:
    """Write the codes that all baskets of a non-empty itemset share; return how many there are."""
    counts, found, at = tree.entries[tree.nodes[ROOT].first :], U(0), 0
    unread = support
    while unread and found != size:
        at, word, rows = next_word(table, bitmaps, codes, size, at)
        if rows == 0:
            break
        if unread == support:
            first, end = _shortest_row(table, word, rows)
            for cell in range(first, end):
                out[found] = table.cells[cell]
                found += U(counts[table.cells[cell]].count >= support)
        kept = U(0)
        for position in range(found):
            out[kept] = code = out[position]
            kept += U(_holding(table, bitmaps, code, word, rows) == rows)
        found, unread = kept, unread - popcount(rows)
    return int(found)
