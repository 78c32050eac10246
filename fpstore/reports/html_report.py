"""One HTML file that holds its own styles, scripts and data, and so works offline."""

import os
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

from fpstore.analysis.rule_query import Rule
from fpstore.model.errors import InputError
from fpstore.model.patterns import PatternChange
from fpstore.model.text import visible_text
from fpstore.reports import charts
from fpstore.reports.report_data import ReportData

# Past these, a browser slows down and a reader gives up. The report says what it leaves out.
MAX_RULES = 2_000
MAX_CHANGES = 15
MAX_TRENDS = len(charts.PALETTE)
MAX_PERIODS = 730

MAX_HIGHLIGHTS = 3
SIGNIFICANCE = 0.05


def write_report(path: str | os.PathLike[str], data: ReportData) -> None:
    page = _render(data)
    try:
        Path(path).write_text(page, encoding="utf-8", errors="replace")
    except OSError as error:
        raise InputError(f"cannot write the report to {visible_text(path)}: {error.strerror}") from None


def _render(data: ReportData) -> str:
    from jinja2 import Environment, PackageLoader, StrictUndefined
    from plotly.offline import get_plotlyjs

    rules = list(data.rules[:MAX_RULES])
    total_rules = max(data.total_rules or 0, len(data.rules))
    all_trends = [series for series in data.trends if series.points]
    trends = [replace(series, points=series.points[-MAX_PERIODS:]) for series in all_trends[:MAX_TRENDS]]
    environment = Environment(
        loader=PackageLoader("fpstore.reports"),
        autoescape=True,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    environment.filters |= {"count": "{:,}".format, "percent": _percent, "visible": visible_text}
    return environment.get_template("report.html").render(
        data=data,
        rules=rules,
        total_rules=total_rules,
        highlights=_highlights(rules, total_rules),
        winners=largest_changes(data.winners),
        losers=largest_changes(data.losers),
        shown_trends=len(trends),
        total_trends=len(all_trends),
        periods_cut=any(len(series.points) > MAX_PERIODS for series in all_trends[:MAX_TRENDS]),
        has_partial_periods=any(point.partial for series in trends for point in series.points),
        max_periods=MAX_PERIODS,
        max_graph_items=charts.MAX_GRAPH_ITEMS,
        max_graph_links=charts.MAX_GRAPH_LINKS,
        figures={
            "scatter": charts.rule_scatter(data, rules),
            "graph": charts.item_graph(data, rules),
            "trends": charts.trend_lines(data, trends),
        },
        plotly_script=get_plotlyjs(),
    )


def _highlights(rules: Sequence[Rule], total_rules: int) -> list[Rule]:
    """The first rules, one an itemset, that chance would not explain even among so many rules."""
    found: dict[frozenset[object], Rule] = {}
    for rule in rules:
        if rule.lift > 1 and rule.p_value * total_rules <= SIGNIFICANCE:
            found.setdefault(frozenset((*rule.antecedent, rule.consequent)), rule)
    return list(found.values())[:MAX_HIGHLIGHTS]


def largest_changes(changes: Sequence[PatternChange]) -> list[PatternChange]:
    return sorted(changes, key=lambda change: -abs(change.new_support - change.old_support))[:MAX_CHANGES]


def _percent(share: float) -> str:
    return f"{share:.1%}" if share >= 0.01 else f"{share * 100:.2g}%"
