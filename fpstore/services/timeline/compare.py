"""`compare`: mine each of two periods or segments, then test their patterns on the counts in both."""

import logging
from collections import Counter
from collections.abc import Sequence
from dataclasses import replace
from itertools import chain

import numpy as np

from fpstore.analysis.comparison import ComparisonListing, compare_periods
from fpstore.analysis.pattern_filter import NO_FILTER, PatternFilter
from fpstore.analysis.period_comparison import (
    ComparedPeriod,
    ComparedSegment,
    PeriodComparison,
    SegmentComparison,
)
from fpstore.engine.kernels.types import Bools
from fpstore.engine.maintainer import Maintainer
from fpstore.engine.order import new_seed
from fpstore.engine.sums import as_itemsets
from fpstore.model.differential import expanded
from fpstore.model.errors import InputError, TooManyItemsets
from fpstore.model.patterns import Items, PatternChange
from fpstore.model.periods import Period
from fpstore.model.settings import Settings
from fpstore.model.threshold import Share
from fpstore.services.findings.basket_facts import StoredFacts
from fpstore.services.findings.counted import counted_baskets
from fpstore.services.findings.differences import Sides
from fpstore.services.query.names import named
from fpstore.services.state.keyed_baskets import Baskets
from fpstore.services.timeline.periods import Calendar, total_in
from fpstore.storage.session import Session
from fpstore.storage.tables import items as stored_items
from fpstore.storage.tables.spaces import Space
from fpstore.storage.tables.tidlists import bitmap_of

_VALUES_SHOWN = 8

log = logging.getLogger("fpstore")


class _Comparer:
    """`members` says which of the baskets are on each side."""

    def __init__(self, session: Session, space: Space, baskets: Baskets, members: Sequence[Bools]) -> None:
        self._baskets, self._members = baskets, members
        self.sides = Sides(StoredFacts(session, space, baskets).sample(), *members)
        self._names = stored_items.names_of(session, np.flatnonzero(self.sides.item_supports).tolist())
        self._ids = {name: item for item, name in self._names.items()}

    def frequent(
        self, settings: Settings, closed: bool, where: PatternFilter
    ) -> tuple[list[Items], list[int]]:
        """The itemsets that are frequent on either side, and each side's minimum count."""
        largest = min(filter(None, (settings.max_size, where.max_size)), default=None)
        settings = replace(settings, max_size=largest, min_confidence=None, partners=None)
        patterns, min_counts = zip(*(self._mined(mask, settings) for mask in self._members), strict=True)
        found = dict.fromkeys(chain(*patterns), 1)
        try:
            found = found if closed else expanded(found.items(), largest)
        except TooManyItemsets:
            log.warning("there are too many frequent itemsets, so only closed patterns are compared")
        spelled = (tuple(sorted(map(self._names.__getitem__, ids))) for ids in found)
        return list(filter(where.accepts, spelled)), list(min_counts)

    def _mined(self, mask: Bools, settings: Settings) -> tuple[list[Items], int]:
        engine = Maintainer(new_seed(), settings, keep_border=False)
        engine.build(self._baskets.where(mask).batch, len(self.sides.item_supports), settings)
        closed = engine.classes.itemsets(engine.classes.listed()).sorted()
        return list(map(tuple, closed.tolist())), engine.min_count

    def tested(self, itemsets: list[Items], alpha: Share) -> ComparisonListing:
        absent = len(self.sides.item_supports)
        old, new, effects = self.sides.counted(
            as_itemsets([[self._ids.get(item, absent) for item in items] for items in itemsets])
        )
        counted = map(PatternChange, itemsets, old.astype(int).tolist(), new.astype(int).tolist())
        return compare_periods(counted, *self.sides.totals, alpha, effects)


def compare(
    session: Session,
    space: Space,
    calendar: Calendar,
    periods: tuple[Period, Period],
    settings: Settings,
    closed: bool = False,
    alpha: Share = 0.05,
    where: PatternFilter = NO_FILTER,
) -> PeriodComparison:
    """With `closed`, only the closed patterns of each period, not all its frequent itemsets."""
    comparer = _between(session, space, calendar, periods)
    itemsets, min_counts = comparer.frequent(settings, closed, where)
    found = _of_periods(comparer, itemsets, alpha, calendar, periods, min_counts)
    return named(session, space.name, found, chain.from_iterable(itemsets))


def compare_itemsets(
    session: Session,
    space: Space,
    calendar: Calendar,
    periods: tuple[Period, Period],
    itemsets: list[Items],
    alpha: Share = 0.05,
) -> PeriodComparison:
    """The same test for these itemsets, frequent or not."""
    comparer = _between(session, space, calendar, periods)
    threshold = space.settings.threshold.as_share(space.min_count, space.transactions)
    min_counts = list(map(threshold.min_count, comparer.sides.totals))
    found = _of_periods(comparer, itemsets, alpha, calendar, periods, min_counts)
    return named(session, space.name, found, chain.from_iterable(itemsets))


def _between(session: Session, space: Space, calendar: Calendar, periods: Sequence[Period]) -> _Comparer:
    calendar.require_times()
    for period in periods:
        if not total_in(period, calendar.counts):
            extent = "; the baskets run from {} to {}".format(*calendar.extent) if calendar.extent else ""
            raise InputError(f"there are no baskets in {period.name}{extent}")
    days = calendar.baskets.days
    old, new = ((days >= period.days.start) & (days < period.days.stop) for period in periods)
    either = old | new
    baskets = counted_baskets(session, space, bitmap_of(calendar.baskets.slots[either]))
    return _Comparer(session, space, baskets, (old[either], new[either]))


def _of_periods(
    comparer: _Comparer,
    itemsets: list[Items],
    alpha: Share,
    calendar: Calendar,
    periods: Sequence[Period],
    min_counts: list[int],
) -> PeriodComparison:
    old, new = (
        ComparedPeriod(*period, total, min_count, calendar.is_partial(period))
        for period, total, min_count in zip(periods, comparer.sides.totals, min_counts, strict=True)
    )
    return PeriodComparison(comparer.tested(itemsets, alpha), old, new, comparer.sides.overlap)


def compare_segments(
    session: Session,
    space: Space,
    column: str,
    values: tuple[str, str],
    settings: Settings,
    closed: bool = False,
    alpha: Share = 0.05,
    where: PatternFilter = NO_FILTER,
) -> SegmentComparison:
    """The baskets whose `column` has the one value, against those where it has the other."""
    baskets = counted_baskets(session, space)
    places = StoredFacts(session, space, baskets).segments(column)
    members = np.zeros((2, baskets.size), np.bool_)
    for mask, value in zip(members, values, strict=True):
        if value not in places:
            commonest = Counter({name: len(own) for name, own in places.items()}).most_common(_VALUES_SHOWN)
            known = ", ".join(repr(name) for name, _ in commonest)
            advice = f"; its commonest values are {known}" if known else ""
            raise InputError(f"there are no baskets where {column} is {value!r}{advice}")
        mask[places[value]] = True
    either = members[0] | members[1]
    comparer = _Comparer(session, space, baskets.where(either), [mask[either] for mask in members])
    itemsets, min_counts = comparer.frequent(settings, closed, where)
    old, new = map(ComparedSegment, values, comparer.sides.totals, min_counts)
    found = SegmentComparison(comparer.tested(itemsets, alpha), old, new, comparer.sides.overlap)
    return named(session, space.name, found, chain.from_iterable(itemsets))
