"""Which of a space's itemsets the shortlist tests, and which of those that pass say nothing new."""

from collections.abc import Iterable, Mapping, Sequence
from itertools import combinations

from fpstore.model.patterns import EquivalenceClass
from fpstore.services.findings.associations import Ids

# A finding is left out if this share of its baskets hold a larger finding.
_EXPLAINED = 0.9


class Hierarchy:
    """By item id."""

    def __init__(self, groups: Mapping[str, Iterable[str]], ids: Mapping[str, int]) -> None:
        self._groups: dict[int, set[int]] = {}
        self.members: dict[int, list[int]] = {}
        for name in groups.keys() & ids.keys():
            self._groups[ids[name]] = {ids[group] for group in groups[name] if group in ids}
            for group in self._groups[ids[name]]:
                self.members.setdefault(group, []).append(ids[name])

    def narrowest(self, itemset: Sequence[int]) -> Sequence[int]:
        """Without the groups that contain another of its items."""
        if not self._groups:
            return itemset
        implied = {group for item in itemset for group in self._groups.get(item, ())}
        return [item for item in itemset if item not in implied]

    def relates(self, itemset: Ids) -> bool:
        return len(self.narrowest(itemset)) < len(itemset)


def candidates(
    classes: Iterable[EquivalenceClass], ids: Mapping[str, int], hierarchy: Hierarchy, largest: int
) -> dict[Ids, int]:
    """Each class's generators and closed pattern, and the pairs of an item and one that it never lacks.

    With each is its class's number. `ids` has the items that may take part, rarest first. A closed pattern
    with more than `largest` items is cut to its rarest.
    """
    rank = {item: place for place, item in enumerate(ids.values())}
    found: dict[Ids, int] = {}
    for number, each in enumerate(classes):
        closed = hierarchy.narrowest([ids[item] for item in each.items if item in ids])
        generators = [[ids[item] for item in generator] for generator in each.generators]
        pairs = [[own[0], item] for own in generators[:largest] if len(own) == 1 for item in closed]
        for itemset in (*generators, *pairs, sorted(closed, key=rank.__getitem__)[:largest]):
            items = tuple(sorted(set(itemset)))
            if 2 <= len(items) <= largest and not hierarchy.relates(items):
                found.setdefault(items, number)
    return found


def telling(supports: Mapping[Ids, float], class_of: Mapping[Ids, int]) -> set[Ids]:
    """One finding for each set of baskets, the largest; and none that is mostly a larger one's part."""
    largest = {(class_of[items], supports[items]): items for items in sorted(supports, key=len)}
    parts = {
        part
        for items in largest.values()
        for size in range(2, len(items))
        for part in combinations(items, size)
        if part in supports and supports[items] >= _EXPLAINED * supports[part]
    }
    return set(largest.values()) - parts
