"""Rules X -> y, found from the class of X + y, and the classes whose rules an update may change.

Invariants: the tree is settled and its classes are described. X is a non-empty generator, and X + y has at
most `max_size` items. `codes` has MAX_DEPTH + 2 rows of MAX_DEPTH, each an ascending itemset.
"""

from typing import Annotated, NamedTuple

import numpy as np

from fpstore.engine.kernels.bits import U
from fpstore.engine.kernels.closures import next_word
from fpstore.engine.kernels.compiler import kernel, step
from fpstore.engine.kernels.intrinsics import lowest_bit
from fpstore.engine.kernels.layout import (
    GENERATOR,
    MAX_DEPTH,
    PERFECT,
    ROOT,
    Bitmaps,
    Keys,
    Registry,
    Table,
    Tree,
)
from fpstore.engine.kernels.lookup import link_to, spell_node
from fpstore.engine.kernels.registry import find_bin
from fpstore.engine.kernels.types import Bools, Int32s, Int64s, Records, UInt32s

# The class of X + y, the node X and the id of y.
RULE = np.dtype([("group", "i4"), ("node", "u4"), ("item", "i4")], align=True)
RuleRows = Annotated[Records, RULE]


class RuleRoom(NamedTuple):
    codes: UInt32s
    tried: Int64s  # at each depth, how many items of the closed pattern
    stamps: Int64s  # a zero for each node
    found: RuleRows


@step
def _with_code(codes: UInt32s, start: int, size: int, code: int) -> None:
    """Copy the ascending codes at `start` to the next row of `codes`, with one more in its place."""
    out = start + MAX_DEPTH + size
    for position in range(start + size - 1, start - 1, -1):
        if code >= 0 and codes[position] < code:
            codes[out], out, code = code, out - 1, -1
        codes[out], out = codes[position], out - 1
    if code >= 0:
        codes[out] = code


@step
def _generator_node(tree: Tree, codes: UInt32s, start: int, size: int) -> int:
    index = ROOT
    for position in range(start + size - 1, start - 1, -1):
        index = link_to(tree, index, codes[position])
        if index < 0:
            return -1
    return index if index == ROOT or tree.nodes[index].flags & GENERATOR else -1


@step
def _class_of(tree: Tree, codes: UInt32s, start: int, size: int) -> int:
    """The class of any itemset, or -1 if it is infrequent."""
    index = ROOT
    for position in range(start + size - 1, start - 1, -1):
        link, above = link_to(tree, index, codes[position]), index
        if link >= 0:
            index = link
            continue
        while link != PERFECT:
            if above == ROOT:
                return -1
            above = int(tree.nodes[above].parent)
            if tree.nodes[above].perfects:
                link = link_to(tree, above, codes[position])
    return int(tree.nodes[index].group)


@step
def _emit(found: RuleRows, count: int, group: int, index: int, item: int) -> int:
    if count < len(found):
        found[count].group, found[count].node, found[count].item = group, index, item
    return count + 1


@step
def _rules_through(
    tree: Tree,
    closed: Int32s,
    code_of: UInt32s,
    generator: int,
    item: int,
    room: RuleRoom,
    count: int,
    stamp: int,
) -> int:
    """The rules X -> item for which X + item holds this generator G and is in its class.

    Either the item is outside G and X is G, or X is G less the item, plus any items of the closed pattern
    that leave it a generator of another class. Nodes that were an X already have the stamp, unless it is 0.
    """
    codes, tried, group = room.codes, room.tried, tree.nodes[generator].group
    longest = tree.state[0].max_size - 1 if tree.state[0].max_size else MAX_DEPTH
    size, kept = spell_node(tree.nodes, generator, codes, 0), 0
    for place in range(size):
        codes[MAX_DEPTH + kept] = codes[place]
        kept += codes[place] != code_of[item]
    if kept == size:
        return _emit(room.found, count, group, generator, item) if 0 < size <= longest else count
    depth, index = 0, _generator_node(tree, codes, MAX_DEPTH, kept)
    tried[0] = 0
    while True:
        if index >= 0 and tree.nodes[index].group != group:
            if index != ROOT and (stamp == 0 or room.stamps[index] != stamp):
                count = _emit(room.found, count, group, index, item)
            if stamp:
                room.stamps[index] = stamp
            if kept + depth < longest and len(closed) > size:
                tried[depth + 1] = tried[depth]
                depth += 1
        while depth and tried[depth] == len(closed):
            depth -= 1
        if depth == 0:
            return count
        extra, index = closed[tried[depth]], -1
        tried[depth] += 1
        if extra != item:
            _with_code(codes, depth * MAX_DEPTH, kept + depth - 1, int(code_of[extra]))
            index = _generator_node(tree, codes, (depth + 1) * MAX_DEPTH, kept + depth)


