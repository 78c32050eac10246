"""Whether a count is beyond chance, when one customer's baskets are alike and many counts are tested.

A *case* is a customer, or a basket that has none. The *design effect* of a count is how many times more it
varies than it would if baskets were independent. Tests divide the counts by it, as Rao and Scott do.
"""

from typing import NamedTuple

import numpy as np

from fpstore.analysis.chance import Expectation, Floats

# Chance is a model, and enough baskets show any model's small errors. So the odds of meeting must be higher
# by this share, or the count lower by it.
MARGIN = 0.1


class CaseSums(NamedTuple):
    """For each itemset, with u a case's baskets that hold it, and v all its baskets. Both may be weighted."""

    cases: Floats  # with u other than 0
    squares: Floats  # the sum of u * u
    products: Floats  # the sum of u * v
    top_sum: Floats  # u of the case that is most above its share
    top_exposure: Floats  # and its v

    def scatter(self, share: Floats, squared_exposures: float | Floats) -> Floats:
        """The sum of (u - share * v) squared."""
        return self.squares - 2 * share * self.products + share * share * squared_exposures

    def without_top(self) -> "CaseSums":
        u, v, nobody = self.top_sum, self.top_exposure, np.zeros_like(self.cases)
        return CaseSums(self.cases - (u > 0), self.squares - u * u, self.products - u * v, nobody, nobody)


def design_effect(scatter: Floats, independent: Floats) -> Floats:
    """At least 1: a handful of cases can look more even than they are."""
    return np.maximum(1, np.divide(scatter, independent, out=np.ones_like(scatter), where=independent > 0))


def p_of_more(count: Floats, chance: Expectation, effect: Floats) -> Floats:
    """From the Poisson law with this variance, shifted to this mean.

    No sum of independent draws of 0 or 1 is more skewed, and for rare items it is the plain Poisson test.
    """
    from scipy.special import gammainc

    variance = chance.variance * (1 + MARGIN)
    shifted = count - chance.mean + chance.variance
    testable = (count > chance.mean) & (variance > 0)
    return np.where(testable, gammainc(np.maximum(shifted, 0) / effect, variance / effect), 1.0)


def p_of_fewer(count: Floats, chance: Expectation, effect: Floats) -> Floats:
    """The lesser of the Poisson law, too high for common items, and the normal, too high for rare ones."""
    from scipy.special import gammaincc, ndtr

    mean = chance.mean * (1 - MARGIN)
    normal = ndtr((count + effect / 2 - mean) / np.sqrt(np.maximum(chance.variance, 1) * effect))
    return np.where(count < mean, np.minimum(normal, gammaincc(count / effect + 1, mean / effect)), 1.0)


def p_of_difference(old: Floats, new: Floats, totals: tuple[int, int], effect: Floats) -> Floats:
    """The two-sided G-test of two shares, with Yates's correction of half a case."""
    from scipy.special import chdtrc, rel_entr

    share = (old + new) / sum(totals)
    gap = np.sign(new - share * totals[1]) * np.maximum(np.abs(new - share * totals[1]) - effect / 2, 0)
    statistic = np.zeros_like(share)
    for total, shift in zip(totals, (-gap, gap), strict=True):
        for expected, moved in ((share * total, shift), ((1 - share) * total, -shift)):
            statistic += 2 * rel_entr(np.maximum(expected + moved, 0), expected)
    return chdtrc(1, np.maximum(statistic, 0) / effect)


def q_values(weighted_p: Floats) -> Floats:
    """Benjamini and Hochberg's correction of p-values that are each divided by their share of alpha.

    The shares of tests that are left out, whose p is taken as 1, are simply lost.
    """
    order = np.argsort(weighted_p)
    q = np.empty_like(weighted_p)
    q[order] = np.minimum.accumulate((weighted_p[order] / np.arange(1, len(q) + 1))[::-1])[::-1]
    return np.minimum(q, 1.0)
