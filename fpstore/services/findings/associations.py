"""Testing which itemsets meet more often than chance would have them, and which pairs less often."""

from collections import Counter, defaultdict
from collections.abc import Callable, Collection, Iterable, Iterator, Sequence
from itertools import combinations, compress, groupby
from math import comb
from typing import NamedTuple

import numpy as np

from fpstore.analysis.chance import Chance, Expectation, Floats, Integers
from fpstore.analysis.significance import CaseSums, design_effect, p_of_fewer, p_of_more, q_values
from fpstore.engine.sums import as_itemsets
from fpstore.services.findings.sample import Sample

Ids = tuple[int, ...]

# An itemset in fewer baskets is not tested, and one from fewer cases, beside its keenest, is no finding.
FEWEST_BASKETS, _FEWEST_CASES = 5, 3
# Each way of cutting an itemset in two is tested, and six items have 31.
MOST_ITEMS, _ALWAYS_TESTED = 6, 3
# An item brings another along if that is in this share of its baskets, beyond chance.
_COMPANIONS_SHARE = 0.25
# Chance gives any weighted p below this in at most that share of all runs.
_SURE = 0.01
_PARTS_AT_A_TIME, _PAIRS_AT_A_TIME = 1 << 17, 1 << 20


class Tested(NamedTuple):
    itemsets: Sequence[Ids]
    supports: Floats
    expected: Floats
    q_values: Floats


def together(
    sample: Sample, chance_without: Callable[[Collection[int]], Chance], itemsets: list[Ids], item_count: int
) -> Tested:
    """`chance_without` leaves some items out of the baskets' sizes. `item_count` is how many items the
    itemsets could have been made from.
    """
    chance, tests = chance_without(()), _tests_by_size(Counter(map(len, itemsets)), item_count)
    tested: list[Ids] = []
    results, links = [np.zeros((3, 0))], set[Ids]()
    for size, alike in groupby(sorted(itemsets, key=len), len):
        # Wide baskets make long itemsets by the million, and those are the dearest to test.
        wanted = [items for items in alike if size <= _ALWAYS_TESTED or _is_linked(items, links)]
        for batch in _batches(len(wanted), size):
            supports, expected, p = _test_splits(sample, chance, wanted[batch])
            results.append(np.array([supports, expected, p * tests[size]]))
            for items in compress(wanted[batch], p * tests[size] < 1):
                links.update(combinations(items, 2))
        tested += wanted
    supports, expected, weighted_p = np.concatenate(results, axis=1)
    # A bundle makes a small basket look large, so that all other items seem to gather in the rest.
    bundles = _bundles(sample, compress(zip(tested, supports - expected, strict=True), weighted_p < _SURE))
    if bundles:
        chance = chance_without(set().union(*bundles.values()))
        hopeful = [row for row in np.flatnonzero(q_values(weighted_p) < 1) if tested[row] not in bundles]
        for size, rows in groupby(hopeful, lambda row: len(tested[row])):
            places = list(rows)
            for batch in _batches(len(places), size):
                p = _test_splits(sample, chance, [tested[row] for row in places[batch]])[2]
                weighted_p[places[batch]] = np.maximum(weighted_p[places[batch]], p * tests[size])
    return Tested(tested, supports, expected, q_values(weighted_p))


def _bundles(sample: Sample, extra_baskets: Iterable[tuple[Ids, float]]) -> dict[Ids, list[int]]:
    """The itemsets to which some of their items owe a large share of their baskets, with those items."""
    least = (_COMPANIONS_SHARE * sample.sums.supports).tolist()
    owing = ((items, [item for item in items if extra >= least[item]]) for items, extra in extra_baskets)
    return {items: own for items, own in owing if own}


def _is_linked(itemset: Ids, links: set[Ids]) -> bool:
    """Whether each item is with another in some smaller itemset that looks like more than chance."""
    return len({item for pair in links.intersection(combinations(itemset, 2)) for item in pair}) == len(
        itemset
    )


def _batches(count: int, size: int) -> Iterator[slice]:
    step = _PARTS_AT_A_TIME >> size
    return (slice(start, start + step) for start in range(0, count, step))


def _tests_by_size(tested: Counter[int], item_count: int) -> Floats:
    """One over the share of alpha for one itemset. Pairs get half of it, triples a quarter, and so on.

    Itemsets are frequent partly by luck, so all that could have been are counted: every pair of the items,
    and every item added to a smaller itemset.
    """
    tests = np.zeros(MOST_ITEMS + 1)
    for size in tested:
        smaller = item_count if size == 2 else max(tested[size - 1], tested[size])
        tests[size] = 2 ** (size - 1) * min(comb(item_count, size), smaller * item_count)
    return tests


