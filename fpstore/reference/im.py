"""IM, Incremental-Mining: the paper's Algorithm 2."""

from collections.abc import Iterable

from fpstore.model.patterns import Item, Itemset, ItemsetChanges
from fpstore.model.threshold import Share
from fpstore.reference.fp_tree import Base
from fpstore.reference.hypertree import HyperTree
from fpstore.reference.threshold import required_threshold
from fpstore.reference.transactions import as_transactions


class IM:
    """All frequent itemsets under insertions and threshold changes.

    The original data is `hypertree.base`. An update scans it once if an item is frequent for the
    first time, and otherwise not at all.
    """

    def __init__(
        self,
        baskets: Iterable[Iterable[Item]],
        *,
        min_support: Share | None = None,
        min_count: int | None = None,
    ) -> None:
        self._threshold = required_threshold(min_support, min_count)
        database = _as_base(baskets)
        self._transactions = len(database)
        self.hypertree = HyperTree((), database, self.min_count)

    @property
    def min_count(self) -> int:
        return self._threshold.min_count(self._transactions)

    def update(
        self,
        *,
        insert: Iterable[Iterable[Item]] = (),
        min_support: Share | None = None,
        min_count: int | None = None,
    ) -> ItemsetChanges:
        """Add baskets, change the threshold, or do both in one pass."""
        increment = _as_base(insert)
        if min_support is not None or min_count is not None:
            self._threshold = required_threshold(min_support, min_count)
        self._transactions += len(increment)
        changes = ItemsetChanges(winners=[], losers=[], retainers=[])
        self.hypertree.mine_increment(increment, self.min_count, changes)
        return changes

    def itemsets(self) -> list[Itemset]:
        """The non-empty frequent itemsets."""
        return [Itemset(items, support) for items, support in self.hypertree.frequent_patterns()]


def _as_base(baskets: Iterable[Iterable[Item]]) -> Base:
    return [(transaction, 1) for transaction in as_transactions(baskets)]
