"""What rose and fell between two periods, and trends over many."""

from collections.abc import Iterable, Mapping, Sequence

import numpy as np

from fpstore.analysis.comparison import Comparison
from fpstore.model.periods import Period
from fpstore.reports.report_data import Mover, Movers, Names, PeriodTotal, Ranking
from fpstore.services.report.sales import Sales
from fpstore.services.timeline.compare import compare_itemsets
from fpstore.services.timeline.periods import Calendar, total_in
from fpstore.storage.session import Session
from fpstore.storage.tables.spaces import Space

MAX_MOVERS = 50
MAX_TREND_FIGURES = 300_000


def period_total(calendar: Calendar, period: Period) -> PeriodTotal:
    return PeriodTotal(period.first, total_in(period, calendar.counts), calendar.is_partial(period))


def movers(
    session: Session,
    space: Space,
    calendar: Calendar,
    periods: tuple[Period, Period],
    kinds: Mapping[str, Sequence[Names]],
) -> Movers:
    """Each kind of itemset is ranked on its own, but all are tested together."""
    itemsets = [items for some in kinds.values() for items in some]
    found = {
        frozenset(row.items): row for row in compare_itemsets(session, space, calendar, periods, itemsets)
    }
    old, new = (period_total(calendar, period) for period in periods)

    def gain(row: Comparison) -> int:
        """The change in share times both totals, so that equal shares give exactly 0."""
        return row.new_support * old.transactions - row.old_support * new.transactions

    def ranking(some: Sequence[Names], sign: int) -> Ranking:
        rows = [
            (items, row) for items in some if (row := found.get(frozenset(items))) and sign * gain(row) > 0
        ]
        rows.sort(key=lambda pair: -sign * gain(pair[1]))
        moved = [
            Mover(items, row.old_support, row.new_support, row.verdict != "noise") for items, row in rows
        ]
        return Ranking(moved[:MAX_MOVERS], len(moved), sum(row.beyond_chance for row in moved))

    return Movers(
        old, new, {kind: (ranking(some, 1), ranking(some, -1)) for kind, some in kinds.items() if some}
    )


def trends(
    sales: Sales, calendar: Calendar, periods: Sequence[Period], moved: Iterable[Names]
) -> dict[Names, list[int]]:
    """Supports by period, of the itemsets that moved and of as many best sellers as fit."""
    if len(periods) < 2:
        return {}
    best_sellers = [(name,) for name in sales.ids][: MAX_TREND_FIGURES // len(periods)]
    itemsets = list(dict.fromkeys([*moved, *best_sellers]))
    # The first and the last part take the baskets that are before and after the periods.
    bounds = [periods[0].days.start, *(period.days.stop for period in periods)]
    parts = np.searchsorted(bounds, calendar.baskets.days, side="right")
    return dict(zip(itemsets, sales.count(itemsets, parts, len(bounds) + 1)[:, 1:-1].tolist(), strict=True))
