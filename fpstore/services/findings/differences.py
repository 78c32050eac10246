"""Counting itemsets on two sides of a comparison, and how far customers' habits weaken those counts."""

import numpy as np

from fpstore.analysis.chance import Floats
from fpstore.analysis.significance import design_effect
from fpstore.engine.arrays import Itemsets
from fpstore.engine.kernels.types import Bools
from fpstore.services.findings.sample import Sample

_OLD, _NEW = 1, 2


class Sides:
    """Each basket of the sample is among the `old` ones, the `new` ones, or both."""

    def __init__(self, sample: Sample, old: Bools, new: Bools) -> None:
        self._sample, self._old, self._new = sample, old, new
        self.item_supports = sample.sums.supports
        self.totals, self.overlap = (int(old.sum()), int(new.sum())), int((old & new).sum())

    def counted(self, itemsets: Itemsets) -> tuple[Floats, Floats, Floats | None]:
        """The supports on each side; and the design effects of their difference, if customers are known."""
        groups = (_OLD * self._old + _NEW * self._new).astype(np.int32)
        counts = self._sample.sums.by_group(itemsets, groups, _OLD + _NEW + 1)
        old, new = (counts[:, side] + counts[:, _OLD + _NEW] for side in (_OLD, _NEW))
        return old, new, self._effects(itemsets, counts.sum(axis=1)) if self._sample.has_customers else None

    def _effects(self, itemsets: Itemsets, supports: Floats) -> Floats:
        sample, share = self._sample, supports / self._sample.size
        # Each customer's part in the difference of the two shares. Steady habits on both sides cancel.
        weights = self._new / self.totals[1] - self._old / self.totals[0]
        exposures = np.bincount(sample.cases, weights)
        scatter = sample.case_sums(itemsets, weights).scatter(share, float(exposures @ exposures))
        direct = design_effect(scatter, share * (1 - share) * float(weights @ weights))
        # A small side may by luck have none of the keen buyers, so their habits count wherever they are.
        pooled = sample.design_effect(sample.case_sums(itemsets), supports)
        return np.maximum(direct, 1 + self._apartness() * (pooled - 1))

    def _apartness(self) -> float:
        """1 if no customer is on both sides, down to 0 if each has the same part in both."""
        cases = self._sample.cases
        old, new = (np.bincount(cases, side / side.sum()) for side in (self._old, self._new))
        both = np.bincount(cases) / len(cases)
        return max(0.0, 1 - float(old @ new / (both @ both)))
