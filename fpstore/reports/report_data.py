"""What goes into the HTML report."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from datetime import date

from fpstore.analysis.rule_query import Rule
from fpstore.model.patterns import Items, PatternChange
from fpstore.model.text import Labels, item_name


@dataclass(frozen=True, slots=True)
class TrendPoint:
    period: str | date
    support: int
    transactions: int
    partial: bool = False  # the data covers only part of the period


@dataclass(frozen=True, slots=True)
class TrendSeries:
    items: Items
    points: Sequence[TrendPoint]  # oldest first


@dataclass(frozen=True, slots=True)
class ReportData:
    title: str = "Basket patterns"
    subtitle: str = ""
    summary: Mapping[str, int | str] = field(default_factory=dict)  # caption -> figure
    rules: Sequence[Rule] = ()  # one-item consequents, best first: the report keeps the first of too many
    total_rules: int | None = None  # how many there are, if `rules` holds only the best
    trends: Sequence[TrendSeries] = ()
    winners: Sequence[PatternChange] = ()
    losers: Sequence[PatternChange] = ()
    changes_caption: str = ""  # what "before" and "after" are
    labels: Labels = field(default_factory=dict)

    def name(self, items: Items, limit: int | None = None) -> str:
        """An itemset as the report shows it, cut to `limit` characters."""
        name = " + ".join(item_name(item, self.labels) for item in items)
        return name if limit is None or len(name) <= limit else name[: limit - 1] + "…"
