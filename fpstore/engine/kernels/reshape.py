"""Changing the tree's shape: growing nodes, cutting subtrees and rewriting one node's entries.

Invariants:
- A node's entries are contiguous, and one that no node owns is VACANT.
- A new node is BORN and LOOSE until it has its class. A cut one is DEAD, keeps its parent and its ring, and
  is reused only after the classes are described.
- The caller has checked `has_room`. Whatever is overwritten goes on the trail first.
"""

from fpstore.engine.kernels.bits import U
from fpstore.engine.kernels.compiler import kernel, step
from fpstore.engine.kernels.layout import (
    BORN,
    DEAD,
    INFREQUENT,
    LOOSE,
    NO_BOUND,
    PERFECT,
    ROOT,
    SAVED,
    UNCOUNTED,
    UNSETTLED,
    UNSETTLED_BELOW,
    VACANT,
    Entries,
    Nodes,
    Tree,
)
from fpstore.engine.kernels.trail import keep_node


@step
def queue_subtree(tree: Tree, code: int) -> None:
    if not tree.is_pending[code]:
        tree.is_pending[code] = True
        tree.pending[tree.state[0].pending] = code
        tree.state[0].pending += 1


@step
def unsettle(tree: Tree, index: int) -> None:
    node = tree.nodes[index]
    node.flags |= UNSETTLED
    while node.parent != ROOT:
        node = tree.nodes[node.parent]
        if node.flags & UNSETTLED_BELOW:
            return
        node.flags |= UNSETTLED_BELOW
    queue_subtree(tree, node.item)


@step
def has_room(tree: Tree, entries: int) -> bool:
    """Whether a node can take this many entries, each of them a new node."""
    state = tree.state[0]
    return state.entries + entries <= len(tree.entries) and state.nodes + entries <= len(tree.nodes)


@step
def loosen(tree: Tree, index: int) -> None:
    if not tree.nodes[U(index)].flags & LOOSE:
        keep_node(tree, index)
        tree.nodes[U(index)].flags |= LOOSE
        tree.loose[tree.state[0].loose] = index
        tree.state[0].loose += 1


@step
def grow_node(tree: Tree, parent: int, item: int, support: int) -> int:
    state = tree.state[0]
    if state.free:
        state.free -= 1
        index = int(tree.free[state.free])
    else:
        index = state.nodes
        state.nodes += 1
    keep_node(tree, index)
    node = tree.nodes[U(index)]
    node.parent, node.item, node.support, node.bound = parent, item, support, NO_BOUND
    node.first, node.size, node.perfects, node.group = 0, 0, 0, -1
    node.flags = BORN | UNCOUNTED | UNSETTLED | node.flags & SAVED
    loosen(tree, index)
    return index


@step
def _vacate(entries: Entries, first: int, end: int) -> None:
    for index in range(U(first), U(end)):
        entries[index].count, entries[index].link = VACANT, INFREQUENT


@step
def _list_subtree(tree: Tree, index: int) -> int:
    """Write a subtree's nodes after the last cut node; return where they end."""
    at = tree.state[0].cut
    tree.cut[at], end = index, at + 1
    while at < end:
        node = tree.nodes[tree.cut[at]]
        at += 1
        for position in range(node.first, node.first + node.size):
            if tree.entries[position].link >= 0:
                tree.cut[end] = tree.entries[position].link
                end += 1
    return end


@step
def cut_subtree(tree: Tree, index: int) -> None:
    end = _list_subtree(tree, index)
    for position in range(tree.state[0].cut, end):
        keep_node(tree, tree.cut[position])
        node = tree.nodes[tree.cut[position]]
        _vacate(tree.entries, node.first, node.first + node.size)
        node.flags |= DEAD
        node.size = 0
    tree.state[0].cut = end


@step
def rewrite_entries(tree: Tree, index: int, draft: Entries, size: int) -> None:
    """Give a node its drafted entries, filing each as perfect, expanded or infrequent."""
    state, node, entries = tree.state[0], tree.nodes[U(index)], tree.entries
    kept = 0
    for position in range(U(size)):
        kept += draft[position].count >= state.keep_count
    _vacate(entries, node.first, node.first + node.size)
    if kept > node.size:
        node.first = state.entries
        state.entries += kept
    node.size, node.perfects = kept, 0

    out, candidates_changed, closure_changed = U(node.first), False, False
    for position in range(U(size)):
        item, count, link = draft[position].item, draft[position].count, draft[position].link
        perfect = count == node.support
        expanded = count >= state.min_count and not perfect
        closure_changed |= perfect != (link == PERFECT)
        if expanded != (link >= 0):
            candidates_changed = True
            if expanded:
                link = grow_node(tree, index, item, count)
            else:
                cut_subtree(tree, link)
                link = INFREQUENT
        elif expanded and candidates_changed:
            tree.nodes[link].flags |= UNSETTLED
        if perfect:
            node.perfects += 1
            link = PERFECT
        elif link == PERFECT:
            link = INFREQUENT
        if count >= state.keep_count:
            entry = entries[out]
            entry.item, entry.count, entry.link, entry.owner = item, count, link, index
            out += U(1)
        else:
            node.bound = max(node.bound, count)
    state.highest_bound = max(state.highest_bound, node.bound)

    # A perfect item belongs to the closed pattern of every node below.
    if closure_changed and not node.flags & BORN:
        for position in range(state.cut, _list_subtree(tree, index)):
            loosen(tree, tree.cut[position])
    node.flags &= ~(UNSETTLED | UNCOUNTED)


@kernel
def graft(tree: Tree, nodes: Nodes, entries: Entries) -> None:
    """Append the subtrees of a newly grown tree, whose root has no entry that ours lacks."""
    state, roots = tree.state[0], nodes[ROOT].size
    node_shift, entry_shift = state.nodes - 1, state.entries - roots
    for index in range(roots):
        if entries[index].link >= 0:
            tree.entries[tree.nodes[ROOT].first + index].link = entries[index].link + node_shift
    for index in range(roots, len(entries)):
        entry, copy = entries[U(index)], tree.entries[U(index + entry_shift)]
        copy.item, copy.count, copy.owner = entry.item, entry.count, entry.owner + node_shift
        copy.link = entry.link + node_shift * (entry.link >= 0)
    for index in range(1, len(nodes)):
        tree.nodes[U(index + node_shift)] = nodes[U(index)]
        node = tree.nodes[U(index + node_shift)]
        node.first += entry_shift * (node.size > 0)
        node.parent += node_shift * (node.parent != ROOT)
        state.highest_bound = max(state.highest_bound, node.bound)
        tree.loose[U(state.loose + index - 1)] = index + node_shift
    state.loose += len(nodes) - 1
    state.nodes += len(nodes) - 1
    state.entries += len(entries) - roots
