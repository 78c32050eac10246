"""Supports and patterns of every kind, read off the classes.

An itemset is frequent if some closed pattern contains it, and has the highest support among those that do.
In a space with a `max_size`, that holds for itemsets up to that size, and no others are read.
"""

from bisect import bisect_right
from collections import defaultdict
from collections.abc import Collection, Iterable, Iterator
from functools import cached_property
from itertools import chain, combinations
from typing import NamedTuple

from pyroaring import BitMap

from fpstore.analysis.class_members import count_members, members
from fpstore.analysis.pattern_filter import NO_FILTER, PatternFilter, item_set
from fpstore.model.errors import InputError
from fpstore.model.patterns import EquivalenceClass, Item, Items, ordered

KINDS = ("closed", "generators", "maximal", "all")
_LONGEST_TO_SHORTEN = 32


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

    def __init__(
        self, classes: Iterable[EquivalenceClass], transactions: int, max_size: int | None = None
    ) -> None:
        self.transactions, self.max_size = transactions, max_size
        classes = list(classes)
        try:
            self.classes = sorted(classes, key=lambda c: (-c.support, len(c.items), c.items))
        except TypeError:
            self.classes = sorted(classes, key=lambda c: (-c.support, len(c.items), repr(c.items)))

    @cached_property
    def item_supports(self) -> dict[Item, int]:
        """The support of each frequent item."""
        return {item: self.classes[ranks.min()].support for item, ranks in self._ranks_by_item.items()}

    @cached_property
    def generator_supports(self) -> dict[Items, int]:
        """Of the non-empty generators that are short enough to be antecedents."""
        return {
            generator: found.support
            for found in self.classes
            for generator in found.generators
            if self.can_be_antecedent(generator)
        }

    def can_be_antecedent(self, generator: Items) -> bool:
        return bool(generator) and len(generator) != self.max_size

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
        sized = self._members_wanted(kind, where)
        return (
            Pattern.counted(items, found.support, self.transactions)
            for found in self.classes_containing(where.containing)
            for items in self._patterns_in(found, kind, where, sized)
        )

    def count(self, kind: str = "closed", where: PatternFilter = NO_FILTER) -> int:
        """How many rows `patterns` would give, in time that depends only on the classes."""
        if kind not in ("all", "maximal"):
            return sum(1 for _ in self.patterns(kind, where))
        classes, sized = self.classes_containing(where.containing), self._members_wanted(kind, where)
        total = sum(count_members(found, sized) for found in classes) if sized else 0
        if kind == "maximal":
            total += sum(
                self._is_maximal(found, where) for found in self.classes_containing(where.containing)
            )
        return total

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

    def _patterns_in(
        self, found: EquivalenceClass, kind: str, where: PatternFilter, sized: PatternFilter | None
    ) -> Iterable[Items]:
        if kind == "generators":
            return ordered(filter(where.accepts, found.generators))
        if kind == "closed":
            return [found.items] * where.accepts(found.items)
        if kind == "maximal" and self._is_maximal(found, where):
            return [found.items]
        return members(found, sized) if sized else []

    def _members_wanted(self, kind: str, where: PatternFilter) -> PatternFilter | None:
        """Which members of a class are of this kind. Every itemset of `max_size` items is maximal."""
        if self.max_size is None:
            return where if kind == "all" else None
        fewest = max(where.min_size or 0, self.max_size if kind == "maximal" else 0)
        most = where.largest(self.max_size)
        return PatternFilter(where.containing, fewest, most) if fewest <= most else None

    def _is_maximal(self, found: EquivalenceClass, where: PatternFilter) -> bool:
        """Whether its closed pattern is shorter than `max_size`, and in no other."""
        is_short = self.max_size is None or len(found.items) < self.max_size
        if not is_short or not where.accepts(found.items) or found.items in self._one_short:
            return False
        return len(self._ranks_containing(found.items)) == 1

    @cached_property
    def _one_short(self) -> set[Items]:
        """Closed patterns that are another less one item. In dense data most are, and bitmaps are slow."""
        closed = {found.items for found in self.classes}
        parts = (
            combinations(items, len(items) - 1) for items in closed if 0 < len(items) <= _LONGEST_TO_SHORTEN
        )
        return closed.intersection(chain.from_iterable(parts))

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
