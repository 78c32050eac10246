"""The lean tree, which leaves out the itemsets that are no generators.

P + y is a generator just if each subset with one item less is a generator with a higher support.

Invariants of a settled lean tree:
- Every frequent generator of at most `max_size` items is a node. A deletion can leave a node that is no
  generator, which does no harm; none is ever grown.
- A candidate y of P that has no entry has a support of at most P's bound, or has P's own support and P
  is flagged OMITS_PERFECT, or is no generator for another reason and P is flagged OMITS_OTHERS.
- Only an insertion makes a generator: of P + y, one that holds all of it but one item. So the first flag
  matters only if a new basket holds P, and the second only if one lacks at most one item of P.
- Subtrees are settled by ascending code, depth first, so that an itemset comes after all its subsets.
"""

from fpstore.engine.kernels.bits import U
from fpstore.engine.kernels.compiler import hot_kernel, step
from fpstore.engine.kernels.layout import (
    NO_BOUND,
    OMITS_OTHERS,
    OMITS_PERFECT,
    ROOT,
    VACANT,
    Entries,
    Scratch,
    Table,
    Tree,
)
from fpstore.engine.kernels.lookup import node_without, spell_node
from fpstore.engine.kernels.reshape import unsettle
from fpstore.engine.kernels.types import Record


@step
def is_childless(state: Record, node: Record, depth: int) -> bool:
    """Whether it is known without counting that a node needs no entries."""
    return depth == state.max_size or (state.lean != 0 and node.support <= state.floor_count)


@step
def leave_childless(state: Record, node: Record, depth: int) -> None:
    node.flags &= ~(OMITS_PERFECT | OMITS_OTHERS)
    node.bound = NO_BOUND
    if depth != state.max_size:
        node.flags |= OMITS_PERFECT
        node.bound = node.support - 1


@step
def _keep_rarer(tree: Tree, subset: int, draft: Entries, scratch: Scratch, frequent: int) -> int:
    """Keep in `seen` the drafted P + y that are rarer than a node `subset` + y. Returns how many."""
    entries, seen, kept = tree.entries, scratch.seen, U(0)
    at = U(tree.nodes[U(max(subset, 0))].first)
    end = at + U(tree.nodes[U(subset)].size if subset >= 0 else 0)
    for position in range(U(frequent)):
        entry = draft[seen[position]]
        if subset == ROOT:
            at = U(tree.nodes[ROOT].first) + U(entry.item)
        while at + U(8) < end and entries[at + U(8)].item <= entry.item:
            at += U(8)
        while at < end and entries[at].item < entry.item:
            at += U(1)
        if at < end and entries[at].item == entry.item and entries[at].count > entry.count:
            seen[kept] = seen[position]
            kept += U(1)
        else:
            entry.count = VACANT
    return int(kept)


@step
def prune_draft(tree: Tree, scratch: Scratch, index: int, size: int) -> None:
    """Vacate a node's drafted entries that are frequent and no generators."""
    node, draft, codes = tree.nodes[U(index)], scratch.draft, scratch.codes
    support, min_count, frequent, perfects = node.support, tree.state[0].min_count, 0, False
    for position in range(U(size)):
        count = draft[position].count
        draft[position].count = VACANT if count == support else count
        perfects |= count == support
        scratch.seen[U(frequent)] = position
        frequent += (count >= min_count) & (count != support)
    node.flags |= OMITS_PERFECT * perfects
    left, depth = frequent, spell_node(tree.nodes, index, codes, 0) if frequent else 0
    for omitted in range(depth):
        left = _keep_rarer(tree, node_without(tree, codes, depth, omitted), draft, scratch, left)
        if left == 0:
            break
    node.flags |= OMITS_OTHERS * (left < frequent)


@hot_kernel
def mark_omissions(tree: Tree, batch: Table, scratch: Scratch, deleted: int) -> None:
    """PSM+ in a lean tree: have each node counted again below which an insertion may make a generator.

    On the stack, `gain` has a bit for each new row that holds the node, `column` for each that lacks at
    most one of its items, and `item` is its depth. Rows that share a bit only mark more nodes.
    """
    state, rows_with, stack = tree.state[0], scratch.projection.columns, tree.branches
    for row in range(deleted, batch.state[0].rows):
        for cell in range(batch.starts[row], batch.starts[row + 1]):
            rows_with[batch.cells[cell]] |= 1 << (row - deleted) % 63
    stack[0].node, stack[0].item, stack[0].gain, stack[0].column, top = ROOT, 0, -1, -1, 1
    while top:
        top -= 1
        index, depth, holding, near = stack[top].node, stack[top].item, stack[top].gain, stack[top].column
        node = tree.nodes[index]
        if node.flags & OMITS_OTHERS or (holding and node.flags & OMITS_PERFECT):
            node.bound = max(node.bound, state.floor_count)
            unsettle(tree, index)
        for position in range(U(node.first), U(node.first) + U(node.size * (depth + 1 != state.max_size))):
            entry, child = tree.entries[position], stack[U(top)]
            child.node, child.item = entry.link, depth + 1
            child.gain, child.column = holding & rows_with[entry.item], near & rows_with[entry.item] | holding
            top += (entry.link >= 0) & (child.column != 0)
    for position in range(batch.state[0].present):
        rows_with[batch.present[position]] = 0
