"""Which itemsets really differ between two periods or segments, and which do so only by chance."""

from collections.abc import Iterable
from typing import Literal, NamedTuple

import numpy as np

from fpstore.analysis.fisher import Floats
from fpstore.analysis.measures import Measures, plain_values, ratio
from fpstore.analysis.significance import p_of_difference
from fpstore.model.errors import InputError
from fpstore.model.listing import Listing
from fpstore.model.patterns import Items, PatternChange
from fpstore.model.threshold import Share, parse_share


class Comparison(NamedTuple):
    items: Items
    old_support: int
    new_support: int
    old_frequency: float
    new_frequency: float
    growth_rate: float  # new frequency over old
    odds_ratio: float
    p_value: float  # two-sided: Fisher's, or higher where customers' habits weaken the counts
    adjusted_p_value: float  # Holm's, over all the itemsets compared
    verdict: Literal["emerging", "fading", "noise"]


class ComparisonListing(Listing[Comparison]):
    _brief_columns = ("items", "old_support", "new_support", "growth_rate", "adjusted_p_value", "verdict")


def compare_periods(
    itemsets: Iterable[PatternChange],
    old_transactions: int,
    new_transactions: int,
    alpha: Share = 0.05,
    design_effects: Floats | None = None,
) -> ComparisonListing:
    """Test each itemset's true counts in two periods that share no basket; the most significant come first.

    The chance that even one unchanged itemset is called emerging or fading is at most `alpha`.
    Without `design_effects`, one for each itemset, baskets count as independent.
    """
    level = float(parse_share(alpha, "alpha"))
    itemsets = list(itemsets)
    old = np.array([change.old_support for change in itemsets], np.int64)
    new = np.array([change.new_support for change in itemsets], np.int64)
    for period, counts, transactions in (("first", old, old_transactions), ("second", new, new_transactions)):
        if transactions < 1:
            raise InputError(f"the {period} period has no transactions, so there is nothing to compare")
        if np.any((counts < 0) | (counts > transactions)):
            raise InputError(
                f"supports in the {period} period must be from 0 to its {transactions:,} transactions"
            )

    # The same 2x2 table as that of the rule "is in the new period -> holds the itemset".
    table = Measures(new, np.full_like(new, new_transactions), old + new, old_transactions + new_transactions)
    growth, p = ratio(new * old_transactions, old * new_transactions), table.p_value
    if design_effects is not None:
        totals = old_transactions, new_transactions
        weakened = p_of_difference(old.astype(np.float64), new.astype(np.float64), totals, design_effects)
        p = np.where(design_effects > 1, np.maximum(p, weakened), p)
    adjusted = _holm(p)
    verdicts = np.select([adjusted > level, growth > 1, growth < 1], ["noise", "emerging", "fading"], "noise")
    numbers = old, new, old / old_transactions, new / new_transactions, growth, table.odds_ratio, p, adjusted
    columns = [change.items for change in itemsets], *map(plain_values, numbers), verdicts.tolist()
    rows = map(Comparison._make, zip(*columns, strict=True))
    return ComparisonListing(
        Comparison, sorted(rows, key=lambda row: (row.p_value, len(row.items), repr(row.items)))
    )


def _holm(p: Floats) -> Floats:
    """Holm's correction holds however the tests depend on each other, as those of overlapping itemsets do."""
    order = np.argsort(p)
    adjusted = np.empty_like(p)
    adjusted[order] = np.maximum.accumulate(p[order] * np.arange(len(p), 0, -1))
    return np.minimum(adjusted, 1.0)
