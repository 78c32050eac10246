"""The HyperTree of the IM paper's section 4: every FP-tree that FP-growth made, kept under its parent."""

from collections import defaultdict
from collections.abc import Iterator

from fpstore.model.patterns import Item, Items, ItemsetChanges, PatternChange, ordered
from fpstore.reference.fp_tree import Base, FPTree


class HyperTree:
    """An FP-tree with its seed and base, and one child for each item up to its tail.

    Constructing one is FP-growth without the shortcut for single paths. A child is kept even if its
    tree is empty: an increment may fill it.
    """

    def __init__(self, seed: Items, base: Base, min_count: int) -> None:
        self.seed = seed
        self.base = base
        self.is_loser = False
        self.fp_tree = FPTree(base, min_count)
        self.children = {item: self._grow(item, min_count) for item in self.fp_tree.ranks}

    def mine_increment(self, increment: Base, min_count: int, changes: ItemsetChanges) -> None:
        """Procedures FptreeIncMining and IncrementalMining, which includes Algorithm 1."""
        old_supports = {item: self.fp_tree.supports[item] for item in self.children}
        # Repair: Algorithm 1 moves the tail without having counted the increment.
        self.fp_tree.count(increment)
        joining = self.fp_tree.move_tail(min_count)
        if joining:
            self.fp_tree.tune(self.base, joining)
        self._identify_wlr(old_supports, min_count, changes)
        self.fp_tree.construct_delta(increment)
        projections = self._distribute(increment)
        self.base.extend(increment)

        for item, child in self.children.items():
            child.mine_increment(projections.get(item, []), min_count, changes)
        # Repair: Extending-Growth comes last. New children then hold the increment already, and a
        # visit would count it again and report their patterns twice.
        for item in joining:
            self.children[item] = self._grow(item, min_count)
            changes.winners.extend(self._grown_patterns(item, increment))

    def frequent_patterns(self) -> Iterator[tuple[Items, int]]:
        for item, child in self.children.items():
            if not child.is_loser:
                yield child.seed, self.fp_tree.supports[item]
                yield from child.frequent_patterns()

    def _identify_wlr(self, old_supports: dict[Item, int], min_count: int, changes: ItemsetChanges) -> None:
        """Procedure IdentifyWLR: sort the patterns that were in the tree into winners, losers, retainers."""
        for item, child in self.children.items():
            change = PatternChange(child.seed, old_supports[item], self.fp_tree.supports[item])
            if change.new_support >= min_count:
                (changes.winners if child.is_loser else changes.retainers).append(change)
            elif not child.is_loser:
                changes.losers.append(change)
            child.is_loser = change.new_support < min_count

    def _distribute(self, increment: Base) -> dict[Item, Base]:
        """Procedure Distribute: each item's increment is what precedes it in each transaction."""
        projections: defaultdict[Item, Base] = defaultdict(list)
        for items, count in increment:
            path = self.fp_tree.path(items)
            for position in range(1, len(path)):
                projections[path[position]].append((path[:position], count))
        return projections

    def _grow(self, item: Item, min_count: int) -> "HyperTree":
        return HyperTree(ordered((*self.seed, item)), self.fp_tree.conditional_base(item), min_count)

    def _grown_patterns(self, item: Item, increment: Base) -> Iterator[PatternChange]:
        """The patterns of a new child. Their old supports, which IM never saw, follow by subtraction."""
        child, support = self.children[item], self.fp_tree.supports[item]
        holding = [(items, count) for items, count in increment if item in items]
        yield PatternChange(child.seed, support - sum(count for _, count in holding), support)
        for next_item in child.children:
            yield from child._grown_patterns(next_item, holding)
