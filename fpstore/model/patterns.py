"""Itemsets, classes and their changes, as users receive them."""

from collections.abc import Iterable
from dataclasses import dataclass
from typing import Any

# Text in a store; any hashable value in a PatternSpace.
Item = Any
Items = tuple[Item, ...]


def ordered(items: Iterable[Item]) -> Items:
    """Items in their natural order (text by code point); mixed types sort by type, then by `repr`."""
    items = tuple(items)
    try:
        return tuple(sorted(items))
    except TypeError:
        return tuple(sorted(items, key=lambda item: (type(item).__name__, repr(item))))


@dataclass(frozen=True, slots=True)
class Itemset:
    items: Items
    support: int


@dataclass(frozen=True, slots=True)
class EquivalenceClass:
    """All itemsets with one TID-list: `items` is the largest, `generators` are the minimal ones."""

    items: Items
    generators: tuple[Items, ...]
    support: int


@dataclass(frozen=True, slots=True)
class PatternChange:
    """An itemset with its true counts before and after a change, also below the threshold."""

    items: Items
    old_support: int
    new_support: int


@dataclass(frozen=True, slots=True)
class ItemsetChanges:
    """IM's differential set over all non-empty frequent itemsets."""

    winners: list[PatternChange]
    losers: list[PatternChange]
    retainers: list[PatternChange]
