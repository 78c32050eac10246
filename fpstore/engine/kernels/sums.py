"""Sums over the TID-lists of many itemsets. Here a basket is known by its position among those given.

An itemset's *anchor* is its rarest item. Itemsets with one anchor come together, and share one bitmap for
each of their other items, over the anchor's baskets alone. Those items are no rarer than the anchor, so all
the bitmaps take at most one bit for each line of the baskets, and one word an item for rounding up.

Invariants:
- Each basket's items ascend, and so does each TID-list.
- Baskets are added in that order, so a sum of weights that are not negative never grows with the itemset.
- `columns` and `per_case` are zero between calls.
"""

from typing import Annotated, NamedTuple

from fpstore.engine.kernels.bits import U
from fpstore.engine.kernels.compiler import hot_kernel, kernel, step
from fpstore.engine.kernels.intrinsics import lowest_bit, prefetch
from fpstore.engine.kernels.layout import Ragged
from fpstore.engine.kernels.types import TWO_DIMENSIONS, Float64s, Int32s, Int64s, UInt64s

# The columns of `Sums.by_case`. With u a case's weight among the itemset's baskets, and v among all baskets:
# how many cases have such a basket, the sums of u * u and u * v, and u and v of the one most above its share.
CASES, SQUARES, PRODUCTS, TOP_SUM, TOP_EXPOSURE = range(5)
# How many baskets ahead to ask for memory.
_AHEAD = 8


class Terms(NamedTuple):
    """What to add up. An array that is empty is left out: each weight is then 1, and each group 0."""

    weights: Float64s
    groups: Int32s
    cases: Int32s
    exposures: Float64s  # v, by case
    line_values: Float64s  # beside the baskets' items


class Sums(NamedTuple):
    """One row for each itemset. `by_case` may end early: the later itemsets then get no such sums."""

    by_group: Annotated[Float64s, TWO_DIMENSIONS]
    by_case: Annotated[Float64s, TWO_DIMENSIONS]
    values: Float64s


class Scratch(NamedTuple):
    columns: Int32s  # by item, the number of its bitmap; bitmap 0 takes the items that nobody asks for
    words: UInt64s
    holders: Int32s
    per_case: Float64s


@kernel
def fill_tidlists(baskets: Ragged, ends: Int64s, tids: Int32s) -> None:
    """`ends` comes as the start of each item's list."""
    for basket in range(len(baskets.offsets) - 1):
        for line in range(baskets.offsets[basket], baskets.offsets[basket + 1]):
            item = U(baskets.items[U(line)])
            tids[U(ends[item])] = basket
            ends[item] += 1


@step
def _holders(itemset: Int32s, anchor: int, tids: Int32s, scratch: Scratch) -> int:
    """Write the itemset's TID-list to `scratch.holders`, and return its length."""
    width, count = len(tids) + 63 >> 6, 0
    for place in range(width):
        word = ~U(0) >> U(max(0, 64 * place + 64 - len(tids)))
        for item in itemset:
            if item != anchor:
                word &= scratch.words[U(scratch.columns[U(item)] * width + place)]
        while word:
            scratch.holders[U(count)] = tids[U(64 * place) + lowest_bit(word)]
            word &= word - U(1)
            count += 1
    return count


@step
def _add_cases(holders: Int32s, terms: Terms, per_case: Float64s, sums: Float64s) -> None:
    total = 0.0
    for basket in holders:
        weight = terms.weights[U(basket)] if len(terms.weights) else 1.0
        per_case[U(terms.cases[U(basket)])] += weight
        total += weight
    share, most = total / len(terms.cases), 0.0
    for place in range(len(holders)):
        number = U(terms.cases[U(holders[place])])
        own, exposure = per_case[number], terms.exposures[number]
        if own == 0:
            continue
        per_case[number] = 0.0
        sums[CASES] += 1
        sums[SQUARES] += own * own
        sums[PRODUCTS] += own * exposure
        if own - share * exposure > most:
            most = own - share * exposure
            sums[TOP_SUM], sums[TOP_EXPOSURE] = own, exposure


@step
def _value(itemset: Int32s, holders: Int32s, baskets: Ragged, line_values: Float64s) -> float:
    """Each basket's items ascend."""
    total = 0.0
    for basket in holders:
        for item in itemset:
            low, high = baskets.offsets[basket], baskets.offsets[basket + 1] - 1
            while low < high:
                middle = low + high >> 1
                low, high = (middle + 1, high) if baskets.items[middle] < item else (low, middle)
            total += line_values[low]
    return total


@hot_kernel
def add_up(
    baskets: Ragged,
    tidlists: Ragged,
    itemsets: Ragged,
    anchor: int,
    rows: Int64s,
    terms: Terms,
    scratch: Scratch,
    sums: Sums,
) -> None:
    """Add to the sums of the itemsets in `rows`, which all have this anchor."""
    tids = tidlists.items[tidlists.offsets[anchor] : tidlists.offsets[anchor + 1]]
    width, used, columns, words = len(tids) + 63 >> 6, 0, scratch.columns, scratch.words
    for row in rows:
        for item in itemsets.items[itemsets.offsets[row] : itemsets.offsets[row + 1]]:
            if item != anchor and not columns[item]:
                used += 1
                columns[item] = used
    words[: (used + 1) * width] = 0
    for place in range(len(tids) if used else 0):
        if place + 2 * _AHEAD < len(tids):
            prefetch(baskets.offsets, tids[place + 2 * _AHEAD])
            prefetch(baskets.items, baskets.offsets[tids[place + _AHEAD]])
        basket, bit = tids[place], U(1) << U(place & 63)
        for line in range(baskets.offsets[basket], baskets.offsets[basket + 1]):
            words[U(columns[U(baskets.items[U(line)])] * width + (place >> 6))] |= bit
    for row in rows:
        itemset = itemsets.items[itemsets.offsets[row] : itemsets.offsets[row + 1]]
        holders = scratch.holders[: _holders(itemset, anchor, tids, scratch)]
        for basket in holders:
            group = terms.groups[U(basket)] if len(terms.groups) else 0
            sums.by_group[U(row), U(group)] += terms.weights[U(basket)] if len(terms.weights) else 1.0
        if row < len(sums.by_case):
            _add_cases(holders, terms, scratch.per_case, sums.by_case[row])
        if len(terms.line_values):
            sums.values[row] = _value(itemset, holders, baskets, terms.line_values)
    for row in rows:
        for item in itemsets.items[itemsets.offsets[row] : itemsets.offsets[row + 1]]:
            columns[item] = 0
