"""A comparison together with the periods that it is about."""

from collections.abc import Iterable
from datetime import date
from typing import NamedTuple

from fpstore.analysis.comparison import Comparison, ComparisonListing


class ComparedPeriod(NamedTuple):
    name: str
    first: date
    last: date
    transactions: int
    min_count: int
    partial: bool


class PeriodComparison(ComparisonListing):
    """Itemsets that are frequent in either period. `overlap` counts the baskets that are in both."""

    def __init__(
        self, rows: Iterable[Comparison], old: ComparedPeriod, new: ComparedPeriod, overlap: int
    ) -> None:
        super().__init__(Comparison, rows)
        self.old, self.new, self.overlap = old, new, overlap
        self.periods = old, new

    @property
    def winners(self) -> ComparisonListing:
        """Frequent in the second period only, whether or not by chance."""
        return ComparisonListing(Comparison, (row for row in self if row.old_support < self.old.min_count))

    @property
    def losers(self) -> ComparisonListing:
        """Frequent in the first period only, whether or not by chance."""
        return ComparisonListing(Comparison, (row for row in self if row.new_support < self.new.min_count))

    @property
    def warnings(self) -> list[str]:
        found = [
            f"{period.name} is partial: the data covers only some of it, so compare shares, not counts"
            for period in self.periods
            if period.partial
        ]
        if self.overlap:
            found.append(
                f"the periods overlap by {self.overlap:,} of their baskets,"
                " so the tests understate any difference"
            )
        return found
