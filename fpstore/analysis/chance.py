"""How often items would meet by chance, given the sizes of the baskets.

Baskets fall into *bands* of nearly one size. Within a band, chance keeps each item's count and each basket's
size, and is otherwise blind. Two parts that are in x and y of a band's n baskets then meet x y / n times,
less a *crowding* factor: the places that one part takes in a basket are not open to the other. In baskets of
two items that halves the count, and in baskets of one nothing meets.
"""

from collections import defaultdict
from collections.abc import Collection, Mapping
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

Floats = NDArray[np.float64]
Integers = NDArray[np.integer]

# The least size in each band. Sizes up to 12 have one each; each later band starts an eighth higher.
_BAND_STARTS = np.unique(np.concatenate([np.arange(13), np.round(12 * 1.125 ** np.arange(170))]))


class Expectation(NamedTuple):
    mean: Floats
    variance: Floats


class Part(NamedTuple):
    """Some itemsets, with one row each and one column for each band."""

    counts: Floats
    # The places that its items take in a basket, and how many more those are than they take on average.
    places: Floats
    excess: Floats


def basket_attributes(names: Mapping[int, str], items: Integers, owners: Integers) -> dict[int, int]:
    """The items `COL=value` of each column that no basket has two values of, with a number for that column.

    They describe the basket, as its country does, and leave no less room for other items. `owners` has the
    basket of each of the `items`.
    """
    by_column = defaultdict(list)
    for item, name in names.items():
        column, equals, _ = name.partition("=")
        if equals:
            by_column[column].append(item)
    if not by_column:
        return {}
    column_of = np.full(max(names) + 1, -1)
    for number, members in enumerate(by_column.values()):
        column_of[members] = number
    columns = column_of[items]
    pairs = np.sort((owners.astype(np.int64) * len(by_column) + columns)[columns >= 0])
    repeated = set((pairs[1:][pairs[1:] == pairs[:-1]] % len(by_column)).tolist())
    return {item: n for n, members in enumerate(by_column.values()) if n not in repeated for item in members}


class Chance:
    """`bands` gives each basket's band. A *product* is an item that counts towards size.

    `common` are the items that can be asked about.
    """

    def __init__(
        self,
        items: Integers,
        sizes: Integers,
        names: Mapping[int, str],
        members: Mapping[int, Collection[int]],
        common: Integers,
        uncounted: Collection[int] = (),
    ) -> None:
        """`members` has the items and narrower groups in each group. A basket's size counts no groups, none
        of its attributes and no `uncounted` items.
        """
        item_count, owners = (
            max(names, default=0) + 1,
            np.repeat(np.arange(len(sizes), dtype=np.int32), sizes),
        )
        self.is_product = is_product = np.ones(item_count, np.bool_)
        self._attributes = basket_attributes(names, items, owners)
        is_product[[*members, *self._attributes, *uncounted]] = False
        products = np.bincount(owners[is_product[items]], minlength=len(sizes))
        starts, bands = np.unique(np.searchsorted(_BAND_STARTS, products, "right"), return_inverse=True)
        self.bands, self.band_count = bands.astype(np.int32), len(starts)
        self._baskets = np.bincount(bands).astype(np.float64)
        self._largest = _BAND_STARTS[starts] - 1

        # Memory follows the pairs of an item and a band that occur, since a long tail has many items.
        cells, counts = np.unique(
            items.astype(np.int64) * self.band_count + self.bands[owners], return_counts=True
        )
        cell_items, cell_bands = np.divmod(cells, self.band_count)
        shares = counts / self._baskets[cell_bands]
        # The variance that a basket's size would have if its items came independently. Deville's correction
        # makes the crowding exact where all items are equally common.
        variances = shares * (1 - shares) * is_product[cell_items]
        spread, squares = (
            np.bincount(cell_bands, terms, self.band_count) for terms in (variances, variances**2)
        )
        self._spread = spread - squares / np.maximum(spread, 1e-9)

        self._row_of = np.full(item_count, len(common))
        self._row_of[common] = np.arange(len(common))
        self._counts = np.zeros((len(common) + 1, self.band_count))
        self._counts[self._row_of[cell_items], cell_bands] = counts
        lines = self._counts * np.append(is_product[common], False)[:, None]
        first_cells = np.searchsorted(cell_items, np.arange(item_count + 1))
        for group in members.keys() & set(common.tolist()):
            for item in filter(is_product.__getitem__, members[group]):
                own = slice(first_cells[item], first_cells[item + 1])
                lines[self._row_of[group], cell_bands[own]] += counts[own]
        self._places = (lines > 0).astype(np.float64)
        self._excess = lines / np.maximum(self._counts, 1) * (1 - self._counts / self._baskets)

    def are_alternatives(self, first: int, second: int) -> bool:
        """Whether they are values of one attribute of the basket, which can have only one."""
        return first in self._attributes and self._attributes[first] == self._attributes.get(second)

    def part(self, itemsets: Integers, counts: Floats | None = None) -> Part:
        """Each row of `itemsets` is one. Single items need no `counts`."""
        rows = self._row_of[itemsets]
        counts = self._counts[rows[:, 0]] if counts is None else counts
        return Part(counts, self._places[rows].sum(axis=1), self._excess[rows].sum(axis=1))

    def meetings(self, first: Part, second: Part) -> Expectation:
        """How many baskets would hold both parts."""
        n, x, y = self._baskets, first.counts, second.counts
        # Hájek's 1 - a b / spread for two items in a sample of fixed size, compounded for more.
        fewer, more = np.minimum(first.excess, second.excess), np.maximum(first.excess, second.excess)
        room = np.maximum(self._spread + (1 - fewer) / 2, 1e-9)
        crowding = np.maximum(1 - more / room, 0) ** fewer * (first.places + second.places <= self._largest)
        mean = np.maximum(x * y / n * crowding, x + y - n)
        variance = mean * (n - x) * (n - y) / (n * np.maximum(n - 1, 1))
        return Expectation(mean.sum(axis=1), variance.sum(axis=1))

    def most_meetings(self, items: Integers, others: Integers) -> Expectation:
        """For each of `items` with each of `others`, what chance would give with no crowding."""
        n, x, y = self._baskets, self._counts[self._row_of[items]], self._counts[self._row_of[others]]
        return Expectation(x / n @ y.T, x * (n - x) / (n * n * np.maximum(n - 1, 1)) @ (y * (n - y)).T)
