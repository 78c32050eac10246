"""The near negative border: infrequent entries above the floor whose subsets are all frequent.

The tree vouches for two subsets of an entry. The others are looked up when the entry first comes
near, and again when one of them may have been grown or cut. A table of marks tells that, first by
the last two items and then by all.

Invariants after a review: each entry from the floor up to the threshold is noted as NOT_BORDER or with
its record, every listed record has one such entry, and the marks are clear.
"""

from fpstore.engine.kernels.bits import ONE, ZERO, U
from fpstore.engine.kernels.compiler import hot_kernel, step
from fpstore.engine.kernels.layout import (
    BORN,
    DONE,
    FIRST_LISTED,
    INFREQUENT,
    NEEDS_REGISTRY_ROOM,
    NOT_BORDER,
    ROOT,
    Keys,
    Nodes,
    Registry,
    Tree,
)
from fpstore.engine.kernels.lookup import link_to, spell_node
from fpstore.engine.kernels.registry import (
    add_record,
    first_visit,
    has_record_room,
    note_recount,
    pool_items,
    start_epoch,
    withdraw,
)
from fpstore.engine.kernels.types import UInt8s, UInt32s

MARKS = 1 << 16
_GROWN, _CUT = 1, 2


@step
def _ending(nodes: Nodes, before: int, code: int) -> int:
    return (int(nodes[U(before)].item) * 40_503 * (before != ROOT) + int(code)) & (MARKS - 1)


@hot_kernel
def mark_reshaped(tree: Tree, items: Keys, marks: UInt8s) -> None:
    """Mark what was grown and cut, before the nodes are grouped."""
    state, nodes = tree.state[0], tree.nodes
    # So many changes that nearly every mark would be set are not worth spelling.
    is_full = state.loose + state.cut > MARKS
    for position in range(MARKS if is_full else 0):
        marks[position] = _GROWN | _CUT
    for position in range(0 if is_full else state.loose + state.cut):
        index = tree.loose[position - state.cut] if position >= state.cut else tree.cut[position]
        if position < state.cut or nodes[index].flags & BORN:
            mark, key = _CUT if position < state.cut else _GROWN, ZERO
            marks[_ending(nodes, nodes[index].parent, nodes[index].item)] |= mark
            while index != ROOT:
                key += items[nodes[index].item].low
                index = nodes[index].parent
            marks[key & U(MARKS - 1)] |= mark


@step
def _subset_marks(items: Keys, marks: UInt8s, codes: UInt32s, size: int) -> int:
    key, found = ZERO, 0
    for position in range(U(size)):
        key += items[codes[position]].low
    for position in range(ONE, U(size)):
        found |= marks[(key - items[codes[position]].low) & U(MARKS - 1)]
    return found


@step
def _subsets_are_frequent(tree: Tree, codes: UInt32s, size: int) -> bool:
    """An infrequent itemset's frequent subsets must all be generators, and so nodes."""
    prefix = ROOT
    for omitted in range(size - 1, 1 if size > 2 else 0, -1):
        index = prefix
        for position in range(omitted - 1, -1, -1):
            index = link_to(tree, index, codes[position])
            if index < 0:
                return False
        prefix = link_to(tree, prefix, codes[omitted])
    return True


@hot_kernel
def review_border(
    tree: Tree, registry: Registry, items: Keys, marks: UInt8s, codes: UInt32s, reshaped: bool, resume: bool
) -> int:
    """Runs on a settled tree. `reshaped` is set if there are marks, and `resume` after making room."""
    state, listing, nodes, entries = tree.state[0], registry.state[0], tree.nodes, tree.entries
    floor, span = state.floor_count, U(state.min_count - state.floor_count)
    if not resume:
        start_epoch(registry)

    for position in range(listing.described, state.entries):
        entry = entries[U(position)]
        if (U(entry.count - floor) >= span) & (entry.link >= INFREQUENT):
            continue
        if entry.count < floor:
            entry.link = INFREQUENT
            continue
        # Only a cut can end a listing, and only a new node can begin one.
        upsetting, size = _GROWN if entry.link == NOT_BORDER else _CUT, 0
        before = entry.owner if nodes[entry.owner].parent != ROOT else ROOT
        if entry.link == INFREQUENT or (reshaped and marks[_ending(nodes, before, entry.item)] & upsetting):
            codes[0] = entry.item
            size = spell_node(nodes, entry.owner, codes, 1)
        if size and (entry.link == INFREQUENT or _subset_marks(items, marks, codes, size) & upsetting):
            if not _subsets_are_frequent(tree, codes, size):
                entry.link = NOT_BORDER
            elif entry.link > FIRST_LISTED:
                if not has_record_room(registry, size):
                    listing.described = position
                    return NEEDS_REGISTRY_ROOM
                low, high = pool_items(registry, items, codes, size)
                entry.link = FIRST_LISTED - add_record(registry, low, high, size, entry.count)
        if entry.link <= FIRST_LISTED:
            tally = registry.tallies[U(FIRST_LISTED - entry.link)]
            if first_visit(tally, listing.epoch) and tally.support != entry.count:
                tally.support = entry.count
                note_recount(registry, FIRST_LISTED - entry.link)

    for index in range(listing.records):
        if registry.tallies[index].epoch != listing.epoch and registry.tallies[index].support:
            withdraw(registry, index)
    for position in range(MARKS if reshaped else 0):
        marks[position] = 0
    return DONE
