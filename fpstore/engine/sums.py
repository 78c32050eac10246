"""Counts, weights, customers and money, each summed over the baskets that hold an itemset."""

from collections.abc import Sequence
from itertools import chain, pairwise
from typing import Any

import numpy as np
from numpy.typing import NDArray

from fpstore.engine.arrays import Itemsets, offsets_of
from fpstore.engine.kernels import sums as kernels
from fpstore.engine.kernels.sums import Scratch, Sums, Terms
from fpstore.engine.kernels.types import Float64s, Int32s


def _exactly(array: NDArray[Any] | None, dtype: type) -> NDArray[Any]:
    """In the type and layout that the kernel assumes. None is an empty array."""
    return np.ascontiguousarray(() if array is None else array, dtype)


def as_itemsets(itemsets: Sequence[Sequence[int]] | NDArray[np.integer]) -> Itemsets:
    """From lists of item ids, or from the rows of a matrix."""
    if isinstance(itemsets, np.ndarray):
        rows, width = itemsets.shape
        return Itemsets(itemsets.astype(np.int32).ravel(), np.arange(rows + 1) * width)
    sizes = np.fromiter(map(len, itemsets), np.int64, len(itemsets))
    return Itemsets(np.fromiter(chain.from_iterable(itemsets), np.int32), offsets_of(sizes))


class TidSums:
    """Each basket's items ascend, and no itemset is empty. Arrays of weights and groups go by basket."""

    def __init__(self, baskets: Itemsets, item_count: int = 0) -> None:
        self._baskets = baskets
        self.supports = np.bincount(baskets.items, minlength=item_count)
        self._tidlists = Itemsets(np.empty(len(baskets.items), np.int32), offsets_of(self.supports))
        kernels.fill_tidlists(baskets, self._tidlists.offsets[:-1].copy(), self._tidlists.items)

    def by_group(
        self,
        itemsets: Itemsets,
        groups: Int32s | None = None,
        group_count: int = 1,
        weights: Float64s | None = None,
    ) -> Float64s:
        """[itemset, group]: how many of the group's baskets hold it, or their summed weight."""
        return self.add_up(itemsets, groups=groups, group_count=group_count, weights=weights).by_group

    def by_case(self, itemsets: Itemsets, cases: Int32s, weights: Float64s | None = None) -> Float64s:
        """One row for each of the kernel's sums, from CASES to TOP_EXPOSURE; one column for each itemset."""
        return self.add_up(itemsets, cases=cases, case_rows=len(itemsets.sizes), weights=weights).by_case.T

    def values(self, itemsets: Itemsets, line_values: Float64s) -> Float64s:
        """The summed value of each itemset's own lines. `line_values` lies beside the baskets' items."""
        return self.add_up(itemsets, line_values=line_values).values

    def add_up(
        self,
        itemsets: Itemsets,
        *,
        groups: Int32s | None = None,
        group_count: int = 1,
        weights: Float64s | None = None,
        cases: Int32s | None = None,
        case_rows: int = 0,
        line_values: Float64s | None = None,
    ) -> Sums:
        """Several kinds of sum in one pass. Only the first `case_rows` itemsets get sums by case."""
        exposures = None if cases is None else np.bincount(cases, weights)
        terms = Terms(
            _exactly(weights, np.float64),
            _exactly(groups, np.int32),
            _exactly(cases, np.int32),
            _exactly(exposures, np.float64),
            _exactly(line_values, np.float64),
        )
        itemsets = Itemsets(_exactly(itemsets.items, np.int32), _exactly(itemsets.offsets, np.int64))
        count, item_count, sizes = len(itemsets.offsets) - 1, len(self.supports), itemsets.sizes
        by_case = np.zeros((0 if cases is None else case_rows, kernels.TOP_EXPOSURE + 1))
        sums = Sums(np.zeros((count, group_count)), by_case, np.zeros(count))
        if not count:
            return sums
        if sizes.min() < 1:
            raise ValueError("an itemset is empty")
        by_rarity = np.argsort(self.supports, kind="stable")
        ranks = np.empty_like(by_rarity)
        ranks[by_rarity] = np.arange(item_count)
        # An item past the last is in no basket, and nor are its itemsets.
        item_ranks = np.append(ranks, -1)[np.minimum(itemsets.items, item_count)]
        anchors = np.minimum.reduceat(item_ranks, itemsets.offsets[:-1])
        order = np.argsort(anchors, kind="stable")
        scratch = Scratch(
            np.zeros(item_count, np.int32),
            np.empty((len(self._baskets.items) >> 6) + item_count + 1, np.uint64),
            np.empty(self.supports.max(initial=0), np.int32),
            np.zeros(len(terms.exposures)),
        )
        starts = np.flatnonzero(np.diff(anchors[order], prepend=-1)).tolist()
        for start, end in pairwise([*starts, count]):
            anchor = int(by_rarity[anchors[order[start]]])
            kernels.add_up(
                self._baskets, self._tidlists, itemsets, anchor, order[start:end], terms, scratch, sums
            )
        return sums
