"""The arrays that kernels share.

An item's *id* is the caller's number for it. Its *code* is its place in the tree's order: 0 is the
commonest item, and an itemset is spelled from its highest code down, so new items come first.

Invariants of a settled tree:
- Every frequent item is a node. A node's *candidates* are the items of its earlier siblings; for a
  single item, they are all lower codes.
- A node's entries ascend by code, and their counts are exact. A candidate without one has a support of at
  most the node's bound, which is below `floor_count`. A lean tree leaves out more: see pruning.py.
- An entry is a node just if it is frequent and rarer than its owner, so every frequent generator is one.
"""

from typing import Annotated, Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from fpstore.engine.kernels.types import Bools, Int32s, Int64s, Records, UInt8s, UInt32s, UInt64s

# For Python code that takes arrays of any element.
Array = NDArray[Any]


def _record(**fields: str) -> np.dtype:
    return np.dtype(list(fields.items()), align=True)


def _counters(*names: str) -> np.dtype:
    return _record(**dict.fromkeys(names, "i8"))


class Ragged(NamedTuple):
    """Itemset n is items[offsets[n]:offsets[n + 1]], as item ids."""

    items: Int32s
    offsets: Int64s


# Why a kernel returned.
DONE, NEEDS_TREE_ROOM, NEEDS_BITMAP_ROOM, NEEDS_DATA, NEEDS_REGISTRY_ROOM = range(5)

# Every subset of a node is a node, so a tree of depth d has 2**d nodes.
MAX_DEPTH = 40
ROOT = 0

# 128 random bits. The sum over a set identifies the set.
WEIGHT = _record(low="u8", high="u8")
Weights = Annotated[Records, WEIGHT]

# A node is a frequent itemset P. `low` and `high` are the signature of its TID-list. `bound` is
# the most that a candidate without an entry can have as support, or NO_BOUND if each has one.
# `next` links the ring of nodes in its class, `group`.
NODE = _record(
    low="u8", high="u8", first="u4", size="u4", support="i4", bound="i4", parent="u4", item="u4",
    group="i4", next="u4", perfects="i4", flags="u4",
)  # fmt: skip
Nodes = Annotated[Records, NODE]
NO_BOUND = -1
TOUCHED, UNSETTLED, UNSETTLED_BELOW, BORN, UNCOUNTED, LOOSE, GROUPED, SAVED = (1 << n for n in range(8))
# The flags that outlast an update. Each class has one HEAD; pruning.py explains the last two.
GENERATOR, HEAD, DEAD, OMITS_PERFECT, OMITS_OTHERS = (1 << n for n in range(8, 13))
LASTING = GENERATOR | HEAD | DEAD | OMITS_PERFECT | OMITS_OTHERS

# An entry is P plus one item. `link` is its node, or one of the values below.
ENTRY = _record(item="u4", count="i4", link="i4", owner="u4")
Entries = Annotated[Records, ENTRY]
PERFECT = -1
INFREQUENT = -2
# Lower links are infrequent too. They are the border's notes: passed over, or listed in a record.
NOT_BORDER = -3
FIRST_LISTED = -4
# The count of an entry that is not in use.
VACANT = -1

# Only a `lean` tree has a `max_size`; 0 is none.
TREE_STATE = _counters(
    "min_count", "floor_count", "keep_count", "lean", "max_size", "highest_bound", "nodes", "entries",
    "free", "touched", "loose", "cut", "pending",
)  # fmt: skip


# What a push overwrites.
SUMS = _record(low="u8", high="u8", support="i4", bound="i4", node="u4")
COUNT = _record(position="u4", count="i4")
# `covered` is how many nodes there were when the trial began, and 0 if there is none. A trial that is
# `only_inserting` does not list a touched node that is a class by itself: it can neither split nor merge.
TRAIL_STATE = _counters("covered", "only_inserting", "sums", "counts", "nodes", "entries")


class Trail(NamedTuple):
    """What a trial overwrote. A second thread has the last state, and half of the first two lists."""

    state: Annotated[Records, TRAIL_STATE]
    sums: Annotated[Records, SUMS]
    counts: Annotated[Records, COUNT]
    nodes: Nodes
    indexes: UInt32s  # of `nodes`
    entries: Entries
    positions: UInt32s  # of `entries`


