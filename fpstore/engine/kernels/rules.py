"""Rules X -> y, found from the class of X + y, and the classes whose rules an update may change."""

from typing import Annotated

from fpstore.engine.kernels.bits import U
from fpstore.engine.kernels.compiler import kernel, step
from fpstore.engine.kernels.layout import GENERATOR, MAX_DEPTH, PERFECT, ROOT, Registry, Tree
from fpstore.engine.kernels.lookup import link_to, spell_node
from fpstore.engine.kernels.types import TWO_DIMENSIONS, Bools, Int32s, Int64s, UInt32s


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
    return index if tree.nodes[index].flags & GENERATOR else -1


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
def _emit(found: Int32s, count: int, group: int, index: int, item: int) -> int:
    if count < len(found):
        found[count, 0], found[count, 1], found[count, 2] = group, index, item
    return count + 1


@kernel
def find_rules(
    tree: Tree,
    registry: Registry,
    code_of: UInt32s,
    generators: UInt32s,
    codes: UInt32s,
    tried: Int64s,
    found: Annotated[Int32s, TWO_DIMENSIONS],
) -> int:
    """Write (class of X + y, node X, id of y) for the classes of these generators, with repeats.

    X + y holds a generator G. Either y is outside G and X is G, or X is G less y, plus any items of
    the closed pattern that leave it a generator of another class. Returns how many there are.
    """
    count = 0
    for position in range(len(generators)):
        generator = int(generators[position])
        group = tree.nodes[generator].group
        start, closed_size = registry.patterns[group].start, registry.patterns[group].size
        size = spell_node(tree.nodes, generator, codes, 0)
        for cell in range(start, start + closed_size if size else start):
            item = registry.pool[cell]
            kept = 0
            for place in range(size):
                codes[MAX_DEPTH + kept] = codes[place]
                kept += codes[place] != code_of[item]
            if kept == size:
                count = _emit(found, count, group, generator, item)
                continue
            if kept:
                count = _emit(found, count, group, _generator_node(tree, codes, MAX_DEPTH, kept), item)
            depth, tried[1] = 1, 0
            while depth and closed_size > size:
                if tried[depth] == closed_size:
                    depth -= 1
                    continue
                extra = registry.pool[start + tried[depth]]
                tried[depth] += 1
                if extra == item:
                    continue
                _with_code(codes, depth * MAX_DEPTH, kept + depth - 1, int(code_of[extra]))
                index = _generator_node(tree, codes, (depth + 1) * MAX_DEPTH, kept + depth)
                if index >= 0 and tree.nodes[index].group != group:
                    count = _emit(found, count, group, index, item)
                    tried[depth + 1] = tried[depth]
                    depth += 1
    return count


@kernel
def mark_extensions(
    tree: Tree, registry: Registry, groups: Int32s, frequent: Int64s, codes: UInt32s, marked: Bools
) -> None:
    """Mark each class that is one of these classes plus an item."""
    for position in range(len(groups)):
        size = spell_node(tree.nodes, int(registry.patterns[groups[position]].head), codes, 0)
        for other in range(len(frequent)):
            _with_code(codes, 0, size, int(frequent[other]))
            group = _class_of(tree, codes, MAX_DEPTH, size + 1)
            if group >= 0:
                marked[U(group)] = True
