"""Questions about what is more than chance, and the rows that answer them."""

from collections import Counter
from collections.abc import Collection, Iterable, Iterator
from dataclasses import dataclass
from typing import Literal, NamedTuple, get_args

from fpstore.model.errors import InputError
from fpstore.model.listing import ItemsetListing
from fpstore.model.patterns import Items

Sort = Literal["extra", "lift", "value"]
SORTS: tuple[str, ...] = get_args(Sort)

DEFAULT_TOP, ROWS_PER_ITEM = 20, 3


class Finding(NamedTuple):
    items: Items
    support: int
    expected: float  # by chance, given the baskets' sizes and the itemset's strongest parts
    adjusted_lift: float
    extra_baskets: float
    q_value: float
    customers: int | None
    value: float | None


class DampedPattern(NamedTuple):
    items: Items
    size: int
    support: int
    frequency: float
    damped_support: float


@dataclass(frozen=True, slots=True)
class ShortlistQuery:
    """None for `top` or `rows_per_item` sets no limit."""

    top: int | None = DEFAULT_TOP
    sort: Sort = "extra"
    alpha: float = 0.05
    containing: Collection[str] = ()
    avoiding: bool = False
    rows_per_item: int | None = ROWS_PER_ITEM

    def __post_init__(self) -> None:
        if self.sort not in SORTS:
            raise InputError(f"`sort` must be one of {', '.join(SORTS)}, not {self.sort!r}")
        if not isinstance(self.avoiding, bool):
            raise InputError(f"`avoiding` must be True or False, not {self.avoiding!r}")


class Shortlist(ItemsetListing[Finding]):
    """Of the itemsets `tested`, so many were `significant` before the filter and the limits on rows."""

    def __init__(
        self,
        rows: Iterable[Finding],
        transactions: int,
        tested: int,
        significant: int,
        has_customers: bool,
        has_values: bool,
    ) -> None:
        super().__init__(Finding, rows, transactions)
        self.tested, self.significant = tested, significant
        self.has_customers, self.has_values = has_customers, has_values
        known = {"customers": has_customers, "value": has_values}
        self._brief_columns = tuple(name for name in self.columns if known.get(name, True))


def varied(
    rows: Iterable[Finding], rows_per_item: int = ROWS_PER_ITEM, exempt: Collection[str] = ()
) -> Iterator[Finding]:
    """The rows in their order, less those with an item that has had its share of them."""
    used: Counter[str] = Counter()
    for row in rows:
        if all(used[item] < rows_per_item or item in exempt for item in row.items):
            used.update(row.items)
            yield row
