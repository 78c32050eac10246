"""A tree with its item order and working room: the kernels of one update, ready to call."""

from collections.abc import Callable
from functools import cached_property, partial

import numpy as np

from fpstore.engine.allowance import Allowance
from fpstore.engine.arrays import NO_BASKETS, Batch, aligned, counters, power_of_two
from fpstore.engine.data import Fetched, Indexed, Resident, new_table
from fpstore.engine.growth import copied, new_scratch, settled, with_item_room
from fpstore.engine.kernels import layout
from fpstore.engine.kernels.border import MARKS, mark_reshaped, review_border
from fpstore.engine.kernels.classes import describe, regroup
from fpstore.engine.kernels.closures import WideRows, fill_wide_rows
from fpstore.engine.kernels.intrinsics import LANES
from fpstore.engine.kernels.layout import ROOT, Array, Signatures, Table, Tree
from fpstore.engine.kernels.pruning import mark_omissions
from fpstore.engine.kernels.push import mark_crossings
from fpstore.engine.kernels.tables import index_baskets
from fpstore.engine.levels import Levels
from fpstore.engine.live_registry import LiveRegistry
from fpstore.engine.order import Order
from fpstore.engine.pushing import Pusher

_NODES_WORTH_BITMAPS = 1000
# Reading a class's closed pattern off wide baskets, item by item, costs about as much as this many cells.
_CELLS_FOR_A_CLASS, _WIDE = 200, 32
_NO_WIDE_ROWS = WideRows(np.zeros(0, np.int64), np.zeros(0, np.uint64), 0)


def _wide_rows(data: Resident, width: int) -> WideRows:
    """For the baskets that have at least as many items as their bits take words."""
    is_wide = np.diff(data.table.starts[: data.rows + 1]) >= max(width, _WIDE)
    words = np.zeros(width * (np.count_nonzero(is_wide) + 1), np.uint64)
    fill_wide_rows(data.table, wide := WideRows(np.cumsum(is_wide) * is_wide * width, words, width))
    return wide


class LiveTree:
    """Its arrays are replaced as they grow, so read `tree` anew after each call."""

    def __init__(self, tree: Tree, order: Order) -> None:
        self.tree, self.order, self.state = tree, order, counters(tree.state)
        self._scratch, self._pusher = new_scratch(order.room), Pusher(tree)
        self._batch = new_table(64, 4096, 4096, order.room)
        self._members, self._bins = np.empty(0, layout.MEMBER), np.empty(0, np.int32)
        self._marks, self._has_marks = np.zeros(MARKS, np.uint8), False

    def copy(self) -> "LiveTree":
        return LiveTree(copied(self.tree), self.order)

    def widened(self, item_count: int) -> "LiveTree":
        order = self.order.widened(item_count)
        return LiveTree(with_item_room(self.tree, order.room), order)

    @property
    def node_count(self) -> int:
        return self.state.nodes - self.state.free

    def item_counts(self) -> Array:
        """The support of each code."""
        root = self.tree.nodes[ROOT]
        return self.tree.entries["count"][root["first"] : root["first"] + root["size"]]

    def indexed(self, batch: Batch) -> Table:
        """Valid until the next call."""
        rows, cells, order = len(batch.slots), len(batch.baskets.items), self.order
        if rows > len(self._batch.slots) or cells > len(self._batch.cells):
            self._batch = new_table(2 * rows + 64, 2 * cells + 4096, 2 * cells + 4096, order.room)
        index_baskets(self._batch, self._scratch.marks, order.codes, order.seed, *batch.arrays(), 0)
        return self._batch

    def push(self, batch: Batch, table: Table) -> None:
        self._pusher.push(self.tree, table, self._scratch, batch.deleted, len(batch.baskets.items))
        if self.state.lean and batch.deleted < len(batch.slots):
            mark_omissions(self.tree, table, self._scratch, batch.deleted)

    def set_levels(self, levels: Levels) -> None:
        levels.apply_to(self.tree)

    def mark_crossings(self, old_min_count: int) -> None:
        mark_crossings(self.tree, old_min_count)

    def settle(
        self,
        data: Indexed | Fetched,
        supply: Callable[[Array], Indexed | Fetched],
        allowance: Allowance | None,
    ) -> None:
        """Raises TreeTooLarge."""
        allowance = allowance and allowance.to_maintain(self.state.nodes, self.state.entries)
        check_size = partial(allowance.check_tree, 0) if allowance else lambda _: None
        self.tree, self._scratch = settled(self.tree, self._scratch, data, check_size, supply)

    @cached_property
    def no_data(self) -> Resident:
        return Resident(NO_BASKETS, self.order)

    def regroup(self, classes: LiveRegistry, is_first: bool, rebuilt: bool, may_merge: bool) -> None:
        tree = self.tree
        if len(self._members) < len(tree.nodes) or len(self._bins) <= 2 * classes.state.records:
            size = power_of_two(2 * len(tree.nodes) + LANES)
            self._members = np.empty(len(tree.nodes), layout.MEMBER)
            self._bins = np.empty(max(size, power_of_two(2 * classes.state.records)), np.int32)
            self._hashed = Signatures(aligned(size, np.uint32), np.empty(size // LANES, np.uint8), self._bins)
            classes.state.hashed = size
        regroup(tree, classes.arrays, self._hashed, is_first, rebuilt, may_merge)

    def describe(self, classes: LiveRegistry, data: Resident | None, may_merge: bool) -> bool:
        """Returns False when the registry needs more room. Only a lean tree needs `data`."""
        wide = _NO_WIDE_ROWS
        if data is None:
            data = self.no_data
        elif self.state.lean and self.state.loose > _NODES_WORTH_BITMAPS:
            frequent = np.flatnonzero(self.item_counts() >= self.state.min_count)
            data.supply_affordable(frequent)
            if (
                _CELLS_FOR_A_CLASS * (classes.state.groups - classes.state.described)
                > data.table.starts[data.rows]
            ):
                wide = _wide_rows(data, int(frequent.max(initial=0)) // 64 + 1)
        status = describe(
            self.tree,
            classes.arrays,
            data.table,
            data.bitmaps,
            wide,
            self._scratch,
            self.order.items,
            self._members,
            self._bins,
            may_merge,
        )
        return status == layout.DONE

    def note_reshaping(self) -> None:
        """For the border's next review. Call it before the nodes are regrouped."""
        if self.state.loose or self.state.cut:
            mark_reshaped(self.tree, self.order.items, self._marks)
            self._has_marks = True

    def review_border(self, border: LiveRegistry) -> None:
        items, codes, resume = self.order.items, self._scratch.codes, False
        while review_border(self.tree, border.arrays, items, self._marks, codes, self._has_marks, resume):
            border.make_room(len(border) + 1024)
            resume = True
        self._has_marks = False
