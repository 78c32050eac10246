"""Supports and patterns of every kind, read off the classes.

An itemset is frequent if some closed pattern contains it, and has the highest support among those that do.
"""

from bisect import bisect_right
from collections import defaultdict
from collections.abc import Collection, Iterable, Iterator
from functools import cached_property
from typing import NamedTuple

from pyroaring import BitMap

from fpstore.analysis.class_members import count_members, members
from fpstore.analysis.pattern_filter import NO_FILTER, PatternFilter, item_set
from fpstore.model.errors import InputError
from fpstore.model.patterns import EquivalenceClass, Item, Items, ordered

KINDS = ("closed", "generators", "maximal", "all")


class Pattern(NamedTuple):
    items: Items
    size: int
    support: int
    frequency: float

    @classmethod
    def counted(cls, items: Items, support: int, transactions: int) -> "Pattern":
        return cls(items, len(items), support, support / transactions)


class ClassIndex:
    """The classes of one space. A class's rank is its place by falling support, then size, then items."""

    def __init__(self, classes: Iterable[EquivalenceClass], transactions: int) -> None:
        self.transactions = transactions
        classes = list(classes)
        try:
            self.classes = sorted(classes, key=lambda c: (-c.support, len(c.items), c.items))
        except TypeError:
            self.classes = sorted(classes, key=lambda c: (-c.support, len(c.items), repr(c.items)))

    @cached_property
    def item_supports(self) -> dict[Item, int]:
        """The support of each frequent item."""
        return {item: self.classes[ranks.min()].support for item, ranks in self._ranks_by_item.items()}

    def support(self, items: Iterable[Item]) -> int | None:
        """The support of a frequent itemset, or None for an infrequent one: the classes do not hold that."""
        wanted = item_set(items, "an itemset")
        if not wanted:
            return self.transactions
        ranks = self._ranks_containing(wanted)
        return self.classes[ranks.min()].support if ranks else None

    def patterns(self, kind: str = "closed", where: PatternFilter = NO_FILTER) -> Iterator[Pattern]:
        """Patterns of one kind, streamed, commonest first. The empty set appears only among generators."""
        if kind not in KINDS:
            raise InputError(f"kind must be one of {', '.join(KINDS)}, not {kind!r}")
        return (
            Pattern.counted(items, found.support, self.transactions)
            for found in self.classes_containing(where.containing)
            for items in self._patterns_in(found, kind, where)
        )

    def count(self, kind: str = "closed", where: PatternFilter = NO_FILTER) -> int:
        """How many rows `patterns` would give, in time that depends only on the classes."""
        if kind == "all":
            return sum(count_members(found, where) for found in self.classes_containing(where.containing))
        return sum(1 for _ in self.patterns(kind, where))

    def extensions(self, items: Items, min_count: int) -> dict[Item, int]:
        """{y: support of items + y} where that is frequent and at least `min_count`, y in `items` too."""
        end = bisect_right(self._negated_supports, -min_count)
        ranks = self._ranks_containing(items)
        ranks.remove_range(end, len(self.classes))
        # Sparse data has many items and few supersets, dense data the reverse: go through the fewer.
        if len(ranks) > len(self._ranks_by_item):
            shared = ((item, ranks & others) for item, others in self._ranks_by_item.items())
            return {item: self.classes[both.min()].support for item, both in shared if both}
        supersets = [self.classes[rank] for rank in ranks]
        return {item: found.support for found in reversed(supersets) for item in found.items}

    def classes_containing(self, items: Collection[Item]) -> Iterable[EquivalenceClass]:
        return (self.classes[rank] for rank in self._ranks_containing(items)) if items else self.classes

    def _patterns_in(self, found: EquivalenceClass, kind: str, where: PatternFilter) -> Iterable[Items]:
        if kind == "all":
            return members(found, where)
        if kind == "generators":
            return ordered(filter(where.accepts, found.generators))
        if where.accepts(found.items) and (kind == "closed" or len(self._ranks_containing(found.items)) == 1):
            return [found.items]
        return []

    def _ranks_containing(self, items: Iterable[Item]) -> BitMap:
        """A new bitmap of the classes whose closed pattern holds all of the (one or more) items."""
        try:
            rarest, *others = sorted((self._ranks_by_item[item] for item in items), key=len)
        except KeyError:
            return BitMap()
        return rarest.intersection(*others) if others else rarest.copy()

    @cached_property
    def _ranks_by_item(self) -> dict[Item, BitMap]:
        ranks: defaultdict[Item, list[int]] = defaultdict(list)
        for rank, found in enumerate(self.classes):
            for item in found.items:
                ranks[item].append(rank)
        return {item: BitMap(item_ranks) for item, item_ranks in ranks.items()}

    @cached_property
    def _negated_supports(self) -> list[int]:
        return [-found.support for found in self.classes]
