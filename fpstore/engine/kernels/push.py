"""Support update (PSM+ and PSM-): push a signed batch through the nodes that it touches.

This walk reads no stored basket. It adds the batch's counts and signatures, and marks as unsettled
each node that must change shape; `settle` does the changing.

Invariants afterwards:
- Every support, signature and entry's count is exact, and every bound still holds.
- Each node whose TID-list changed is TOUCHED, and listed once in `touched`.
- Each node with a misfiled entry, or a bound at the floor, is UNSETTLED; the nodes above it are
  UNSETTLED_BELOW, and its first item is pending.
- A thread writes only in the subtrees of the items that it took, and in its own lists.
"""

from fpstore.engine.kernels.bits import ONE, ZERO, U, child_signature, count_both, extend_path, weigh
from fpstore.engine.kernels.compiler import hot_kernel, step
from fpstore.engine.kernels.intrinsics import count_down, prefetch
from fpstore.engine.kernels.layout import (
    DEAD,
    NO_BOUND,
    PERFECT,
    ROOT,
    TOUCHED,
    Scratch,
    Table,
    Tree,
)
from fpstore.engine.kernels.reshape import queue_subtree, unsettle
from fpstore.engine.kernels.tables import count_rows, project_rows
from fpstore.engine.kernels.trail import keep_count, keep_sums, on_trial
from fpstore.engine.kernels.types import Int64s, Record

# Rows projected at a time, so that a large batch's bitmaps stay in the processor's cache.
SLICE_WORDS = 64


@step
def _is_misfiled(entry: Record, support: int, min_count: int) -> bool:
    perfect = entry.count == support
    expanded = (entry.count >= min_count) & (entry.count != support)
    return (perfect != (entry.link == PERFECT)) | (expanded != (entry.link >= 0))


@step
def _touch(tree: Tree, index: int, sign: int, gain: int, low: int, high: int) -> bool:
    """Returns whether the trail needs the counts of the node's entries."""
    node, state = tree.nodes[U(index)], tree.state[0]
    keeping = on_trial(tree) and not node.flags & TOUCHED
    if keeping:
        keep_sums(tree.trail, node, index)
    node.support += sign * gain
    node.low += U(sign) * U(low)
    node.high += U(sign) * U(high)
    tree.touched[U(state.touched)] = index
    is_alone = keeping and tree.trail.state[0].only_inserting and node.next == index
    state.touched += (node.flags & TOUCHED == 0) & (not is_alone)
    node.flags |= TOUCHED
    return keeping


@step
def _raise_bound(node: Record, state: Record, gain: int) -> bool:
    """Returns whether a candidate without an entry may now belong to the border."""
    node.bound += gain
    state.highest_bound = max(state.highest_bound, node.bound)
    return node.bound >= state.floor_count


@step
def _push_below(tree: Tree, scratch: Scratch, width: int, sign: int) -> None:
    """Eclat on the projected batch, along the tree. Frame 1 holds the first item and its branches."""
    nodes, entries, state = tree.nodes, tree.entries, tree.state[0]
    frames, branches, paths, projection = scratch.frames, tree.branches, scratch.paths, scratch.projection
    columns, words, min_count = projection.columns, projection.words, state.min_count
    depth = 1
    while depth:
        frame = frames[U(depth)]
        at, end = frame.at, frame.end
        if at == end:
            depth -= 1
            continue
        frame.at = at + 1
        branch = branches[U(at)]
        node = nodes[branch.node]
        prefetch(entries, nodes[branches[U(min(at + 1, end - 1))].node].first)
        low, high = child_signature(
            frame, frame.gain, branch.gain, paths, depth, projection, branch.column, width
        )
        keeping = _touch(tree, branch.node, sign, branch.gain, low, high)
        check_bound = (node.bound != NO_BOUND) & (sign > 0)
        # A loose bound costs later updates a recount, but a trial has none after it.
        if on_trial(tree) and node.bound + branch.gain < state.floor_count:
            node.bound += branch.gain * check_bound
            check_bound = False
        if node.size == 0 and not check_bound:
            continue

        extend_path(paths, depth + 1, words, branch.column, width)
        path, support = (depth + 1) * width, node.support
        top, unsettled = end, False
        for index in range(U(node.first), U(node.first) + U(node.size)):
            entry = entries[index]
            column = columns[entry.item]
            gain = count_both(paths, path, words, column, width) if column else 0
            if keeping:
                keep_count(tree.trail, index, entry.count)
            entry.count += sign * gain
            unsettled |= _is_misfiled(entry, support, min_count)
            child = branches[U(top)]
            child.node, child.item, child.gain, child.column = entry.link, entry.item, gain, column
            top += (gain > 0) & (entry.link >= 0)
            prefetch(nodes, entry.link * (gain > 0))
        if check_bound:
            index, last, most = U(node.first), U(node.first) + U(node.size), 0
            for sibling in range(U(frame.first), U(at)):
                while index < last and entries[index].item < branches[sibling].item:
                    index += ONE
                if index == last or entries[index].item != branches[sibling].item:
                    most = max(most, count_both(paths, path, words, branches[sibling].column, width))
            unsettled |= _raise_bound(node, state, most)
        if unsettled:
            unsettle(tree, branch.node)
        if top > end:
            depth += 1
            frame = frames[U(depth)]
            frame.first, frame.at, frame.end = end, end, top
            frame.low, frame.high, frame.gain = low, high, branch.gain


