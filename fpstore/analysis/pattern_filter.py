"""A choice of itemsets by their items and size."""

from collections.abc import Collection, Iterable
from dataclasses import dataclass
from numbers import Integral

from fpstore.model.baskets import require_collection
from fpstore.model.errors import InputError
from fpstore.model.patterns import Item


def item_set(items: Iterable[Item], name: str) -> frozenset[Item]:
    """A user's list of items as a set."""
    require_collection(items, name)
    try:
        return frozenset(items)
    except TypeError as error:
        raise InputError(f"{name} must be a flat list of items") from error


@dataclass(frozen=True, slots=True)
class PatternFilter:
    """Itemsets that hold every item of `containing` and have `min_size` to `max_size` items."""

    containing: Collection[Item] = ()
    min_size: int | None = None
    max_size: int | None = None

    def __post_init__(self) -> None:
        object.__setattr__(self, "containing", item_set(self.containing, "the items to filter by"))
        for name, size in (("min_size", self.min_size), ("max_size", self.max_size)):
            if size is not None and (isinstance(size, bool) or not isinstance(size, Integral) or size < 0):
                raise InputError(f"{name} must be a whole number, 0 or more, not {size!r}")
        if self.min_size is not None and self.max_size is not None and self.min_size > self.max_size:
            raise InputError(f"min_size ({self.min_size}) is above max_size ({self.max_size})")

    def accepts(self, items: Collection[Item]) -> bool:
        if len(items) < (self.min_size or 0) or len(items) > self.largest(len(items)):
            return False
        return not self.containing or all(item in items for item in self.containing)

    def largest(self, size: int) -> int:
        """`size`, or `max_size` if that is less."""
        return size if self.max_size is None else min(size, self.max_size)


NO_FILTER = PatternFilter()
