"""Each item's best partners: the items that share the most baskets with it.

An item's *list* is a row of entries `shared << 32 | partner`, most shared first and padded with zeros.
Its *bound* is one number. Two invariants hold before and after `update_lists`:

- every listed count is exact, and at least 2;
- no item outside the list shares more baskets with it than the bound, but for its *relatives*: the groups
  that contain it and what it contains, which are never listed.

So an empty list with the bound 0 describes an item in no basket, and counting anew is one more update.
"""

from typing import Annotated

from fpstore.engine.kernels.bits import U
from fpstore.engine.kernels.compiler import kernel, step
from fpstore.engine.kernels.layout import Ragged
from fpstore.engine.kernels.types import TWO_DIMENSIONS, Int32s, Int64s

LOW = 0xFFFFFFFF
# A basket this wide is searched for the partners that matter, since walking it for each item is quadratic.
WIDE = 2048
# A tally has the arriving baskets in its low bits, then the leaving ones, then a flag.
_LEAVING, _SIDE, _LISTED = 31, 0x7FFFFFFF, 1 << 62


@kernel
def invert_baskets(baskets: Ragged, holders: Ragged) -> None:
    """Fill `holders` with the ascending rows that hold each item. Its offsets start as zeros."""
    ends = holders.offsets
    for cell in range(U(baskets.offsets[-1])):
        ends[U(baskets.items[cell])] += 1
    for item in range(1, len(ends)):
        ends[item] += ends[item - 1]
    for row in range(len(baskets.offsets) - 2, -1, -1):
        for cell in range(U(baskets.offsets[row]), U(baskets.offsets[row + 1])):
            ends[U(baskets.items[cell])] -= 1
            holders.items[U(ends[U(baskets.items[cell])])] = row


@step
def _holds(holders: Ragged, row: int, item: int) -> bool:
    low, high = holders.offsets[item], holders.offsets[item + 1]
    while low < high:
        middle = (low + high) >> 1
        if holders.items[middle] < row:
            low = middle + 1
        else:
            high = middle
    return low < holders.offsets[item + 1] and holders.items[low] == row


@step
def _sift(ranks: Int64s, partners: Int64s, size: int, rank: int, partner: int) -> None:
    """Put an entry in the place of the worst, which is the root of this heap."""
    place = 0
    while 2 * place + 1 < size:
        child = 2 * place + 1
        child += child + 1 < size and ranks[child + 1] < ranks[child]
        if ranks[child] >= rank:
            break
        ranks[place], partners[place], place = ranks[child], partners[child], child
    ranks[place], partners[place] = rank, partner


@step
def _tally(
    baskets: Ragged, deleted: int, holders: Ragged, item: int, tallies: Int64s, met: Int32s, listed: int
) -> tuple[int, int]:
    """Tally the items in this item's baskets, and add the new ones to `met`, which has the listed ones.

    Returns how many are met, and the most that any other can have gained.
    """
    count, widest, most = listed, -1, WIDE
    for place in range(holders.offsets[item], holders.offsets[item + 1]):
        row = holders.items[place]
        if row >= deleted and baskets.offsets[row + 1] - baskets.offsets[row] > most:
            widest, most = row, baskets.offsets[row + 1] - baskets.offsets[row]
    for place in range(holders.offsets[item], holders.offsets[item + 1]):
        row = holders.items[place]
        first, end = baskets.offsets[row], baskets.offsets[row + 1]
        one = 1 << _LEAVING if row < deleted else 1
        if row < deleted and end - first > WIDE:
            for other in range(listed):
                tallies[met[other]] += one * _holds(holders, row, met[other])
        elif row != widest:
            for cell in range(U(first), U(end)):
                partner = baskets.items[cell]
                met[U(count)] = partner
                count += tallies[U(partner)] == 0
                tallies[U(partner)] += one
    for other in range(count if widest >= 0 else 0):
        tallies[met[other]] += _holds(holders, widest, met[other])
    return count, int(widest >= 0)


@kernel
def update_lists(
    baskets: Ragged,
    deleted: int,
    holders: Ragged,
    supports: Int32s,
    items: Int64s,
    relatives: Ragged,
    lists: Annotated[Int64s, TWO_DIMENSIONS],
    bounds: Int64s,
    tallies: Int64s,
    met: Int32s,
    ranks: Int64s,
) -> None:
    """Apply baskets, of which the first `deleted` leave, to the lists and bounds of these items.

    `supports` are those after the baskets. Among equals the rarer partner is first: it has the higher lift.
    `relatives` has a row for each of the items. `tallies` has a zero for every item, `met` room for one more,
    and `ranks` the width of a list.
    """
    width = len(ranks)
    for index in range(len(items)):
        item, entries, old_bound, listed = items[index], lists[index], bounds[index], 0
        while listed < width and entries[listed]:
            met[listed] = entries[listed] & LOW
            tallies[met[listed]] = _LISTED + (entries[listed] >> 32)
            listed += 1
        count, unseen_gain = _tally(baskets, deleted, holders, item, tallies, met, listed)
        for cell in range(U(relatives.offsets[index]), U(relatives.offsets[index + 1])):
            tallies[U(relatives.items[cell])] = 0
        bound = max(1, old_bound + unseen_gain)
        for place in range(width):
            ranks[place] = 0
        for place in range(count):
            partner = met[place]
            tally, tallies[U(partner)] = tallies[U(partner)], 0
            shared = (tally & _SIDE) - (tally >> _LEAVING & _SIDE)
            if partner == item:
                continue
            if place >= listed and old_bound:
                bound = max(bound, min(old_bound + shared, supports[U(partner)]))
            elif shared >= 2:
                rank = shared << 32 | LOW - supports[U(partner)]
                bound = max(bound, min(rank, ranks[0]) >> 32)
                if rank > ranks[0]:
                    _sift(ranks, entries, width, rank, partner)
        for size in range(width - 1, -1, -1):
            rank, worst = ranks[0], entries[0]
            _sift(ranks, entries, size, ranks[size], entries[size])
            entries[size] = rank >> 32 << 32 | worst if rank else 0
        bounds[index] = min(bound, supports[item])
