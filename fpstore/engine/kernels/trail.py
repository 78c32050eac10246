"""A trial's trail: what each step overwrote, and putting it back.

Invariants:
- Outside a trial the trail covers no node, and nothing is kept. A lean tree is never on trial.
- A node's sums and counts are kept once, when it is first TOUCHED; its shape once, when it is first SAVED.
- Shapes are kept after the push, so they go back first, and the counts then go back over them.
"""

from fpstore.engine.kernels.bits import U
from fpstore.engine.kernels.compiler import hot_kernel, step
from fpstore.engine.kernels.layout import DEAD, LASTING, ROOT, SAVED, Entries, Nodes, Registry, Trail, Tree
from fpstore.engine.kernels.types import Record


@step
def on_trial(tree: Tree) -> bool:
    return tree.trail.state[0].covered > 0


@step
def keep_sums(trail: Trail, node: Record, index: int) -> None:
    kept = trail.sums[U(trail.state[0].sums)]
    kept.low, kept.high, kept.support, kept.bound = node.low, node.high, node.support, node.bound
    kept.node = index
    trail.state[0].sums += 1


@step
def keep_count(trail: Trail, position: int, count: int) -> None:
    kept = trail.counts[U(trail.state[0].counts)]
    kept.position, kept.count = position, count
    trail.state[0].counts += 1


@step
def keep_entry(tree: Tree, position: int) -> None:
    trail, state = tree.trail, tree.trail.state[0]
    if state.covered:
        trail.entries[U(state.entries)] = tree.entries[U(position)]
        trail.positions[U(state.entries)] = position
        state.entries += 1


@step
def keep_node(tree: Tree, index: int) -> None:
    """Before a node's shape or class first changes. The root's entries are kept one by one."""
    trail, state, node = tree.trail, tree.trail.state[0], tree.nodes[U(index)]
    if index < state.covered and not node.flags & SAVED:
        trail.nodes[U(state.nodes)] = node
        trail.indexes[U(state.nodes)] = index
        state.nodes += 1
        node.flags |= SAVED
        for position in range(node.first, node.first + node.size * (index != ROOT)):
            keep_entry(tree, position)


@hot_kernel
def restore_shape(tree: Tree) -> None:
    """To the tree as the push left it. The tree's state must be the old one already."""
    trail, free = tree.trail, tree.state[0].free
    for position in range(trail.state[0].entries):
        tree.entries[trail.positions[position]] = trail.entries[position]
    for position in range(trail.state[0].nodes):
        index = trail.indexes[position]
        tree.nodes[index] = trail.nodes[position]
        tree.nodes[index].flags &= LASTING
        if tree.nodes[index].flags & DEAD:
            free -= 1
            tree.free[free] = index


@hot_kernel
def restore_counts(nodes: Nodes, entries: Entries, trail: Trail) -> None:
    for position in range(U(trail.state[0].sums)):
        kept = trail.sums[position]
        node = nodes[kept.node]
        node.low, node.high, node.support, node.bound = kept.low, kept.high, kept.support, kept.bound
        node.flags &= LASTING
    for position in range(U(trail.state[0].counts)):
        entries[trail.counts[position].position].count = trail.counts[position].count


@hot_kernel
def restore_classes(registry: Registry, listed: int, generators: int) -> None:
    """A trial recounts only the classes that it dissolves."""
    state, tallies = registry.state[0], registry.tallies
    for position in range(state.removed):
        tallies[registry.removed[position]].support = tallies[registry.removed[position]].previous
    for position in range(state.recounted):
        tallies[registry.recounted[position]].support = tallies[registry.recounted[position]].previous
    for position in range(state.added):
        tallies[registry.added[position]].support = 0
        registry.free[state.free + position] = registry.added[position]
    state.free += state.added
    state.listed, state.generators = listed, generators
    state.added = state.removed = state.recounted = state.reshaped = 0
