"""The TID-tree of the thesis's section 5.2: a prefix tree over the classes' sorted TID-lists.

A class hangs on the node that ends its TID-list, so the node's depth is its support. Taking a TID out
of the tree therefore updates supports (Algorithm 1, lines 2 to 6) and brings together the classes that
must merge (lines 11 to 20), with no comparison of pairs.
"""

from collections import defaultdict
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from math import inf

from fpstore.reference.borders import Borders


@dataclass(slots=True, eq=False, repr=False)
class TidNode:
    tid: int
    parent: "TidNode | None"
    children: dict[int, "TidNode"] = field(default_factory=dict)
    borders: Borders | None = None


class TidTree:
    def __init__(self) -> None:
        self.root = TidNode(tid=-1, parent=None)
        # Sets stand in for the linked lists, because fusing and pruning unlink single nodes.
        self.header: defaultdict[int, set[TidNode]] = defaultdict(set)

    def add(self, tids: Iterable[int], borders: Borders) -> None:
        node = self.root
        for tid in sorted(tids):
            if tid not in node.children:
                node.children[tid] = TidNode(tid, node)
                self.header[tid].add(node.children[tid])
            node = node.children[tid]
        node.borders = borders

    def remove_transaction(self, tid: int) -> None:
        for node in self.header.pop(tid, ()):
            assert node.parent is not None
            del node.parent.children[tid]
            self._fuse(node, node.parent)

    def remove_classes_below(self, min_count: int) -> None:
        """Algorithm 1, lines 8 to 10. Only the tree's top levels can hold an infrequent class."""
        # Children go first, so that a branch that leads to no class any more goes altogether.
        for node, _ in reversed(list(self._walk(max_depth=min_count - 1))):
            node.borders = None
            if not node.children and node.parent is not None:
                del node.parent.children[node.tid]
                self.header[node.tid].remove(node)

    def classes(self) -> Iterator[tuple[Borders, int]]:
        """Each class with its support."""
        return ((node.borders, depth) for node, depth in self._walk() if node.borders is not None)

    def _fuse(self, removed: TidNode, parent: TidNode) -> None:
        """Hand a removed node's class and children to its parent."""
        pending = [(removed, parent)]
        while pending:
            source, target = pending.pop()
            if source.borders is not None:
                target.borders = target.borders.merged(source.borders) if target.borders else source.borders
            for tid, child in source.children.items():
                if tid in target.children:
                    # Repair: relinking alone leaves siblings with one TID, and equal TID-lists
                    # below them would never meet.
                    self.header[tid].remove(child)
                    pending.append((child, target.children[tid]))
                else:
                    child.parent = target
                    target.children[tid] = child

    def _walk(self, max_depth: float = inf) -> Iterator[tuple[TidNode, int]]:
        """Nodes with their depths, parents first. Not recursive: a path is as long as a TID-list."""
        pending = [(self.root, 0)]
        while pending:
            node, depth = pending.pop()
            yield node, depth
            if depth < max_depth:
                pending.extend((child, depth + 1) for child in node.children.values())
