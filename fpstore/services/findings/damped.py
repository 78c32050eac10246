"""The damped window: patterns by their support when a basket's weight halves with every half-life of age.

No weight is above 1, so a pattern whose weight reaches the minimum count is among the stored ones.
"""

from collections.abc import Iterator
from dataclasses import replace
from datetime import datetime, timedelta

import numpy as np

from fpstore.analysis.class_index import KINDS, ClassIndex
from fpstore.analysis.pattern_filter import PatternFilter
from fpstore.engine.sums import TidSums, as_itemsets
from fpstore.model.errors import InputError
from fpstore.model.findings import DampedPattern
from fpstore.model.times import MICROSECOND, to_micros
from fpstore.services.findings.counted import counted_baskets
from fpstore.storage.session import Session
from fpstore.storage.tables import chronology, items, views
from fpstore.storage.tables.block_format import Array
from fpstore.storage.tables.spaces import Space


def damped_patterns(
    session: Session,
    space: Space,
    kind: str,
    where: PatternFilter,
    half_life: timedelta,
    as_of: datetime | None,
) -> Iterator[DampedPattern]:
    """Heaviest first. The iterator needs no session."""
    if kind not in KINDS:
        raise InputError(f"with `half_life`, kind must be one of {', '.join(KINDS)}, not {kind!r}")
    stored, classes = counted_baskets(session, space), views.read_classes(session, space)
    weights = _weights(stored.times, half_life, as_of)
    # Every member of a class has the same baskets, so a short one stands for all.
    members = [min(each.generators, key=len) or each.items[:1] for each in classes]
    ids = items.ids_of(session, list({item for member in members for item in member}))
    itemsets = as_itemsets([[ids[item] for item in member] for member in members])
    damped = TidSums(stored.itemsets).by_group(itemsets, weights=weights)[:, 0].tolist()
    heavy = [
        (weight, each) for weight, each in zip(damped, classes, strict=True) if weight >= space.min_count
    ]

    # The index orders by support. A class's level, which falls as itemsets grow, can stand in for that.
    levels = sorted({(weight, each.support) for weight, each in heavy})
    level_of = {sums: level for level, sums in enumerate(levels)}
    levelled = (replace(each, support=level_of[weight, each.support]) for weight, each in heavy)
    index, total = ClassIndex(levelled, space.transactions, space.settings.max_size), space.transactions
    found = ((row, *levels[row.support]) for row in index.patterns(kind, where))
    return (DampedPattern(row.items, row.size, count, count / total, weight) for row, weight, count in found)


def _weights(times: Array, half_life: timedelta, as_of: datetime | None) -> Array:
    """A basket with no time, or one after `as_of`, weighs nothing."""
    dated = chronology.is_dated(times)
    if len(times) and not dated.any():
        raise InputError("`half_life` needs baskets with times; attach or load with `time`")
    end = to_micros(as_of) if as_of else int(times[dated].max(initial=chronology.EARLIEST))
    counted, weights = dated & (times <= end), np.zeros(len(times))
    weights[counted] = np.exp2((times[counted] - end) / (half_life / MICROSECOND))
    return weights
