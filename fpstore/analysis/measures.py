"""Interest measures of rules X -> Y, from the supports of X+Y, X and Y and the number of transactions.

Each is one division of whole numbers where it can be, so that independence gives a lift of exactly 1 and
equal rules tie. Where a denominator is 0, the measures that mlxtend has take its values.
"""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from fpstore.analysis.fisher import Floats, fisher_p
from fpstore.analysis.rule_query import CountedRule

Counts = NDArray[np.int64]


def ratio(numerator: Counts, denominator: Counts) -> Floats:
    """x/0 is infinite and 0/0 is NaN."""
    with np.errstate(divide="ignore", invalid="ignore"):
        return numerator / denominator


def plain_values(column: NDArray[Any]) -> list[Any]:
    """Python numbers. Every NaN is the same object, so that rows holding one still compare equal."""
    values = column.tolist()
    for place in np.flatnonzero(np.isnan(column)):
        values[place] = math.nan
    return values


@dataclass(frozen=True)
class Measures:
    """Many rules' counts in parallel arrays. Each measure is computed when it is read."""

    support: Counts
    antecedent_support: Counts
    consequent_support: Counts
    transactions: int

    @classmethod
    def of(cls, rules: Sequence[CountedRule], transactions: int) -> "Measures":
        both, left, right = (np.array([rule[place] for rule in rules], np.int64) for place in (2, 3, 4))
        return cls(both, left, right, transactions)

    @property
    def frequency(self) -> Floats:
        return self.support / self.transactions

    @property
    def confidence(self) -> Floats:
        return self.support / self.antecedent_support

    @property
    def lift(self) -> Floats:
        return self.support * self.transactions / (self.antecedent_support * self.consequent_support)

    @property
    def leverage(self) -> Floats:
        return self._excess / float(self.transactions) ** 2

    @property
    def conviction(self) -> Floats:
        misses = self._only_antecedent * self.transactions
        return np.where(misses == 0, np.inf, ratio(self._expected_misses, misses))

    @property
    def zhangs_metric(self) -> Floats:
        scale = np.maximum(
            self.support * (self.transactions - self.antecedent_support),
            self.antecedent_support * self._only_consequent,
        )
        return np.where(scale == 0, 0.0, ratio(self._excess, scale))

    @property
    def jaccard(self) -> Floats:
        return self.support / (self.antecedent_support + self._only_consequent)

    @property
    def certainty(self) -> Floats:
        return np.where(self._expected_misses == 0, 0.0, ratio(self._excess, self._expected_misses))

    @property
    def kulczynski(self) -> Floats:
        left, right = self.antecedent_support, self.consequent_support
        return self.support * (left + right) / (2 * left * right)

    @property
    def odds_ratio(self) -> Floats:
        """NaN if either side is in every transaction."""
        neither = self.transactions - self.antecedent_support - self._only_consequent
        return ratio(self.support * neither, self._only_antecedent * self._only_consequent)

    @property
    def p_value(self) -> Floats:
        """Fisher's exact test of independence, two-sided."""
        both, left, right = (
            counts.astype(np.float64)
            for counts in (self.support, self.antecedent_support, self.consequent_support)
        )
        return fisher_p(both, left, right, self.transactions)

    @property
    def _only_antecedent(self) -> Counts:
        return self.antecedent_support - self.support

    @property
    def _only_consequent(self) -> Counts:
        return self.consequent_support - self.support

    @property
    def _excess(self) -> Counts:
        """N times the support beyond what independence would give."""
        return self.support * self.transactions - self.antecedent_support * self.consequent_support

    @property
    def _expected_misses(self) -> Counts:
        """N times the baskets with X but not Y that independence would give."""
        return self.antecedent_support * (self.transactions - self.consequent_support)
