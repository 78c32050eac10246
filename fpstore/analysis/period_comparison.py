"""A comparison together with the periods or segments that it is about."""

from collections.abc import Iterable
from datetime import date
from typing import Generic, NamedTuple, TypeVar

from fpstore.analysis.comparison import Comparison, ComparisonListing


class ComparedPeriod(NamedTuple):
    name: str
    first: date
    last: date
    transactions: int
    min_count: int
    partial: bool


class ComparedSegment(NamedTuple):
    name: str
    transactions: int
    min_count: int


Side = TypeVar("Side", ComparedPeriod, ComparedSegment)


class _TwoSides(ComparisonListing, Generic[Side]):
    """Itemsets that are frequent on either side. `overlap` counts the baskets that are on both."""

    def __init__(self, rows: Iterable[Comparison], old: Side, new: Side, overlap: int) -> None:
        super().__init__(Comparison, rows)
        self.old: Side = old
        self.new: Side = new
        self.overlap = overlap

    @property
    def winners(self) -> ComparisonListing:
        """Frequent on the second side only, whether or not by chance."""
        rows = (row for row in self if row.old_support < self.old.min_count)
        return ComparisonListing(Comparison, rows, self.labels)

    @property
    def losers(self) -> ComparisonListing:
        """Frequent on the first side only, whether or not by chance."""
        rows = (row for row in self if row.new_support < self.new.min_count)
        return ComparisonListing(Comparison, rows, self.labels)

    def _overlap_warnings(self, sides: str) -> list[str]:
        overlap = f"the {sides} overlap by {self.overlap:,} of their baskets"
        return [f"{overlap}, so the tests understate any difference"] if self.overlap else []


class PeriodComparison(_TwoSides[ComparedPeriod]):
    @property
    def periods(self) -> tuple[ComparedPeriod, ComparedPeriod]:
        return self.old, self.new

    @property
    def warnings(self) -> list[str]:
        partial = [
            f"{period.name} is partial: the data covers only some of it, so compare shares, not counts"
            for period in self.periods
            if period.partial
        ]
        return partial + self._overlap_warnings("periods")


class SegmentComparison(_TwoSides[ComparedSegment]):
    @property
    def warnings(self) -> list[str]:
        return self._overlap_warnings("segments")
