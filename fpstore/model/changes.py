"""What an update did to the closed patterns."""

from collections.abc import Callable, Iterable
from functools import cached_property
from typing import Any, NamedTuple

from fpstore.model.differential import ClosedPatterns, Gains, differential_set
from fpstore.model.errors import FpstoreError
from fpstore.model.listing import Listing
from fpstore.model.patterns import Items, ItemsetChanges
from fpstore.model.text import Labels

# A change's code is its place here. The views in sql/ decode it in the same way.
CHANGE_CODES = (
    ("split", "data"),
    ("merged", "data"),
    ("winner", "data"),
    ("loser", "data"),
    ("winner", "threshold"),
    ("loser", "threshold"),
    ("winner", "both"),
    ("loser", "both"),
)


def change_code(old_support: Any, new_support: Any, old_min_count: int, min_count: int, removed: bool) -> Any:
    """The code of a closed pattern that was added or removed; takes counts or arrays of them.

    The data is the cause if it alone would have carried the pattern across the threshold, and the
    threshold if it alone would; "both" if either would, or neither.
    """
    crossed = (old_support >= old_min_count) != (new_support >= min_count)
    by_data = (new_support >= old_min_count) != removed
    by_threshold = (old_support >= min_count) != removed
    return removed + crossed * (2 + 2 * (by_threshold > by_data) + 4 * (by_threshold == by_data))


class ClassChange(NamedTuple):
    """A closed pattern that was added or removed, with its true counts on both sides."""

    change: str
    items: Items
    old_support: int
    new_support: int
    cause: str

    @classmethod
    def decoded(cls, code: int, items: Items, old_support: int, new_support: int) -> "ClassChange":
        change, cause = CHANGE_CODES[code]
        return cls(change, items, old_support, new_support, cause)

    @property
    def removed(self) -> bool:
        return self.change in ("loser", "merged")


class Changes:
    """The difference that one update made. This class itself is the update that changed nothing."""

    version: int | None = None
    inserted = deleted = 0
    hypothetical = False
    max_size: int | None = None
    labels: Labels | None = None
    # What stopped the space in this sync: a limit, or a column that is gone.
    error: FpstoreError | None = None

    def __init__(
        self, transactions: int, min_count: int, classes: int, closed_patterns: Callable[[], ClosedPatterns]
    ) -> None:
        """`closed_patterns` gives those that are really listed, and raises if they have changed since."""
        self.transactions, self.min_count, self.classes = transactions, min_count, classes
        self._closed_patterns = closed_patterns

    @property
    def old_transactions(self) -> int:
        return self.transactions - self.inserted + self.deleted

    def _gains(self) -> Gains:
        return Gains([], [])

    def _class_changes(self) -> Iterable[ClassChange]:
        return ()

    def counts(self) -> dict[str, int]:
        """How many closed patterns had each kind of change."""
        return {kind: len(self._of_kind(kind)) for kind in ("winner", "loser", "split", "merged")}

    def itemsets(self) -> ItemsetChanges:
        """IM's winners, losers and retainers over all frequent itemsets. Ask before the next update."""
        real, gain = dict(self._closed_patterns()), self._gains()
        sign = 1 if self.hypothetical else -1
        other = {items: support + sign * gain(items) for items, support in real.items()}
        for row in self.all:
            if other.pop(row.items, None) is None:
                other[row.items] = row.new_support if self.hypothetical else row.old_support
        before, after = (real, other) if self.hypothetical else (other, real)
        return differential_set(before.items(), after.items(), gain, self.max_size)

    @cached_property
    def all(self) -> Listing[ClassChange]:
        """Every change, those that moved most first."""
        rows = self._class_changes()
        return Listing(
            ClassChange, sorted(rows, key=lambda row: -abs(row.new_support - row.old_support)), self.labels
        )

    def _of_kind(self, change: str) -> Listing[ClassChange]:
        return Listing(ClassChange, (row for row in self.all if row.change == change), self.labels)

    @property
    def winners(self) -> Listing[ClassChange]:
        """Closed patterns that were infrequent before."""
        return self._of_kind("winner")

    @property
    def losers(self) -> Listing[ClassChange]:
        """Former closed patterns that are infrequent now."""
        return self._of_kind("loser")

    @property
    def splits(self) -> Listing[ClassChange]:
        """Closed patterns that were frequent before, but not closed."""
        return self._of_kind("split")

    @property
    def merges(self) -> Listing[ClassChange]:
        """Former closed patterns that are still frequent."""
        return self._of_kind("merged")

    def __repr__(self) -> str:
        counts = ", ".join(f"{count:,} {kind}" for kind, count in self.counts().items())
        return f"<Changes: +{self.inserted:,} -{self.deleted:,} baskets; {counts}>"
