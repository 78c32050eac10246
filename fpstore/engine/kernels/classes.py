"""Class splitting and merging. Nodes with one signature are one class (TRUM's TID-list identity).

A class whose nodes all moved together only changes its support. Any other is dissolved; its nodes
are grouped afresh, and a group whose closed pattern was listed before takes back that record.

Invariants after `describe`:
- Each live node is in the ring of all nodes with its signature. A ring has one HEAD, which its record
  names, and its minimal nodes are flagged GENERATOR.
- Only the root, if no frequent item is in every basket, has a ring without a record.
- Unless `stale` is set, the hash table has a node of every ring under its present signature.
- No node is TOUCHED, LOOSE or BORN.
"""

from typing import Any

import numpy as np

from fpstore.engine.kernels.bits import ONE, ZERO, U, mix
from fpstore.engine.kernels.closures import WideRows, read_closure
from fpstore.engine.kernels.compiler import hot_kernel, step
from fpstore.engine.kernels.intrinsics import LANES, lowest_bit, near_lanes, prefetch
from fpstore.engine.kernels.layout import (
    BORN,
    DEAD,
    DONE,
    GENERATOR,
    GROUPED,
    HEAD,
    LOOSE,
    MAX_DEPTH,
    NEEDS_REGISTRY_ROOM,
    PERFECT,
    ROOT,
    TOUCHED,
    Array,
    Bitmaps,
    Keys,
    Members,
    Nodes,
    Registry,
    Scratch,
    Signatures,
    Table,
    Tree,
)
from fpstore.engine.kernels.lookup import is_minimal, spell_node
from fpstore.engine.kernels.registry import (
    add_record,
    find_bin,
    first_visit,
    has_record_room,
    note_recount,
    pool_items,
    start_epoch,
    withdraw,
)
from fpstore.engine.kernels.reshape import loosen
from fpstore.engine.kernels.trail import on_trial
from fpstore.engine.kernels.types import (
    Int32s,
    UInt32s,
)

_LOOK_AHEAD = 12
# Past this many smaller generators, looking up a node's subsets costs less than comparing with each.
_FEW_GENERATORS = 64


@step
def _dissolve(tree: Tree, registry: Registry, group: int) -> None:
    if group < 0 or registry.tallies[group].support == 0:
        return
    withdraw(registry, group)
    head = index = int(registry.patterns[group].head)
    while True:
        loosen(tree, index)
        index = int(tree.nodes[index].next)
        if index == head:
            return


