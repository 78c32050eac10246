"""New class discovery (PSM's enumNewEC): bring each unsettled node into line with the threshold.

The first build is this walk from an empty tree. It is the only one that counts in stored baskets.

Invariants:
- It can stop before any node for want of room or data, and the flags say where to go on.
- A node is settled after its parent and its earlier siblings, whose items are its candidates.
- Counts of existing entries are exact already, so only a BORN candidate is counted, unless the node is new
  or its bound has reached the floor.
- When it is DONE, the tree is as layout.py says.
"""

from fpstore.engine.kernels.bits import (
    ZERO,
    U,
    child_signature,
    count_both,
    drain_marks,
    extend_path,
    set_bit,
    start_path,
    weigh,
)
from fpstore.engine.kernels.compiler import hot_kernel, step
from fpstore.engine.kernels.layout import (
    BORN,
    DONE,
    INFREQUENT,
    MAX_DEPTH,
    NEEDS_BITMAP_ROOM,
    NEEDS_DATA,
    NEEDS_TREE_ROOM,
    NO_BOUND,
    OMITS_OTHERS,
    OMITS_PERFECT,
    ROOT,
    UNCOUNTED,
    UNSETTLED,
    UNSETTLED_BELOW,
    VACANT,
    WANTS_BITMAP,
    WANTS_ROWS,
    Bitmaps,
    Scratch,
    Table,
    Tree,
)
from fpstore.engine.kernels.pruning import is_childless, leave_childless, prune_draft
from fpstore.engine.kernels.reshape import cut_subtree, grow_node, has_room, rewrite_entries
from fpstore.engine.kernels.tables import count_rows, project_rows
from fpstore.engine.kernels.trail import keep_entry, keep_node
from fpstore.engine.kernels.types import Record

_TO_COUNT = -2
# An item in a third of the baskets gains too little from a projection, and one in under a 128th is
# not worth a bitmap over all baskets. Between them, whole bitmaps serve until they have cost as
# much as projecting would.
DENSE, _SPARSE = 3, 128
_WORDS_FOR_A_ROW = 12


@step
def _lacks_bitmap(bitmaps: Bitmaps, scratch: Scratch, code: int) -> bool:
    if bitmaps.columns[code]:
        return False
    scratch.wanted[code] |= WANTS_BITMAP
    return True


@step
def _must_recount(tree: Tree, node: Record) -> bool:
    return node.flags & UNCOUNTED != 0 or node.bound >= tree.state[0].floor_count


@step
def _sign_first_level(table: Table, node: Record) -> None:
    if node.flags & UNCOUNTED:
        rows, low, high = table.lists[node.item], ZERO, ZERO
        for posting in range(U(rows.start), U(rows.start + rows.size)):
            row = table.postings[posting]
            if table.slots[row] >= 0:
                low, high = low + table.weights[row].low, high + table.weights[row].high
        node.low, node.high = low, high


@step
def _count_first_level(
    tree: Tree, table: Table, bitmaps: Bitmaps, scratch: Scratch, node: Record, width: int
) -> int:
    """Count a first item with each lower code, into `gains`. Returns how many are in `seen`, or -1."""
    code, rows = node.item, table.lists[node.item]
    if node.support * DENSE >= tree.nodes[ROOT].support and code * width <= 4 * node.support:
        lacking = False
        for other in range(code + 1):
            lacking |= _lacks_bitmap(bitmaps, scratch, other)
        if lacking:
            return -1
        words, column = bitmaps.words, bitmaps.columns[code]
        for other in range(code):
            scratch.gains[other] = count_both(words, column, words, bitmaps.columns[other], width)
            scratch.seen[other] = other
        start_path(scratch.paths, width)
        node.low, node.high = weigh(scratch.paths, 0, bitmaps, column, width, ZERO)
        return int(code)
    if rows.size < node.support:
        scratch.wanted[code] |= WANTS_ROWS
        return -1
    _sign_first_level(table, node)
    return count_rows(table, scratch, code, rows.start, rows.start + rows.size)


