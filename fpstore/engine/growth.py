"""The tree's memory, and the loop that gives `settle` the room and data that it asks for."""

from collections.abc import Callable
from typing import Any

import numpy as np

from fpstore.engine.arrays import Itemsets, resized
from fpstore.engine.data import Fetched, Indexed
from fpstore.engine.kernels import layout
from fpstore.engine.kernels.layout import ROOT, Array, Bitmaps, Scratch, Trail, Tree
from fpstore.engine.kernels.push import SLICE_WORDS
from fpstore.engine.kernels.settle import settle


def new_tree(counts: Array, node_room: int, entry_room: int) -> Tree:
    """A tree with only its root, whose entries have these counts."""
    entries = np.empty(entry_room, layout.ENTRY)
    entries[: len(counts)] = _root_entries(counts, 0)
    state = np.zeros(1, layout.TREE_STATE)
    state["nodes"], state["entries"], state["highest_bound"] = 1, len(counts), layout.NO_BOUND
    nodes = np.zeros(node_room, layout.NODE)
    nodes[ROOT]["size"], nodes[ROOT]["group"] = len(counts), -1
    return assemble_tree(state, nodes, entries, len(counts))


def assemble_tree(state: Array, nodes: Array, entries: Array, item_room: int) -> Tree:
    free, touched, loose, cut = (np.empty(len(nodes) + 1, np.uint32) for _ in range(4))
    pending, is_pending = np.empty(item_room, np.uint32), np.zeros(item_room, np.bool_)
    return Tree(
        state,
        nodes,
        entries,
        free,
        touched,
        loose,
        cut,
        np.empty(len(nodes) + 1, layout.BRANCH),
        pending,
        is_pending,
        new_trail(0, 0),
    )


def copied(tree: Tree) -> Tree:
    """Of a tree between two updates."""
    state = tree.state[0]
    nodes = resized(tree.nodes, len(tree.nodes), state["nodes"])
    entries = resized(tree.entries, len(tree.entries), state["entries"])
    copy = assemble_tree(tree.state.copy(), nodes, entries, len(tree.pending))
    copy.free[: state["free"]] = tree.free[: state["free"]]
    return copy


def new_trail(nodes: int, entries: int) -> Trail:
    """Only what a trial writes takes memory. The two threads' states lie on different cache lines."""
    return Trail(
        np.zeros(5, layout.TRAIL_STATE),
        np.empty(2 * nodes, layout.SUMS),
        np.empty(2 * entries, layout.COUNT),
        np.empty(nodes, layout.NODE),
        np.empty(nodes, np.uint32),
        np.empty(entries, layout.ENTRY),
        np.empty(entries, np.uint32),
    )


def second_half(trail: Trail) -> Trail:
    return Trail(
        trail.state[-1:], trail.sums[len(trail.nodes) :], trail.counts[len(trail.entries) :], *trail[3:]
    )


def _root_entries(counts: Array, first_code: int) -> Array:
    entries = np.zeros(len(counts), layout.ENTRY)
    entries["item"] = np.arange(first_code, first_code + len(counts))
    entries["count"], entries["link"] = counts, layout.INFREQUENT
    return entries


def with_item_room(tree: Tree, item_room: int) -> Tree:
    """Give the root entries for more codes."""
    tree = _repacked(tree, 2 * item_room)
    root, used = tree.nodes[ROOT], int(tree.state[0]["entries"])
    old = tree.entries[root["first"] : root["first"] + root["size"]]
    added = _root_entries(np.zeros(item_room - len(old)), len(old))
    tree.entries[used : used + item_room] = np.concatenate([old, added])
    old["count"], old["link"] = layout.VACANT, layout.INFREQUENT
    root["first"], root["size"] = used, item_room
    tree.state["entries"] += item_room
    return tree._replace(
        pending=resized(tree.pending, item_room), is_pending=resized(tree.is_pending, item_room)
    )


