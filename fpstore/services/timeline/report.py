"""Choosing what a space's report shows."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from fractions import Fraction
from itertools import islice
from typing import Any, NamedTuple

from fpstore.analysis.class_index import ClassIndex
from fpstore.analysis.measures import CountedRule
from fpstore.analysis.rule_generation import counted_rules
from fpstore.analysis.rule_query import Rule, RuleQuery
from fpstore.analysis.rule_selection import select_rules
from fpstore.model.errors import PatternLimitError
from fpstore.model.patterns import Items, PatternChange
from fpstore.model.periods import UNITS, Period
from fpstore.model.threshold import Threshold
from fpstore.reports.html_report import MAX_RULES, largest_changes
from fpstore.reports.report_data import ReportData, TrendPoint, TrendSeries
from fpstore.services.query.rules import confidence_for
from fpstore.services.state.context import Context
from fpstore.services.timeline.history import changes
from fpstore.services.timeline.periods import Calendar, total_in
from fpstore.services.timeline.trends import Trend
from fpstore.storage.session import Session
from fpstore.storage.tables import history, labels, views
from fpstore.storage.tables.spaces import Space

_TRENDS, _CHANGED_CANDIDATES, _COMMON_CANDIDATES = 5, 4, 12
# A share of one short period can come to a basket or two, and then everything is frequent.
_LOWEST_COUNT_IN_A_PERIOD = 5


class _Movers(NamedTuple):
    winners: list[PatternChange]
    losers: list[PatternChange]
    caption: str


def gather(
    context: Context, session: Session, space: Space, unit: str | None, min_confidence: Fraction | None
) -> ReportData:
    confidence = confidence_for(space, min_confidence)
    index = ClassIndex(views.read_classes(session, space), space.transactions)
    rules, total_rules = _best_rules(index, confidence)
    calendar = Calendar(session, space)
    unit = unit or calendar.natural_unit
    movers = _movers(context, session, space, calendar, unit)
    trends = []
    if len(calendar.periods(unit)) > 1:
        for itemset in _trend_candidates(index, rules, movers):
            rows = Trend(session, space, calendar, list(itemset), space.settings.threshold).by_period(unit)
            points = [TrendPoint(row.period, row.support, row.transactions, row.partial) for row in rows]
            trends.append(TrendSeries(itemset, points))
    extent = "Baskets from {} to {}. ".format(*calendar.extent) if calendar.extent else ""
    return ReportData(
        subtitle=f"{extent}Space {space.name}, version {space.version}.",
        summary={
            "Baskets": space.transactions,
            "Frequent items": len(index.item_supports),
            "Closed patterns": space.classes,
            f"Rules (confidence ≥ {_percent(confidence)})": total_rules,
            "Minimum support": f"{space.min_count:,} baskets",
        },
        rules=rules,
        total_rules=total_rules,
        trends=_most_telling(trends),
        winners=movers.winners,
        losers=movers.losers,
        changes_caption=movers.caption,
        labels=labels.read_labels(session),
    )


def _percent(share: Fraction) -> str:
    return f"{float(share * 100):.3g}%"


def _best_rules(index: ClassIndex, confidence: Fraction) -> tuple[Sequence[Rule], int]:
    query, total = RuleQuery(min_confidence=confidence, top=MAX_RULES), 0

    def tallied() -> Iterator[CountedRule]:
        nonlocal total
        for rule in counted_rules(index, query):
            total += 1
            yield rule

    best = select_rules(tallied(), index.transactions, query)
    return best, total


def _movers(context: Context, session: Session, space: Space, calendar: Calendar, unit: str) -> _Movers:
    """Those of the last sync. If that started from nothing, those of the last two whole periods."""
    runs = history.read_runs(session, space)
    if runs and runs[-1].old_transactions:
        run, last = runs[-1], changes(context, session, space)
        caption = (
            f"Before and after the last sync, which added {run.inserted:,} baskets"
            f" and removed {run.deleted:,}."
        )
        return _Movers(_plain(last.winners), _plain(last.losers), caption)
    for shorter in UNITS[UNITS.index(unit) :: -1]:
        whole = [
            period
            for period in calendar.periods(shorter)
            if total_in(period, calendar.counts) and not calendar.is_partial(period)
        ]
        if len(whole) > 1:
            return _between_periods(session, space, calendar, (whole[-2], whole[-1]))
    return _Movers([], [], "There is no earlier sync or whole period to compare with yet.")


def _between_periods(
    session: Session, space: Space, calendar: Calendar, periods: tuple[Period, Period]
) -> _Movers:
    from fpstore.services.timeline.compare import compare

    share = space.settings.threshold.share or Fraction(space.min_count, space.transactions)
    fewest = min(total_in(period, calendar.counts) for period in periods)
    share = min(Fraction(1), max(share, Fraction(_LOWEST_COUNT_IN_A_PERIOD, fewest)))
    settings = replace(space.settings, threshold=Threshold(share))
    try:
        found = compare(session, space, calendar, periods, settings, closed=True)
    except PatternLimitError:
        return _Movers([], [], "The last two periods have too many patterns to compare.")
    real = sum(row.verdict != "noise" for row in (*found.winners, *found.losers))
    caption = (
        f"Before is {found.old.name} ({found.old.transactions:,} baskets) and after is {found.new.name}"
        f" ({found.new.transactions:,}), each at a support of {_percent(share)}."
        f" Changes that chance does not explain: {real:,} of {len(found.winners) + len(found.losers):,}."
    )
    return _Movers(_plain(found.winners), _plain(found.losers), caption)


def _plain(rows: Iterable[Any]) -> list[PatternChange]:
    return [PatternChange(row.items, row.old_support, row.new_support) for row in rows]


def _trend_candidates(index: ClassIndex, rules: Sequence[Rule], movers: _Movers) -> list[Items]:
    changed = [
        row.items
        for rows in (movers.winners, movers.losers)
        for row in largest_changes(rows)[:_CHANGED_CANDIDATES]
    ]
    in_rules = [tuple(sorted((*rule.antecedent, rule.consequent))) for rule in rules]
    common = dict.fromkeys([*in_rules, *(found.items for found in index.classes[:_COMMON_CANDIDATES])])
    return list(dict.fromkeys([*changed, *islice(common, _COMMON_CANDIDATES)]))


def _most_telling(trends: list[TrendSeries]) -> list[TrendSeries]:
    """Those that vary most, combinations before single items, and no two that share an item."""
    chosen: list[TrendSeries] = []
    for series in sorted(trends, key=lambda series: (len(series.items) < 2, -_variation(series))):
        if all(set(series.items).isdisjoint(other.items) for other in chosen):
            chosen.append(series)
    return chosen[:_TRENDS]


def _variation(series: TrendSeries) -> float:
    """Pearson's chi-squared against a share that never changes."""
    points = [point for point in series.points if point.transactions]
    share = sum(point.support for point in points) / sum(point.transactions for point in points)
    squares = sum((point.support - share * point.transactions) ** 2 / point.transactions for point in points)
    return squares / (share * (1 - share)) if 0 < share < 1 else 0.0