@step
def _draft_first_level(
    tree: Tree, table: Table, bitmaps: Bitmaps, scratch: Scratch, node: Record, width: int
) -> int:
    """Every lower code is a candidate here, frequent or not, so no first item depends on another."""
    draft, entries, gains, seen = scratch.draft, tree.entries, scratch.gains, scratch.seen
    childless = is_childless(tree.state[0], node, 1)
    if childless or not _must_recount(tree, node):
        for position in range(node.size):
            draft[position] = entries[node.first + position]
            draft[position].count = VACANT if childless else draft[position].count
        if childless:
            _sign_first_level(table, node)
            leave_childless(tree.state[0], node, 1)
        return int(node.size)
    count = _count_first_level(tree, table, bitmaps, scratch, node, width)
    if count < 0:
        return -1
    node.bound = 0
    node.flags &= ~(OMITS_PERFECT | OMITS_OTHERS)
    index, last = int(node.first), node.first + node.size
    for position in range(index, last):
        set_bit(scratch.marks, 0, entries[position].item)
    for position in range(U(count)):
        other = seen[position]
        if gains[other] >= tree.state[0].keep_count:
            set_bit(scratch.marks, 0, other)
        else:
            node.bound = max(node.bound, gains[other])
            gains[other] = 0
    size = drain_marks(scratch.marks, node.item, seen)
    for position in range(size):
        entry, other = draft[position], seen[position]
        entry.item, entry.count, entry.link = other, gains[other], INFREQUENT
        gains[other] = 0
        if index < last and entries[index].item == other:
            entry.link = entries[index].link
            index += 1
    return size


@step
def _draft_deeper(tree: Tree, scratch: Scratch, node: Record, first: int, end: int) -> tuple[int, int]:
    """Merge a node's entries with its candidates, the earlier branches. Returns (size, to count)."""
    draft, entries = scratch.draft, tree.entries
    recount = _must_recount(tree, node)
    index, last = int(node.first), node.first + node.size
    size = uncounted = 0
    while first < end or index < last:
        entry, sibling = draft[U(size)], tree.branches[U(first)]
        if index < last and (first == end or entries[U(index)].item <= sibling.item):
            draft[U(size)] = entries[U(index)]
            if first < end and entry.item == sibling.item:
                first += 1
            else:
                entry.count = VACANT
            index += 1
            size += 1
        else:
            if recount or tree.nodes[sibling.node].flags & BORN:
                entry.item, entry.count, entry.link = sibling.item, _TO_COUNT, INFREQUENT
                size += 1
                uncounted += 1
            first += 1
    return size, uncounted


@step
def _project(tree: Tree, table: Table, scratch: Scratch, top: Record) -> bool:
    """Project the first item's rows onto its expanded entries, which are frame 1's branches."""
    projection, branches, rows = scratch.projection, scratch.frames[1].end, table.lists[top.item]
    width = (top.support + 63) >> 6
    if (branches + 2) * width > len(projection.words) or top.support > len(projection.weights):
        scratch.state[0].words_needed = (branches + 2) * width
        scratch.state[0].rows_needed = top.support
        return False
    projection.columns[top.item] = width
    for position in range(branches):
        projection.columns[tree.branches[position].item] = (position + 2) * width
    project_rows(table, projection, top.item, rows.start, rows.start + rows.size, (branches + 2) * width)
    return True


@step
def _open_frame(tree: Tree, scratch: Scratch, depth: int, index: int) -> None:
    frame, node = scratch.frames[U(depth)], tree.nodes[U(index)]
    end = scratch.frames[U(depth - 1)].end
    frame.node, frame.first, frame.at = index, end, end
    for position in range(U(node.first), U(node.first) + U(node.size)):
        entry, branch = tree.entries[position], tree.branches[U(end)]
        branch.node, branch.item = entry.link, entry.item
        end += entry.link >= 0
    frame.end = end
    node.flags |= UNSETTLED_BELOW