def forget_border(entries: Array) -> None:
    """Take the border's notes off the entries."""
    entries["link"][entries["link"] < layout.INFREQUENT] = layout.INFREQUENT


def _repacked(tree: Tree, spare: int) -> Tree:
    """Make room for more entries, closing the gaps that rewritten nodes left unless a trail knows them."""
    state = tree.state[0]
    nodes, used = tree.nodes[: state["nodes"]], int(state["entries"])
    entries, fields = tree.entries, layout.ENTRY.itemsize // 4
    if 4 * int(nodes["size"].sum()) < 3 * used and not tree.trail.state[0]["covered"]:
        packed = Itemsets.gathered(entries, nodes["first"].astype(np.int64) * fields, nodes["size"] * fields)
        entries, nodes["first"] = packed.items.view(layout.ENTRY), packed.offsets[:-1] // fields
        used = state["entries"] = len(entries)
    return tree._replace(entries=resized(entries, 2 * used + spare, used))


def _with_room(tree: Tree) -> Tree:
    state, spare = tree.state[0], len(tree.pending) + 1
    if state["entries"] + spare > len(tree.entries):
        tree = _repacked(tree, 2 * spare)
    if state["nodes"] + spare > len(tree.nodes):
        room = 2 * int(state["nodes"] + spare)
        lists: dict[str, Any] = {
            name: resized(getattr(tree, name), room + 1, state[name])
            for name in ("free", "touched", "loose", "cut")
        }
        tree = tree._replace(
            nodes=resized(tree.nodes, room, state["nodes"]),
            branches=np.empty(room + 1, layout.BRANCH),
            **lists,
        )
    return tree


def new_scratch(item_room: int) -> Scratch:
    return Scratch(
        state=np.zeros(1, layout.SCRATCH_STATE),
        gains=np.zeros(item_room, np.int32),
        seen=np.empty(item_room + 1, np.uint32),
        marks=np.zeros(item_room // 64 + 1, np.uint64),
        codes=np.zeros(layout.MAX_DEPTH + 1, np.uint32),
        draft=np.empty(item_room + 1, layout.ENTRY),
        frames=np.zeros(layout.MAX_DEPTH, layout.FRAME),
        paths=np.empty(layout.MAX_DEPTH * SLICE_WORDS, np.uint64),
        wanted=np.zeros(item_room, np.uint8),
        projection=Bitmaps(
            columns=np.zeros(item_room, np.int64),
            words=np.empty(item_room + (1 << 15), np.uint64),
            weights=np.empty(64 * SLICE_WORDS, layout.WEIGHT),
            seed=np.zeros(0, np.uint64),
        ),
    )


def _with_bitmap_room(scratch: Scratch) -> Scratch:
    def at_least(array: Array, size: int) -> Array:
        return array if size <= len(array) else np.empty(size + size // 2, array.dtype)

    words, paths, rows = scratch.state[0].item()
    old = scratch.projection
    projection = old._replace(words=at_least(old.words, words), weights=at_least(old.weights, rows))
    return scratch._replace(paths=at_least(scratch.paths, paths), projection=projection)


def settled(
    tree: Tree,
    scratch: Scratch,
    data: Indexed | Fetched,
    check_size: Callable[[Tree], None],
    supply: Callable[[Array], Indexed | Fetched],
) -> tuple[Tree, Scratch]:
    """Settle the tree. `check_size` may raise TreeTooLarge; `supply` returns data with what is wanted."""
    if tree.state[0]["lean"]:
        pending = tree.pending[: tree.state[0]["pending"]]
        pending[:] = np.sort(pending)[::-1]
    while (status := settle(tree, data.table, data.bitmaps, scratch, data.width)) != layout.DONE:
        if status == layout.NEEDS_TREE_ROOM:
            check_size(tree)
            tree = _with_room(tree)
        elif status == layout.NEEDS_BITMAP_ROOM:
            scratch = _with_bitmap_room(scratch)
        else:
            data = supply(scratch.wanted)
            scratch.wanted[:] = 0
    return tree, scratch