@step
def _find_twin(tree: Tree, hashed: Signatures, index: int) -> Any:
    """Another node with this signature that is in a class or in a new group; if none, enter this one.

    A lane holds a node's index under some bits of its signature. Old lanes are never removed: any
    node found is compared as it is now.
    """
    nodes, node, lanes, fills = tree.nodes, tree.nodes[U(index)], hashed.lanes, hashed.fills
    index_bits, last_bucket = U(len(lanes) // 2 - 1), U(len(fills) - 1)
    own, bucket, entered = ((node.high >> U(32)) & ~index_bits) | U(index), node.low & last_bucket, False
    while True:
        start, fill = bucket * U(LANES), U(fills[bucket])
        alike = near_lanes(lanes, start, own, index_bits) & ((ONE << fill) - ONE)
        while alike:
            found = U(lanes[start + lowest_bit(alike)]) & index_bits
            alike &= alike - ONE
            other = nodes[found]
            usable = other.flags & GROUPED or not other.flags & (LOOSE | DEAD)
            if found == U(index):
                entered = True
            elif usable and other.low == node.low and other.high == node.high:
                return np.int64(found)
        if fill < LANES:
            break
        bucket = (bucket + ONE) & last_bucket
    if not entered:
        lanes[start + fill] = own
        fills[bucket] += 1
    return -1


@step
def _fetch_bucket(tree: Tree, hashed: Signatures, listed: Array, position: int, end: int) -> None:
    if position + 2 * _LOOK_AHEAD < end:
        prefetch(tree.nodes, listed[U(position + 2 * _LOOK_AHEAD)])
        bucket = tree.nodes[listed[U(position + _LOOK_AHEAD)]].low & U(len(hashed.fills) - 1)
        prefetch(hashed.lanes, bucket * U(LANES))


@step
def _rehash(tree: Tree, registry: Registry, hashed: Signatures) -> None:
    """Empty the table of its old lanes, and enter a node of each class that the batch left alone."""
    for bucket in range(len(hashed.fills)):
        hashed.fills[bucket] = 0
    untouched, count = hashed.waiting, 0
    for index in range(U(tree.state[0].nodes)):
        untouched[U(count)] = index
        count += tree.nodes[index].flags & (HEAD | TOUCHED | LOOSE | DEAD) == HEAD
    for position in range(count):
        _fetch_bucket(tree, hashed, untouched, position, count)
        _find_twin(tree, hashed, untouched[U(position)])
    # After a trial, the other classes have signatures again that the table lacks.
    registry.state[0].hashed, registry.state[0].stale = count, on_trial(tree)


@hot_kernel
def regroup(
    tree: Tree, registry: Registry, hashed: Signatures, is_first: bool, rebuilt: bool, may_merge: bool
) -> None:
    """Leave the heads of the new groups in `tree.touched`. Unless this `is_first` in its update, the
    registry's events are added to.

    Only deletions merge classes. Without any, a loose node's twins are all loose, so the other
    classes' signatures are entered only if they are few; otherwise the table goes stale.
    """
    state, listing, nodes = tree.state[0], registry.state[0], tree.nodes
    if is_first:
        start_epoch(registry)
    listing.groups = listing.described = 0
    for group in range(listing.records if rebuilt else 0):
        if registry.tallies[group].support:
            withdraw(registry, group)
    loosen(tree, ROOT)
    for position in range(state.loose + state.cut):
        index = tree.loose[position - state.cut] if position >= state.cut else tree.cut[position]
        _dissolve(tree, registry, nodes[index].group)
    epoch, touched, recounts = listing.epoch, state.touched, not on_trial(tree)
    enters = may_merge or (recounts and not listing.stale and 4 * touched < state.nodes)
    crowded = 4 * (listing.hashed + touched * enters + state.loose) > 3 * len(hashed.lanes)
    if crowded or (may_merge and listing.stale):
        _rehash(tree, registry, hashed)
    listing.stale |= recounts and not enters

    for position in range(touched):
        if enters:
            _fetch_bucket(tree, hashed, tree.touched, position, touched)
        prefetch(nodes, tree.touched[U(min(position + 2 * _LOOK_AHEAD, touched - 1))])
        ahead = nodes[tree.touched[U(min(position + _LOOK_AHEAD, touched - 1))]]
        prefetch(nodes, ahead.next)
        prefetch(registry.tallies, ahead.group * recounts)
        index = tree.touched[U(position)]
        node = nodes[index]
        node.flags &= ~TOUCHED
        if node.flags & (LOOSE | DEAD):
            continue
        # If a ring's nodes differ, some touched node differs from the next one.
        if nodes[node.next].low != node.low or nodes[node.next].high != node.high:
            _dissolve(tree, registry, node.group)
            continue
        if not node.flags & HEAD:
            continue
        if state.lean:  # Nothing in the tree says whether the closed pattern has changed.
            _dissolve(tree, registry, node.group)
            continue
        if recounts:
            first_visit(registry.tallies[U(node.group)], epoch)
            registry.tallies[U(node.group)].support = node.support
            note_recount(registry, node.group)
        if enters:
            listing.hashed += 1
            twin = _find_twin(tree, hashed, index)
            if twin >= 0:
                _dissolve(tree, registry, nodes[twin].group)
                _dissolve(tree, registry, node.group)

    position = 0
    while position < state.loose:
        _fetch_bucket(tree, hashed, tree.loose, position, state.loose)
        index = tree.loose[U(position)]
        node = nodes[index]
        position += 1
        if node.flags & DEAD:
            continue
        twin = _find_twin(tree, hashed, index)
        while twin >= 0 and not nodes[twin].flags & GROUPED:
            _dissolve(tree, registry, nodes[twin].group)
            twin = _find_twin(tree, hashed, index)
        node.flags |= GROUPED
        if twin >= 0:
            node.next = nodes[twin].next
            nodes[twin].next = index
        else:
            node.next = index
            tree.touched[U(listing.groups)] = index
            listing.groups += 1
    listing.hashed += listing.groups


@step
def _is_subset(nodes: Nodes, small: int, large: int) -> bool:
    while small != ROOT and large != ROOT and nodes[large].item <= nodes[small].item:
        if nodes[large].item == nodes[small].item:
            small = nodes[small].parent
        large = nodes[large].parent
    return small == ROOT


@step
def _measure_members(nodes: Nodes, items: Keys, members: Members, head: int) -> tuple[int, int, int]:
    """Fill `members`. In a full tree the one with most items, with its path's perfect ones, is closed."""
    count, widest, most, index = 0, head, -1, head
    while True:
        depth, perfects, mask, key, above = 0, 0, ZERO, ZERO, index
        while above != ROOT:
            node = nodes[U(above)]
            depth += 1
            perfects += node.perfects
            mask |= ONE << U(node.item & 63)
            key += items[node.item].low
            above = int(node.parent)
        member = members[U(count)]
        member.node, member.depth, member.mask, member.key = index, depth, mask, key
        count += 1
        if depth + perfects > most:
            widest, most = index, depth + perfects
        index = int(nodes[U(index)].next)
        if index == head:
            return count, widest, most


@step
def _find_generators(tree: Tree, members: Members, count: int, codes: UInt32s, sure: int) -> tuple[int, Any]:
    """Flag the minimal members, smallest first. Returns their number and a hash of them.

    A node of several items with one of the flags `sure` is known to be minimal.
    """
    nodes, generators, done, shape = tree.nodes, 0, 0, ZERO
    while done < count:
        depth = MAX_DEPTH
        for position in range(done, count):
            depth = min(depth, members[U(position)].depth)
        smaller = generators
        for position in range(done, count):
            member = members[U(position)]
            if member.depth != depth:
                continue
            index, mask, key = member.node, member.mask, member.key
            members[U(position)] = members[U(done)]
            done += 1
            minimal, is_sure = True, depth > 1 and nodes[index].flags & sure != 0
            if smaller > _FEW_GENERATORS and not is_sure:
                minimal = is_minimal(tree, int(index), codes, 0)
            for other in range(U(0 if is_sure or smaller > _FEW_GENERATORS else smaller)):
                if members[other].mask & ~mask == 0 and _is_subset(nodes, members[other].node, index):
                    minimal = False
                    break
            nodes[index].flags &= ~GENERATOR
            if minimal:
                nodes[index].flags |= GENERATOR
                members[U(generators)].node, members[U(generators)].mask = index, mask
                generators += 1
                shape += mix(key + ONE)
    return generators, shape


@step
def _spell_closure(tree: Tree, index: int, out: UInt32s) -> None:
    """A node's codes with its path's perfect ones."""
    size = U(0)
    while index != ROOT:
        node = tree.nodes[U(index)]
        out[size], position = node.item, U(node.first)
        size += ONE
        end = size + U(node.perfects)
        while size < end:
            out[size] = tree.entries[position].item
            size += U(tree.entries[position].link == PERFECT)
            position += ONE
        index = int(node.parent)


@step
def _close_lean(
    tree: Tree,
    table: Table,
    bitmaps: Bitmaps,
    wide: WideRows,
    scratch: Scratch,
    members: Members,
    count: int,
    index: int,
) -> int:
    support, size = tree.nodes[U(index)].support, 0
    if support < tree.nodes[ROOT].support:
        size = spell_node(tree.nodes, index, scratch.codes, 0)
        return read_closure(tree, table, bitmaps, wide, scratch, size, support)
    for position in range(count):
        scratch.seen[size] = tree.nodes[members[position].node].item
        size += members[position].depth == 1
    return size


@hot_kernel
def describe(
    tree: Tree,
    registry: Registry,
    table: Table,
    bitmaps: Bitmaps,
    wide: WideRows,
    scratch: Scratch,
    items: Keys,
    members: Members,
    bins: Int32s,
    may_merge: bool,
) -> int:
    """Give each new group its closed pattern, generators and record. Only a lean tree reads the baskets."""
    state, listing, nodes, patterns = tree.state[0], registry.state[0], tree.nodes, registry.patterns
    # Only a deletion unmakes a generator, and a lean tree grows nothing else.
    sure = (0 if may_merge else GENERATOR) | (BORN if state.lean else 0)
    mask = 1
    while mask < 2 * listing.removed:
        mask = 2 * mask + 1
    for probe in range(mask + 1):
        bins[probe] = 0
    for position in range(listing.removed):
        group = registry.removed[position]
        bins[find_bin(bins, mask, patterns, patterns[group].low, patterns[group].high)] = group + 1

    while listing.described < listing.groups:
        head = int(tree.touched[listing.described])
        count, widest, size = _measure_members(nodes, items, members, head)
        group = -1
        if size and state.lean:
            size = _close_lean(tree, table, bitmaps, wide, scratch, members, count, widest)
        elif size:
            _spell_closure(tree, widest, scratch.seen)
        if size:
            if not has_record_room(registry, size):
                return NEEDS_REGISTRY_ROOM
            low, high = pool_items(registry, items, scratch.seen, size)
            generators, shape = _find_generators(tree, members, count, scratch.codes, sure)
            group = bins[find_bin(bins, mask, patterns, low, high)] - 1
            if group < 0:
                group = add_record(registry, low, high, size, nodes[head].support)
            else:
                registry.tallies[group].support = nodes[head].support
                listing.listed += 1
                note_recount(registry, group)
                if patterns[group].shape != shape:
                    registry.reshaped[listing.reshaped] = group
                    listing.reshaped += 1
            if not on_trial(tree):
                pattern = patterns[U(group)]
                pattern.head, pattern.shape, pattern.generators = head, shape, generators
            listing.generators += generators
        for _ in range(count):
            nodes[U(head)].group = group
            nodes[U(head)].flags &= ~(BORN | LOOSE | GROUPED | HEAD)
            head = int(nodes[U(head)].next)
        nodes[U(head)].flags |= HEAD
        listing.described += 1

    removed = 0
    for position in range(listing.removed):
        registry.removed[removed] = registry.removed[position]
        removed += registry.tallies[registry.removed[position]].support == 0
    listing.removed = removed
    for position in range(state.cut):
        tree.free[state.free + position] = tree.cut[position]
    state.free += state.cut
    state.touched = state.loose = state.cut = 0
    return DONE