@step
def _push_item(
    tree: Tree, batch: Table, scratch: Scratch, index: int, first: int, end: int, sign: int
) -> None:
    """Push the batch's rows that hold a frequent item through that item's subtree."""
    node, entries, state = tree.nodes[index], tree.entries, tree.state[0]
    gains, branches, projection = scratch.gains, tree.branches, scratch.projection
    low, high = ZERO, ZERO
    for posting in range(U(first), U(end)):
        low += batch.weights[batch.postings[posting]].low
        high += batch.weights[batch.postings[posting]].high
    keeping = _touch(tree, index, sign, end - first, low, high)

    seen = count_rows(batch, scratch, node.item, first, end)
    hits, unsettled, support, min_count = 0, False, node.support, state.min_count
    # Hits are listed in `draft`, because each slice of rows overwrites the branches.
    for position in range(U(node.first), U(node.first) + U(node.size)):
        entry = entries[position]
        gain = gains[entry.item]
        gains[entry.item] = 0
        if keeping:
            keep_count(tree.trail, position, entry.count)
        entry.count += sign * gain
        unsettled |= _is_misfiled(entry, support, min_count)
        hit = scratch.draft[U(hits)]
        hit.item, hit.link = entry.item, entry.link
        hits += (gain > 0) & (entry.link >= 0)
        prefetch(tree.nodes, entry.link * (gain > 0))
    most = 0
    for position in range(U(seen)):
        most = max(most, gains[scratch.seen[position]])
        gains[scratch.seen[position]] = 0
    if sign > 0:
        unsettled |= _raise_bound(node, state, most)
    if unsettled:
        unsettle(tree, index)
    if hits == 0:
        return

    width = min((end - first + 63) >> 6, SLICE_WORDS, len(projection.words) // (hits + 2))
    projection.columns[node.item] = width
    for position in range(hits):
        projection.columns[scratch.draft[position].item] = (position + 2) * width
    for start in range(first, end, 64 * width):
        stop = min(end, start + 64 * width)
        project_rows(batch, projection, node.item, start, stop, (hits + 2) * width)
        for word in range(U(width)):
            scratch.paths[U(width) + word] = projection.words[U(width) + word]
        frame = scratch.frames[1]
        frame.first, frame.at, frame.end, frame.gain = 0, 0, 0, stop - start
        if stop - start < end - first:
            low, high = weigh(scratch.paths, 1, projection, width, width, ZERO)
        frame.low, frame.high = low, high
        for position in range(hits):
            branch, column = branches[frame.end], (position + 2) * width
            branch.node, branch.item, branch.column = (
                scratch.draft[position].link,
                scratch.draft[position].item,
                column,
            )
            branch.gain = count_both(scratch.paths, width, projection.words, column, width)
            frame.end += branch.gain > 0
        _push_below(tree, scratch, width, sign)
    projection.columns[node.item] = 0
    for position in range(hits):
        projection.columns[scratch.draft[position].item] = 0


@hot_kernel
def push_batch(
    tree: Tree, batch: Table, scratch: Scratch, deleted: int, left: Int64s, with_root: bool
) -> int:
    """The batch's first `deleted` rows are deletions, the rest insertions.

    `left[0]` counts the items that no thread has taken. Returns how many nodes this one touched.
    """
    root = tree.nodes[ROOT]
    for row in range(batch.state[0].rows if with_root else 0):
        _touch(tree, ROOT, -1 if row < deleted else 1, 1, batch.weights[row].low, batch.weights[row].high)
    while True:
        position = count_down(left)
        if position < 0:
            break
        code = batch.present[position]
        entry, first = tree.entries[root.first + code], batch.lists[code].start
        end = first + batch.lists[code].size
        if on_trial(tree):
            keep_count(tree.trail, root.first + code, entry.count)
        while first < end:
            stop, sign = end, 1
            if batch.postings[first] < deleted:
                stop, sign = first, -1
                while stop < end and batch.postings[stop] < deleted:
                    stop += 1
            entry.count += sign * (stop - first)
            if entry.link >= 0:
                _push_item(tree, batch, scratch, entry.link, first, stop, sign)
            first = stop
        if (entry.link >= 0) != (entry.count >= tree.state[0].min_count):
            queue_subtree(tree, code)
    return max(tree.state[0].touched, tree.trail.state[0].sums)


@hot_kernel
def mark_crossings(tree: Tree, old_min_count: int) -> None:
    """PSM-delta: unsettle the nodes with an entry or a bound that the threshold moved past."""
    state, entries = tree.state[0], tree.entries
    lowest, span = min(old_min_count, state.min_count), U(abs(old_min_count - state.min_count))
    for index in range(U(state.entries)):
        if U(entries[index].count - lowest) < span:
            if entries[index].owner == ROOT:
                queue_subtree(tree, entries[index].item)
            else:
                unsettle(tree, entries[index].owner)
    if state.highest_bound >= state.floor_count:
        state.highest_bound = NO_BOUND
        for index in range(ONE, U(state.nodes)):
            node = tree.nodes[index]
            if node.bound > state.highest_bound and not node.flags & DEAD:
                if node.bound >= state.floor_count:
                    unsettle(tree, index)
                else:
                    state.highest_bound = node.bound
