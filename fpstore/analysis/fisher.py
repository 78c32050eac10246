"""Fisher's exact test for many 2x2 tables at once. SciPy's takes one table a call, and is slow to import.

With the margins fixed, the overlap of two groups is hypergeometric. The two-sided p adds up every overlap
that is no likelier than the one seen, as R and SciPy do: its own tail, and the matching tail across the mode.
"""

import math

import numpy as np
from numpy.typing import NDArray

Floats = NDArray[np.float64]

_SMALL_LOG_FACTORIALS = np.array([math.lgamma(n + 1) for n in range(256)])


def fisher_p(overlap: Floats, first: Floats, second: Floats, total: int) -> Floats:
    """The p of groups of `first` and `second` members, out of `total`, having `overlap` in common."""
    # Taking the second group's complement mirrors a low overlap into a high one.
    low = overlap * total < first * second
    overlap, second = np.where(low, first - overlap, overlap), np.where(low, total - second, second)
    log_seen = _log_chance(overlap, first, second, total)

    # Rounding in the logarithms must not part overlaps that are equally likely.
    limit = log_seen + max(1e-7, 1e-15 * math.lgamma(total + 1))
    lowest = np.maximum(0, first + second - total)
    mode = np.floor((first + 1) * (second + 1) / (total + 2))
    # Bisect for the highest overlap below the one seen, and not above the mode, that is within the limit.
    within, beyond = lowest - 1, np.minimum(mode + 1, overlap)
    while len(rows := np.flatnonzero(beyond - within > 1)):
        middle = np.floor((within[rows] + beyond[rows]) / 2)
        unlikely = _log_chance(middle, first[rows], second[rows], total) <= limit[rows]
        within[rows[unlikely]] = middle[unlikely]
        beyond[rows[~unlikely]] = middle[~unlikely]

    p = _upper_tail(overlap, first, second, total)
    rows = np.flatnonzero(within >= lowest)
    p[rows] += _upper_tail(first[rows] - within[rows], first[rows], total - second[rows], total)
    return np.minimum(p, 1.0)


def _upper_tail(overlap: Floats, first: Floats, second: Floats, total: int) -> Floats:
    """The chance of at least this overlap. Each term follows from the one before."""
    log_start = _log_chance(overlap, first, second, total)
    sums, term = np.ones_like(overlap), np.ones_like(overlap)
    rows: NDArray[np.intp] = np.arange(len(overlap))
    while len(rows):
        neither = total - first - second + overlap
        term = term * (first - overlap) * (second - overlap) / ((overlap + 1) * (neither + 1))
        sums[rows] += term
        going = term > 1e-15
        rows, term = rows[going], term[going]
        overlap, first, second = overlap[going] + 1, first[going], second[going]
    return np.exp(log_start + np.log(sums))


def _log_chance(overlap: Floats, first: Floats, second: Floats, total: int) -> Floats:
    everyone = np.array([float(total)])
    ways = _log_choose(first, overlap) + _log_choose(total - first, second - overlap)
    return ways - _log_choose(everyone, second)


def _log_choose(n: Floats, k: Floats) -> Floats:
    return _log_factorial(n) - _log_factorial(k) - _log_factorial(n - k)


def _log_factorial(n: Floats) -> Floats:
    """From a table, or past its end from Stirling's series, which is exact to rounding there."""
    end = len(_SMALL_LOG_FACTORIALS)
    large = np.maximum(n, end)
    correction = (1 / 12 - 1 / (360 * large * large)) / large
    stirling = (large + 0.5) * np.log(large) - large + math.log(2 * math.pi) / 2 + correction
    return np.where(n < end, _SMALL_LOG_FACTORIALS[np.minimum(n, end - 1).astype(np.intp)], stirling)