def _test_splits(sample: Sample, chance: Chance, itemsets: list[Ids]) -> tuple[Floats, Floats, Floats]:
    """Supports, and the highest expectation and p over the ways to cut these itemsets, all of one size."""
    matrix, size = np.array(itemsets, np.int32), len(itemsets[0])
    subsets = [places for k in range(size, 1, -1) for places in combinations(range(size), k)]
    numbers: defaultdict[Ids, int] = defaultdict(lambda: len(numbers))
    rows = {places: [numbers[ids] for ids in map(tuple, matrix[:, places].tolist())] for places in subsets}
    # The whole itemsets were numbered first.
    counts, by_case, _ = sample.sums.add_up(
        as_itemsets(list(numbers)),
        groups=chance.bands,
        group_count=chance.band_count,
        cases=sample.cases if sample.has_customers else None,
        case_rows=len(matrix),
    )
    supports = counts[: len(matrix)].sum(axis=1)

    # The keenest case is left out, so that no one customer's habit makes a finding.
    if sample.has_customers:
        sums = CaseSums(*by_case.T)
        rest, baskets = supports - sums.top_sum, np.maximum(sample.size - sums.top_exposure, 1)
        scatter = sums.without_top().scatter(rest / baskets, sample.squared_exposures - sums.top_exposure**2)
        effect, kept = design_effect(scatter, rest * (1 - rest / baskets)), baskets / sample.size
        cases = np.minimum(sums.without_top().cases, rest / effect)
    else:
        rest = cases = supports - 1
        effect = kept = np.ones(len(matrix))

    expected, p = np.zeros(len(matrix)), (cases < _FEWEST_CASES).astype(np.float64)
    for left in (places for k in range(1, size) for places in combinations(range(1, size), k)):
        right = tuple(place for place in range(size) if place not in left)
        parts = (chance.part(matrix[:, at], counts[rows[at]] if at in rows else None) for at in (left, right))
        mean, variance = chance.meetings(*parts)
        expected = np.maximum(expected, mean)
        p = np.maximum(p, p_of_more(rest, Expectation(mean * kept, variance * kept), effect))
    return supports, expected, p


def apart(sample: Sample, chance: Chance, items: Integers, related: Callable[[Ids], bool]) -> Tested:
    """The pairs of these items that may well avoid each other. Those that are `related` are not tested."""
    seldom, companions = _screened(sample, chance, items)
    pairs = [pair for pair in seldom if not related(pair) and not chance.are_alternatives(*pair)]
    supports, expected, p = np.zeros((3, len(pairs)))
    effects, buyers = np.ones((2, len(sample.sums.supports)))
    if sample.has_customers:
        sums, counts = (
            sample.case_sums(as_itemsets(items[:, None])),
            sample.sums.supports[items].astype(float),
        )
        effects[items], buyers[items] = sample.design_effect(sums, counts), counts**2 / sums.squares
    for batch in _batches(len(pairs), 2):
        matrix = np.array(pairs[batch], np.int32)
        supports[batch] = sample.supports(as_itemsets(matrix))
        parts = chance.part(matrix[:, :1]), chance.part(matrix[:, 1:])
        expected[batch] = chance.meetings(*parts).mean
        # An item that brings others along leaves less room in a basket of its size, and that is no avoidance.
        meetings = chance.meetings(
            *(
                part._replace(excess=part.excess * (1 + companions[own, None]))
                for part, own in zip(parts, matrix.T, strict=True)
            )
        )
        effect = np.ones(len(matrix))
        if sample.has_customers:
            # Baskets that are missing show no habits, so those of the items stand in. And there are no more
            # cases in which they could have met than either item has buyers.
            own = sample.design_effect(sample.case_sums(as_itemsets(matrix)), supports[batch])
            effect = np.max([own, effects[matrix].min(axis=1), meetings.mean / buyers[matrix].min(axis=1)], 0)
        p[batch] = p_of_fewer(supports[batch], meetings, effect)
    return Tested(pairs, supports, expected, q_values(p * comb(len(items), 2)))


def _screened(sample: Sample, chance: Chance, items: Integers) -> tuple[list[Ids], Floats]:
    """The pairs that are well below the most that chance could give; and by item, how many others it
    brings along on average.
    """
    step, supports = max(1, _PAIRS_AT_A_TIME // max(1, len(items))), sample.sums.supports
    seldom: list[Ids] = []
    companions = np.zeros(len(supports))
    # Rarest first, so that each step counts within the baskets of its own few items.
    items = items[np.argsort(supports[items], kind="stable")]
    for start in range(0, len(items), step):
        mean, variance = chance.most_meetings(items[start : start + step], items[start:])
        first, second = np.nonzero(np.triu(mean >= 1, 1))
        pairs = np.column_stack([items[start + first], items[start + second]])
        gaps = np.subtract(sample.supports(as_itemsets(pairs)), mean[first, second])
        deviations = np.sqrt(variance[first, second])
        seldom += map(tuple, pairs[gaps < -2 * deviations].tolist())
        often = (gaps > 5 * deviations) & chance.is_product[pairs].all(axis=1)
        shares = gaps[often, None] / supports[pairs[often]]
        np.add.at(companions, pairs[often], shares * (shares >= _COMPANIONS_SHARE))
    return seldom, companions
