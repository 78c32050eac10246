"""The report's charts, as figures for plotly.js. A chart with nothing to show is None."""

import html
import math
from collections import defaultdict
from collections.abc import Sequence
from typing import Any

from fpstore.analysis.rule_query import Rule
from fpstore.model.patterns import Item, Items
from fpstore.model.text import visible_text
from fpstore.reports.report_data import ReportData, TrendSeries

Figure = dict[str, Any]

MAX_GRAPH_ITEMS = 20
MAX_GRAPH_LINKS = 40

# Okabe and Ito's colours, which stay apart for colour-blind readers.
PALETTE = ["#0072b2", "#d55e00", "#009e73", "#cc79a7", "#e69f00", "#56b4e9", "#333333", "#999999"]
BLUE, ORANGE = PALETTE[:2]


def rule_scatter(data: ReportData, rules: Sequence[Rule]) -> Figure | None:
    """Support against confidence, coloured by lift on a logarithmic scale that is centred on 1."""
    if not rules:
        return None
    rules = rules[::-1]  # The best are drawn last, on top.
    log_lifts = [math.log2(rule.lift) for rule in rules]
    reach = max(1, math.ceil(max(map(abs, log_lifts))))
    ticks = [-reach, -reach / 2, 0, reach / 2, reach]
    points = {
        "mode": "markers",
        "x": [rule.frequency for rule in rules],
        "y": [rule.confidence for rule in rules],
        "hovertext": [_rule_text(data, rule) for rule in rules],
        "hoverinfo": "text",
        "marker": {
            "size": 10 if len(rules) < 300 else 6,
            "color": log_lifts,
            "cmin": -reach,
            "cmax": reach,
            "colorscale": [[0, ORANGE], [0.5, "#e8eaed"], [1, BLUE]],
            "line": {"width": 0.6, "color": "#5b6675"},
            "colorbar": {
                "title": {"text": "Lift"},
                "thickness": 10,
                "outlinewidth": 0,
                "tickvals": ticks,
                "ticktext": [f"{2**tick:,.0f}" if tick > 3 else f"{2**tick:.2g}" for tick in ticks],
            },
        },
    }
    support_axis = _share_axis("Support (share of baskets)")
    if max(rule.support for rule in rules) > 10 * min(rule.support for rule in rules):
        support_axis |= {"type": "log", "dtick": "D2"}
    return _figure([points], xaxis=support_axis, yaxis=_share_axis("Confidence") | {"rangemode": "tozero"})


def item_graph(data: ReportData, rules: Sequence[Rule]) -> Figure | None:
    """Items on a circle, joined where one makes the other likelier."""
    links = _graph_links(rules)
    if not links:
        return None
    supports = {rule.antecedent[0]: rule.antecedent_support for rule in links}
    supports |= {rule.consequent: rule.consequent_support for rule in links}
    items = _linked_items_together(links)
    x, y = _ring(items)
    strongest = max(rule.leverage for rule in links)
    lines = [
        {
            "mode": "lines",
            # The middle point is there to be hovered over.
            "x": [x[left], (x[left] + x[right]) / 2, x[right]],
            "y": [y[left], (y[left] + y[right]) / 2, y[right]],
            "line": {"width": 1 + 5 * rule.leverage / strongest, "color": "rgba(0,114,178,0.35)"},
            "hovertext": _rule_text(data, rule),
            "hoverinfo": "text",
        }
        for rule, left, right in ((rule, rule.antecedent[0], rule.consequent) for rule in links)
    ]
    nodes = {
        "mode": "markers+text",
        "x": list(x.values()),
        "y": list(y.values()),
        "text": [_name(data, (item,), 22) for item in items],
        "textposition": ["middle right" if x[item] > 0 else "middle left" for item in items],
        "cliponaxis": False,
        "hovertext": [f"<b>{_name(data, (item,))}</b><br>{supports[item]:,} baskets" for item in items],
        "hoverinfo": "text",
        "marker": {
            "size": [8 + 20 * math.sqrt(supports[item] / max(supports.values())) for item in items],
            "color": BLUE,
            "opacity": 1,
            "line": {"width": 2, "color": "white"},
        },
    }
    hidden = {"visible": False, "fixedrange": True}
    return _figure(
        [*lines, nodes], xaxis=hidden | {"range": [-2.5, 2.5]}, yaxis=hidden | {"range": [-1.05, 1.05]}
    )


