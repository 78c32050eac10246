"""Baskets in memory, with the independent cases that they belong to."""

from functools import cached_property

import numpy as np

from fpstore.analysis.chance import Floats
from fpstore.analysis.significance import CaseSums, design_effect
from fpstore.engine.arrays import Itemsets
from fpstore.engine.kernels.types import Int32s
from fpstore.engine.sums import TidSums


class Sample:
    """`customers` numbers each basket's customer from 0, or is -1: that basket is a case of its own."""

    def __init__(self, baskets: Itemsets, customers: Int32s | None = None) -> None:
        self.baskets, self.size, self.sums = baskets, len(baskets.offsets) - 1, TidSums(baskets)
        self.has_customers = customers is not None
        self._customers = np.full(self.size, -1, np.int32) if customers is None else customers

    @cached_property
    def cases(self) -> Int32s:
        unknown = self._customers < 0
        return np.where(
            unknown, self._customers.max(initial=-1) + np.cumsum(unknown), self._customers
        ).astype(np.int32)

    @cached_property
    def squared_exposures(self) -> float:
        return float(np.square(np.bincount(self.cases), dtype=np.float64).sum())

    def supports(self, itemsets: Itemsets) -> Floats:
        return self.sums.by_group(itemsets)[:, 0]

    def case_sums(self, itemsets: Itemsets, weights: Floats | None = None) -> CaseSums:
        return CaseSums(*self.sums.by_case(itemsets, self.cases, weights))

    def design_effect(self, sums: CaseSums, supports: Floats) -> Floats:
        share = supports / self.size
        return design_effect(sums.scatter(share, self.squared_exposures), supports * (1 - share))

    def distinct_customers(self, itemsets: Itemsets) -> Floats:
        return self.case_sums(itemsets, (self._customers >= 0).astype(np.float64)).cases
