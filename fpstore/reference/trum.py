"""TRUM, the Transaction Removal Update Maintainer: the thesis's Algorithm 1 and section 5.4.1."""

from collections.abc import Iterable
from fractions import Fraction

from fpstore.model.baskets import require_collection
from fpstore.model.errors import InputError
from fpstore.model.patterns import EquivalenceClass, Item, ordered
from fpstore.model.threshold import Share, Threshold, count_at, parse_share
from fpstore.reference.borders import discover
from fpstore.reference.threshold import required_threshold
from fpstore.reference.tid_tree import TidTree
from fpstore.reference.transactions import as_transactions

# Lasts until a tenth of the transactions are gone, the largest update that the thesis measures.
DEFAULT_BUFFER_OF_THRESHOLD = Fraction(1, 10)


class TRUM:
    """Frequent equivalence classes under deletions. The baskets' tids are 0, 1, 2, ...

    A `min_support` stands for a count that falls as baskets go, and Algorithm 1 finds no new class.
    So the tree also holds the classes down to `min_support - buffer`, and is built again when the
    count falls below those; `rebuilds` says how often. `buffer` defaults to a tenth of `min_support`.
    """

    def __init__(
        self,
        baskets: Iterable[Iterable[Item]],
        *,
        min_support: Share | None = None,
        min_count: int | None = None,
        buffer: Share | None = None,
    ) -> None:
        self._threshold = required_threshold(min_support, min_count)
        self._buffered_share = _buffered_share(self._threshold, buffer)
        self._transactions = dict(enumerate(as_transactions(baskets)))
        self.rebuilds = 0
        self._build()

    @property
    def min_count(self) -> int:
        return self._threshold.min_count(len(self._transactions))

    def update(self, *, delete: Iterable[int] = ()) -> None:
        """Delete the baskets with these tids. An unknown tid is refused, and nothing changes."""
        require_collection(delete, "delete")
        tids = dict.fromkeys(delete)
        for tid in tids:
            if tid not in self._transactions:
                raise InputError(f"there is no transaction with tid {tid!r}")
        for tid in tids:
            del self._transactions[tid]

        if self.min_count < self._lowest_kept:
            self.rebuilds += 1
            self._build()
            return
        for tid in tids:
            self.tree.remove_transaction(tid)
        self.tree.remove_classes_below(self._lowest_kept)

    def classes(self) -> list[EquivalenceClass]:
        """The frequent classes, without the buffer's."""
        min_count = self.min_count
        return [
            EquivalenceClass(ordered(borders.closed), ordered(map(ordered, borders.keys)), support)
            for borders, support in self.tree.classes()
            if support >= min_count and borders.closed
        ]

    def _build(self) -> None:
        if self._buffered_share is None:
            self._lowest_kept = self.min_count
        else:
            # Repair: the buffer must include the classes that lie exactly on its lower edge.
            self._lowest_kept = count_at(self._buffered_share, len(self._transactions))
        self.tree = TidTree()
        for tids, borders in discover(self._transactions, self._lowest_kept).items():
            self.tree.add(tids, borders)


def _buffered_share(threshold: Threshold, buffer: Share | None) -> Fraction | None:
    """The share down to which the tree holds classes; None under a count, which needs no buffer."""
    if threshold.share is None:
        if buffer is not None:
            raise InputError("buffer goes with min_support; min_count does not fall, so it needs none")
        return None
    if buffer is None:
        return threshold.share * (1 - DEFAULT_BUFFER_OF_THRESHOLD)
    width = parse_share(buffer, "buffer", allow_zero=True)
    if width > threshold.share:
        raise InputError(f"buffer is subtracted from min_support, so {buffer} is too large")
    return threshold.share - width
