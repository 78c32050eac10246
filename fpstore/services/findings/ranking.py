"""From baskets and classes in memory to the findings among them."""

from collections.abc import Iterable, Mapping
from functools import partial
from math import comb

import numpy as np

from fpstore.analysis.chance import Chance
from fpstore.model.findings import Finding
from fpstore.model.patterns import EquivalenceClass
from fpstore.services.findings.associations import FEWEST_BASKETS, MOST_ITEMS, apart, together
from fpstore.services.findings.candidates import Hierarchy, candidates, telling
from fpstore.services.findings.sample import Sample


def findings(
    sample: Sample,
    names: Mapping[int, str],
    classes: Iterable[EquivalenceClass],
    groups: Mapping[str, Iterable[str]],
    min_count: int,
    max_size: int | None,
    alpha: float,
    avoiding: bool,
) -> tuple[list[Finding], int]:
    """Those at or below `alpha`, without customers and values; and how many itemsets were tested."""
    floor, largest = max(min_count, FEWEST_BASKETS), min(max_size or MOST_ITEMS, MOST_ITEMS)
    supports = sample.sums.supports
    # An item that is in every basket goes with nothing in particular.
    common = np.flatnonzero((supports >= floor) & (supports < sample.size))
    if len(common) < 2 or largest < 2:
        return [], 0
    hierarchy = Hierarchy(groups, {name: item for item, name in names.items()})
    chance_without = partial(
        Chance, sample.baskets.items, sample.baskets.sizes, names, hierarchy.members, common
    )
    if avoiding:
        tested, count = apart(sample, chance_without(()), common, hierarchy.relates), comb(len(common), 2)
    else:
        ids = {names[item]: item for item in sorted(common.tolist(), key=lambda i: (supports[i], names[i]))}
        class_of = candidates((each for each in classes if each.support >= floor), ids, hierarchy, largest)
        tested, count = together(sample, chance_without, list(class_of), len(common)), len(class_of)
    passed = {tested.itemsets[row]: row for row in np.flatnonzero(tested.q_values <= alpha).tolist()}
    kept = (
        passed if avoiding else telling({ids: tested.supports[row] for ids, row in passed.items()}, class_of)
    )
    rows = []
    for itemset in kept:
        support, expected, q = (float(column[passed[itemset]]) for column in tested[1:])
        items = tuple(sorted(map(names.__getitem__, itemset)))
        lift = support / expected if expected else np.inf
        rows.append(Finding(items, int(support), expected, lift, support - expected, q, None, None))
    return rows, count
