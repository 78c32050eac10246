"""What goes into the HTML report."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from datetime import date
from fractions import Fraction
from typing import NamedTuple

Names = tuple[str, ...]


class Product(NamedTuple):
    item: str
    label: str | None
    support: int
    partners: Sequence[tuple[str, int]] = ()  # each with the baskets that it shares, most first
    is_group: bool = False


class Combination(NamedTuple):
    """A row of the shortlist, with its most confident rule: all the items but the last give the last."""

    items: Names
    support: int
    antecedent_support: int
    expected: float
    q_value: float
    customers: int | None = None
    value: float | None = None


class PeriodTotal(NamedTuple):
    first: date
    transactions: int
    partial: bool = False  # the data covers only part of the period


class Mover(NamedTuple):
    items: Names
    old_support: int
    new_support: int
    beyond_chance: bool


class Ranking(NamedTuple):
    """The first of those that moved one way, by the change in their share, and counts over all of them."""

    first: Sequence[Mover] = ()
    total: int = 0
    beyond_chance: int = 0


class Movers(NamedTuple):
    old: PeriodTotal
    new: PeriodTotal
    rankings: Mapping[str, tuple[Ranking, Ranking]]  # by what they rank, such as "products": rising, falling

    @property
    def itemsets(self) -> list[Names]:
        return [row.items for pair in self.rankings.values() for ranking in pair for row in ranking.first]


@dataclass(frozen=True, slots=True)
class ReportData:
    title: str = "What sells together"
    space: str | None = None  # None for the default one
    transactions: int = 0
    min_count: int = 1  # rarer combinations were not tested
    extent: tuple[date, date] | None = None  # None if the baskets have no dates
    undated: int = 0
    by_customer: bool = False  # customers, not baskets, were the cases of the tests
    products: Sequence[Product] = ()  # commonest first; every item that the rest names is among them
    combinations: Sequence[Combination] = ()  # most extra baskets first
    total_combinations: int = 0  # before `min_confidence` and the limit on their number
    min_confidence: Fraction = Fraction(0)
    unit: str = "month"
    spanning_share: float = 0  # of the baskets, those with lines in several periods
    periods: Sequence[PeriodTotal] = ()  # oldest first
    trends: Mapping[Names, Sequence[int]] = field(default_factory=dict)  # supports in those periods
    movers: Movers | None = None
