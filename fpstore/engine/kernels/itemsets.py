"""Loops over plain lists of itemsets: counting them in baskets, and writing them as text.

Invariants: offsets ascend and lie inside the items, and every id has a place in the arrays that it indexes.
"""

from fpstore.engine.kernels.bits import ALL, ZERO, U, set_bit
from fpstore.engine.kernels.compiler import kernel
from fpstore.engine.kernels.intrinsics import popcount
from fpstore.engine.kernels.layout import Ragged
from fpstore.engine.kernels.types import Bytes, Int32s, Int64s, UInt8s, UInt64s


@kernel
def count_in_baskets(
    itemsets: Ragged, baskets: Ragged, first: int, end: int, columns: Int32s, words: UInt64s, counts: Int64s
) -> None:
    """Add to `counts` how many of baskets[first:end] hold each non-empty itemset.

    `columns` numbers the itemsets' items from 1; `words` has a bitmap's room for each, and for 0.
    """
    width = U((end - first + 63) >> 6)
    for word in range(len(words)):
        words[word] = ZERO
    for row in range(first, end):
        for cell in range(U(baskets.offsets[row]), U(baskets.offsets[row + 1])):
            set_bit(words, U(columns[U(baskets.items[cell])]) * width, row - first)
    for index in range(len(counts)):
        for word in range(width):
            words[word] = ALL
        for cell in range(U(itemsets.offsets[index]), U(itemsets.offsets[index + 1])):
            column = U(columns[U(itemsets.items[cell])]) * width
            for word in range(width):
                words[word] &= words[column + word]
        for word in range(width):
            counts[index] += popcount(words[word])


@kernel
def sort_itemsets(itemsets: Ragged) -> None:
    """Sort each itemset in place and drop its repeats, moving later itemsets up."""
    items, offsets, first, end = itemsets.items, itemsets.offsets, 0, 0
    for index in range(len(offsets) - 1):
        start = end
        for cell in range(first, offsets[index + 1]):
            item, place = items[U(cell)], end
            while place > start and items[U(place - 1)] > item:
                items[U(place)] = items[U(place - 1)]
                place -= 1
            if place > start and items[U(place - 1)] == item:
                for later in range(place, end):
                    items[U(later)] = items[U(later + 1)]
            else:
                items[U(place)] = item
                end += 1
        first, offsets[index + 1] = offsets[index + 1], end


@kernel
def write_itemsets(itemsets: Ragged, names: Bytes, starts: Int64s, marks: Bytes, out: UInt8s) -> int:
    """Write each itemset as its items' names; return where the text ends.

    Item n's name is names[starts[n]:starts[n + 1]] and ends in a comma. `marks` is the opening bracket,
    the closing one and the separator.
    """
    items, end = itemsets.items, ZERO
    for index in range(len(itemsets.offsets) - 1):
        first, last = itemsets.offsets[index], itemsets.offsets[index + 1]
        out[end] = marks[0]
        end += U(1)
        for cell in range(U(first), U(last)):
            for byte in range(U(starts[U(items[cell])]), U(starts[U(items[cell] + 1)])):
                out[end] = names[byte]
                end += U(1)
        end -= U(last > first)
        out[end], out[end + U(1)] = marks[1], marks[2]
        end += U(2)
    return int(end)
