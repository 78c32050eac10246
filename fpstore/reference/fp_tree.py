"""The FP-tree of the IM paper's section 3, which is extended and never rebuilt.

Items only ever join at the tail of the header table and losers keep their place (Lemma 1), so an
extension leaves every existing path as it is.
"""

from collections.abc import Iterable
from dataclasses import dataclass, field

from fpstore.model.patterns import Item, Items

# Transactions with their multiplicities: the database, an increment or a conditional pattern base.
Base = list[tuple[Items, int]]


@dataclass(slots=True, eq=False, repr=False)
class FPNode:
    item: Item
    parent: "FPNode | None"
    count: int = 0
    children: dict[Item, "FPNode"] = field(default_factory=dict)


class FPTree:
    def __init__(self, base: Base, min_count: int) -> None:
        self.root = FPNode(item=None, parent=None)
        # The header table. `supports` has every item; the other two stop at the tail.
        self.supports: dict[Item, int] = {}
        self.ranks: dict[Item, int] = {}
        self.node_links: dict[Item, list[FPNode]] = {}
        self.count(base)
        self.move_tail(min_count)
        self.construct_delta(base)

    def count(self, transactions: Base) -> None:
        supports = self.supports
        for items, count in transactions:
            for item in items:
                supports[item] = supports.get(item, 0) + count

    def move_tail(self, min_count: int) -> list[Item]:
        """Tuning, steps 1 and 2. Returns the items between the old tail and the new one."""
        joining = [
            item for item, support in self.supports.items() if support >= min_count and item not in self.ranks
        ]
        joining.sort(key=self.supports.__getitem__, reverse=True)
        for item in joining:
            self.ranks[item] = len(self.ranks)
            self.node_links[item] = []
        return joining

    def tune(self, original: Base, joining: Iterable[Item]) -> None:
        """Tuning, step 3: hang the joining items below their old transactions' paths, in one scan."""
        # Repair: the printed test on supports skips the items that the increment lifted past the old
        # threshold. Every item between the two tails belongs in the tree.
        new_items = set(joining)
        for items, count in original:
            if not new_items.isdisjoint(items):
                node = self.root
                for item in self.path(items):
                    node = self._count_child(node, item, count if item in new_items else 0)

    def construct_delta(self, increment: Base) -> None:
        for items, count in increment:
            node = self.root
            for item in self.path(items):
                node = self._count_child(node, item, count)

    def path(self, items: Items) -> Items:
        """A transaction's items up to and including the tail, in the header table's order."""
        return tuple(sorted(filter(self.ranks.__contains__, items), key=self.ranks.__getitem__))

    def conditional_base(self, item: Item) -> Base:
        base = []
        for node in self.node_links[item]:
            prefix = []
            above = node.parent
            while above is not None and above is not self.root:
                prefix.append(above.item)
                above = above.parent
            if prefix:
                base.append((tuple(prefix), node.count))
        return base

    def _count_child(self, node: FPNode, item: Item, count: int) -> FPNode:
        child = node.children.get(item)
        if child is None:
            child = node.children[item] = FPNode(item, node)
            self.node_links[item].append(child)
        child.count += count
        return child