@step
def _settle_below(
    tree: Tree, table: Table, whole: Bitmaps, scratch: Scratch, top_index: int, width: int
) -> int:
    nodes, frames, paths, draft = tree.nodes, scratch.frames, scratch.paths, scratch.draft
    top, total = nodes[top_index], nodes[ROOT].support
    can_project = table.lists[top.item].size >= top.support and top.support * DENSE < total
    credit = 0 if top.flags & BORN or top.support * _SPARSE < total else _WORDS_FOR_A_ROW * top.support
    bitmaps, projected = whole, False
    ready = -1  # the deepest valid bitmap in `paths`
    status, depth = DONE, 1
    frames[0].end = 0
    _open_frame(tree, scratch, depth, top_index)
    while depth:
        frame = frames[U(depth)]
        at = frame.at
        if at == frame.end:
            nodes[U(frame.node)].flags &= ~UNSETTLED_BELOW
            depth -= 1
            continue
        frame.at = at + 1
        index = tree.branches[U(at)].node
        node = nodes[index]
        if not node.flags & (UNSETTLED | UNSETTLED_BELOW):
            continue
        ready = min(ready, depth)
        if node.flags & UNSETTLED:
            keep_node(tree, index)
            childless = is_childless(tree.state[0], node, depth + 1)
            size, uncounted = _draft_deeper(tree, scratch, node, at if childless else frame.first, at)
            if not has_room(tree, size):
                status = NEEDS_TREE_ROOM
                break
            if uncounted or node.flags & UNCOUNTED:
                credit -= (uncounted + 4 + depth - ready) * width
                if can_project and credit < 0 and not projected:
                    if not _project(tree, table, scratch, top):
                        status = NEEDS_BITMAP_ROOM
                        break
                    bitmaps, projected, ready, width = scratch.projection, True, -1, (top.support + 63) >> 6
                if not projected:
                    lacking = _lacks_bitmap(bitmaps, scratch, node.item)
                    for level in range(max(ready, 0) + 1, depth + 1):
                        lacking |= _lacks_bitmap(bitmaps, scratch, nodes[frames[level].node].item)
                    for position in range(size):
                        if draft[position].count == _TO_COUNT:
                            lacking |= _lacks_bitmap(bitmaps, scratch, draft[position].item)
                    if lacking:
                        status = NEEDS_DATA
                        break

                if ready < 0:
                    start_path(paths, width)
                    ready = 0
                frames[U(depth + 1)].node = index
                while ready < depth + (uncounted > 0):
                    ready += 1
                    column = bitmaps.columns[nodes[U(frames[U(ready)].node)].item]
                    extend_path(paths, ready, bitmaps.words, column, width)
                if node.flags & UNCOUNTED:
                    parent, column = nodes[node.parent], bitmaps.columns[node.item]
                    node.low, node.high = child_signature(
                        parent, parent.support, node.support, paths, depth, bitmaps, column, width
                    )
                for position in range(U(size)):
                    if draft[position].count == _TO_COUNT:
                        column = bitmaps.columns[draft[position].item]
                        draft[position].count = count_both(paths, ready * width, bitmaps.words, column, width)
            if childless:
                leave_childless(tree.state[0], node, depth + 1)
            elif _must_recount(tree, node):
                node.bound = NO_BOUND
                node.flags &= ~(OMITS_PERFECT | OMITS_OTHERS)
            if tree.state[0].lean:
                prune_draft(tree, scratch, index, size)
            rewrite_entries(tree, index, draft, size)
        if node.size:
            depth += 1
            _open_frame(tree, scratch, depth, index)
        else:
            node.flags &= ~UNSETTLED_BELOW
    if projected:
        bitmaps.columns[top.item] = 0
        for position in range(frames[1].end):
            bitmaps.columns[tree.branches[position].item] = 0
    return status


@step
def _settle_item(tree: Tree, table: Table, bitmaps: Bitmaps, scratch: Scratch, code: int, width: int) -> int:
    position = tree.nodes[ROOT].first + code
    entry = tree.entries[position]
    if entry.count < tree.state[0].min_count:
        if entry.link >= 0:
            keep_entry(tree, position)
            cut_subtree(tree, entry.link)
            entry.link = INFREQUENT
        return DONE
    if not has_room(tree, code + 1):
        return NEEDS_TREE_ROOM
    if entry.link < 0:
        keep_entry(tree, position)
        entry.link = grow_node(tree, ROOT, code, entry.count)
    node = tree.nodes[entry.link]
    if node.flags & UNSETTLED:
        keep_node(tree, entry.link)
        size = _draft_first_level(tree, table, bitmaps, scratch, node, width)
        if size < 0:
            return NEEDS_DATA
        if tree.state[0].lean:
            prune_draft(tree, scratch, entry.link, size)
        rewrite_entries(tree, entry.link, scratch.draft, size)
    return _settle_below(tree, table, bitmaps, scratch, entry.link, width)


@hot_kernel
def settle(tree: Tree, table: Table, bitmaps: Bitmaps, scratch: Scratch, width: int) -> int:
    """Settle the pending subtrees, last first. Those that lack data stay pending, with their wants noted."""
    state = tree.state[0]
    scratch.state[0].paths_needed = MAX_DEPTH * max(width, (tree.nodes[ROOT].support + 63) >> 6)
    if scratch.state[0].paths_needed > len(scratch.paths):
        return NEEDS_BITMAP_ROOM
    for position in range(state.pending - 1, -1, -1):
        code = tree.pending[position]
        status = _settle_item(tree, table, bitmaps, scratch, code, width)
        if status == DONE:
            tree.is_pending[code] = False
            state.pending -= 1
            tree.pending[position] = tree.pending[state.pending]
        elif status != NEEDS_DATA or state.lean:
            return status
    return NEEDS_DATA if state.pending else DONE