# A node on the walk's stack, with the batch's count and its column.
BRANCH = _record(node="u4", item="u4", gain="i8", column="i8")


class Tree(NamedTuple):
    """The generator-enumeration tree. The root has an entry for every code, in order."""

    state: Annotated[Records, TREE_STATE]
    nodes: Nodes
    entries: Entries
    free: UInt32s  # unused nodes
    touched: UInt32s  # nodes whose TID-list the batch changed
    loose: UInt32s  # nodes whose class must be worked out again
    cut: UInt32s  # nodes that the batch removed
    branches: Annotated[Records, BRANCH]  # a walk's stack of nodes
    pending: UInt32s  # codes whose subtrees are unsettled
    is_pending: Bools
    trail: Trail


POSTING_LIST = _record(start="i8", size="i4", room="i4")
TABLE_STATE = _counters("rows", "postings", "present")


class Table(NamedTuple):
    """Baskets, by row and by item."""

    state: Annotated[Records, TABLE_STATE]
    starts: Int64s  # row r is cells[starts[r]:starts[r + 1]]
    cells: UInt32s  # codes, ascending in each row
    slots: Int32s  # the caller's number for each row, or -1 once it is deleted
    weights: Weights
    lists: Annotated[Records, POSTING_LIST]  # for each code, where its rows are in `postings`
    postings: UInt32s
    present: UInt32s  # the codes that occurred when the table was indexed, ascending


class Bitmaps(NamedTuple):
    """TID-lists with one bit for each row."""

    columns: Int64s  # for each code, where its bitmap starts in `words`; 0 if it has none
    words: UInt64s
    weights: Weights  # if there are none, a row is a slot, and its weight is drawn when it is needed
    seed: UInt64s


FRAME = _record(low="u8", high="u8", gain="i8", node="i8", first="i8", end="i8", at="i8")
SCRATCH_STATE = _counters("words_needed", "paths_needed", "rows_needed")
WANTS_ROWS, WANTS_BITMAP = 1, 2


class Scratch(NamedTuple):
    """Working room for one thread. `gains`, `marks` and the projection's columns are zero at rest."""

    state: Annotated[Records, SCRATCH_STATE]
    gains: Int32s
    seen: UInt32s
    marks: UInt64s
    codes: UInt32s  # one node, spelled
    draft: Entries
    frames: Annotated[Records, FRAME]
    paths: UInt64s  # one bitmap for each depth
    wanted: UInt8s  # for each code, the data that a walk lacked
    projection: Bitmaps


# A set's 128 bits with a number: an item's id, or what the caller calls an itemset.
KEY = _record(low="u8", high="u8", id="i4")
Keys = Annotated[Records, KEY]


class Signatures(NamedTuple):
    """A hash table of nodes by signature, in buckets of a cache line, with over twice the nodes' room."""

    lanes: UInt32s
    fills: UInt8s  # how many of each bucket's lanes are used
    waiting: Int32s  # room for a list of nodes


# A node of the class being described: `mask` has a bit for each item, `key` identifies them.
MEMBER = _record(mask="u8", key="u8", node="u4", depth="i4")
Members = Annotated[Records, MEMBER]

# A listed itemset: `low` and `high` identify its items, `shape` its generators; `head` is a node.
PATTERN = _record(low="u8", high="u8", shape="u8", start="i8", size="i4", generators="i4", head="i4")
# Apart from PATTERN, because most updates read nothing else. `previous` is the support before
# update `epoch`. A support of 0 marks an unused record.
TALLY = _record(support="i4", previous="i4", epoch="i8")
Tallies = Annotated[Records, TALLY]
REGISTRY_STATE = _counters(
    "epoch", "records", "pool", "free", "listed", "generators", "added", "removed", "recounted",
    "reshaped", "groups", "described", "hashed", "stale", "pool_needed",
)  # fmt: skip


class Registry(NamedTuple):
    """The listed classes, or the listed border, and what the last update did to them."""

    state: Annotated[Records, REGISTRY_STATE]
    patterns: Annotated[Records, PATTERN]
    tallies: Tallies
    pool: Int32s  # item ids; only ever appended to
    free: Int32s
    added: Int32s
    removed: Int32s
    recounted: Int32s
    reshaped: Int32s  # kept, with other generators