@kernel
def find_rules(
    tree: Tree, registry: Registry, code_of: UInt32s, generators: UInt32s, room: RuleRoom, most: int
) -> tuple[int, int]:
    """Count the rules of the classes of these generators, which come class by class; write those that fit.

    Stops once there are more than `most`. Returns their number, and the class where it stopped or -1.
    """
    count = first = stamp = 0
    while first < len(generators):
        group = tree.nodes[generators[first]].group
        pattern = registry.patterns[group]
        closed, end = registry.pool[pattern.start : pattern.start + pattern.size], first + pattern.generators
        if len(room.found) == 0 and spell_node(tree.nodes, int(generators[first]), room.codes, 0) == len(
            closed
        ):
            count, closed = count + len(closed) * (len(closed) > 1), closed[:0]
        for cell in range(len(closed)):
            stamp += 1
            for position in range(first, end):
                generator, mark = int(generators[position]), stamp * (end > first + 1)
                count = _rules_through(tree, closed, code_of, generator, closed[cell], room, count, mark)
                if count > most:
                    return count, int(group)
        if count > most:
            return count, int(group)
        first = end
    return count, -1


@kernel
def mark_extensions(
    tree: Tree, registry: Registry, groups: Int32s, frequent: Int64s, codes: UInt32s, marked: Bools
) -> None:
    """Mark each class that is one of these classes plus an item, in a full tree."""
    for position in range(len(groups)):
        size = spell_node(tree.nodes, int(registry.patterns[groups[position]].head), codes, 0)
        for other in range(len(frequent)):
            _with_code(codes, 0, size, int(frequent[other]))
            group = _class_of(tree, codes, MAX_DEPTH, size + 1)
            if group >= 0:
                marked[U(group)] = True


@kernel
def mark_lean_extensions(
    tree: Tree,
    registry: Registry,
    table: Table,
    bitmaps: Bitmaps,
    groups: Int32s,
    sums: Keys,
    seen: UInt32s,
    bins: Int32s,
    codes: UInt32s,
    marked: Bools,
) -> None:
    """The same in a lean tree, by the signatures that the classes' baskets give.

    `sums` has zeros for each code, and `bins` is zeroed room for a hash table of the classes.
    """
    nodes, mask = tree.nodes, len(bins) - 1
    for group in range(registry.state[0].records):
        if registry.tallies[group].support:
            head = registry.patterns[group].head
            bins[find_bin(bins, mask, nodes, nodes[head].low, nodes[head].high)] = head + 1
    for position in range(len(groups)):
        index = int(registry.patterns[groups[position]].head)
        size = spell_node(nodes, int(nodes[index].next) if index == ROOT else index, codes, 0)
        at, word, rows = next_word(table, bitmaps, codes, size, 0)
        distinct = 0
        while rows:
            row = (word << U(6)) + lowest_bit(rows)
            for cell in range(U(table.starts[row]), U(table.starts[row + U(1)])):
                total, seen[distinct] = sums[table.cells[cell]], table.cells[cell]
                distinct += total.id == 0
                total.low += table.weights[row].low
                total.high += table.weights[row].high
                total.id += 1
            rows &= rows - U(1)
            if rows == 0:
                at, word, rows = next_word(table, bitmaps, codes, size, at)
        for place in range(distinct):
            total = sums[seen[place]]
            if total.id >= tree.state[0].min_count:
                head = bins[find_bin(bins, mask, nodes, total.low, total.high)] - 1
                if head >= 0:
                    marked[nodes[head].group] = True
            total.low, total.high, total.id = 0, 0, 0