def trend_lines(data: ReportData, trends: Sequence[TrendSeries]) -> Figure | None:
    """Each itemset's share of the baskets by period. A period with no baskets is a gap."""
    lines = [
        {
            "mode": "lines+markers",
            "name": _name(data, series.items, 40),
            "x": [_escaped(point.period) for point in series.points],
            "y": [p.support / p.transactions if p.transactions else None for p in series.points],
            "hovertext": [
                f"<b>{_name(data, series.items)}</b><br>{_escaped(point.period)}: {point.support:,} of "
                f"{point.transactions:,} baskets{' (partial period)' if point.partial else ''}"
                for point in series.points
            ],
            "hoverinfo": "text",
            "cliponaxis": False,
            "marker": {
                "size": 7 if len(series.points) < 60 else 3,
                "symbol": ["circle-open" if point.partial else "circle" for point in series.points],
            },
        }
        for series in trends
    ]
    if not lines:
        return None
    return _figure(
        lines,
        xaxis={
            "type": "category",
            "nticks": 10,
            "showgrid": False,
            "ticklabelstandoff": 6,
            "automargin": True,
        },
        yaxis=_share_axis("Share of baskets") | {"rangemode": "tozero"},
        showlegend=True,
        legend={"orientation": "h", "y": 1.02, "yanchor": "bottom"},
    )


def _graph_links(rules: Sequence[Rule]) -> list[Rule]:
    """The first rule for each pair of items that attract each other, as far as the caps allow."""
    links: dict[frozenset[Item], Rule] = {}
    items: set[Item] = set()
    for rule in rules:
        pair = frozenset((*rule.antecedent, rule.consequent))
        if len(pair) == 2 and rule.lift > 1 and len(items | pair) <= MAX_GRAPH_ITEMS:
            links.setdefault(pair, rule)
            items |= pair
            if len(links) == MAX_GRAPH_LINKS:
                break
    return list(links.values())


def _linked_items_together(links: Sequence[Rule]) -> list[Item]:
    """Items in depth-first order, so that few lines cross the circle."""
    neighbours: defaultdict[Item, list[Item]] = defaultdict(list)
    for rule in links:
        neighbours[rule.antecedent[0]].append(rule.consequent)
        neighbours[rule.consequent].append(rule.antecedent[0])
    placed: list[Item] = []
    pending = list(neighbours)[::-1]
    while pending:
        if (item := pending.pop()) not in placed:
            placed.append(item)
            pending.extend(reversed(neighbours[item]))
    return placed


def _ring(items: Sequence[Item]) -> tuple[dict[Item, float], dict[Item, float]]:
    """Clockwise places on a circle, in even steps of height so that no labels overlap."""
    half = math.ceil(len(items) / 2)
    x, y = {}, {}
    for place, item in enumerate(items):
        side = 1 if place < half else -1
        y[item] = side * (1 - (2 * (place % half) + 1) / half)
        x[item] = side * math.sqrt(1 - y[item] ** 2)
    return x, y


def _rule_text(data: ReportData, rule: Rule) -> str:
    return (
        f"<b>{_name(data, rule.antecedent)} → {_name(data, (rule.consequent,))}</b><br>"
        f"{rule.support:,} baskets, confidence {rule.confidence:.1%}, lift {rule.lift:,.2f}"
    )


def _name(data: ReportData, items: Items, limit: int = 60) -> str:
    return _escaped(data.name(items, limit))


def _escaped(value: object) -> str:
    """plotly.js reads tags, links among them, in any text."""
    return html.escape(visible_text(value), quote=False)


def _share_axis(title: str) -> dict[str, Any]:
    return {
        "title": {"text": title, "standoff": 10},
        "tickformat": ".3~%",
        "gridcolor": "#eceff3",
        "zerolinecolor": "#c9d0d9",
        "automargin": True,
    }


def _figure(traces: list[dict[str, Any]], **layout: Any) -> Figure:
    shared = {
        "font": {"family": "system-ui, sans-serif", "size": 12, "color": "#1c2530"},
        "margin": {"l": 10, "r": 10, "t": 10, "b": 10},
        "colorway": PALETTE,
        "hovermode": "closest",
        "hoverlabel": {"bgcolor": "white", "align": "left"},
        "showlegend": False,
    }
    return {"data": traces, "layout": shared | layout}
