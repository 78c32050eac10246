"""Reading the settled tree: finding itemsets in it, and spelling its nodes.

Invariants: a spelled itemset's codes ascend, so its path from the root starts at the last. Every subset of
a generator is a generator, and so a node.
"""

from fpstore.engine.kernels.bits import U
from fpstore.engine.kernels.compiler import kernel, step
from fpstore.engine.kernels.layout import GENERATOR, INFREQUENT, ROOT, Keys, Nodes, Registry, Tree
from fpstore.engine.kernels.types import Int32s, Int64s, UInt32s


@step
def link_to(tree: Tree, index: int, code: int) -> int:
    """The link of a node's entry for a code; INFREQUENT if it has none."""
    node, entries = tree.nodes[U(index)], tree.entries
    low, size = U(node.first), U(node.size)
    if index == ROOT:
        return int(entries[low + U(code)].link)
    if size == 0:
        return INFREQUENT
    while size > 1:
        half = size >> U(1)
        low += half * U(entries[low + half].item <= code)
        size -= half
    return int(entries[low].link) if entries[low].item == code else INFREQUENT


@step
def spell_node(nodes: Nodes, index: int, codes: UInt32s, start: int) -> int:
    """Write a node's codes, ascending, at `start`; return where they end."""
    while index != ROOT:
        codes[U(start)] = nodes[U(index)].item
        index = int(nodes[U(index)].parent)
        start += 1
    return start


@step
def node_without(tree: Tree, codes: UInt32s, size: int, omitted: int) -> int:
    """The node of a spelled itemset less the code at one place; negative if there is none."""
    index = ROOT
    for position in range(size - 1, -1, -1):
        if position != omitted and index >= 0:
            index = link_to(tree, index, codes[U(position)])
    return index


@step
def is_minimal(tree: Tree, index: int, codes: UInt32s, spared: int) -> bool:
    """Whether a node is rarer than each subset that lacks one item, other than its first `spared`."""
    size = spell_node(tree.nodes, index, codes, 0)
    for omitted in range(size - spared):
        subset = node_without(tree, codes, size, omitted)
        if subset < 0 or tree.nodes[U(subset)].support == tree.nodes[U(index)].support:
            return False
    return True


@kernel
def count_minimal(tree: Tree, sample: Int64s, codes: UInt32s) -> int:
    """How many of these nodes may be generators, as far as their own first item's subtree can tell."""
    count = 0
    for position in range(len(sample)):
        count += is_minimal(tree, sample[position], codes, 1)
    return count


@kernel
def list_generators(tree: Tree, registry: Registry, groups: Int32s, out: UInt32s) -> None:
    """The generator nodes of these classes, class by class."""
    count = 0
    for position in range(len(groups)):
        index = head = int(registry.patterns[groups[position]].head)
        while True:
            if tree.nodes[index].flags & GENERATOR:
                out[count] = index
                count += 1
            index = int(tree.nodes[index].next)
            if index == head:
                break


@kernel
def spell_nodes(nodes: Nodes, items: Keys, indexes: UInt32s, offsets: Int64s, out: Int32s) -> None:
    """Fill `offsets`, and `out` with the nodes' item ids if it has room for them."""
    end = offsets[0] = 0
    for position in range(len(indexes)):
        index = indexes[position]
        while index != ROOT:
            if end < len(out):
                out[end] = items[nodes[index].item].id
            index = nodes[index].parent
            end += 1
        offsets[position + 1] = end
