"""The engine: one exact update for any mix of insertions, deletions and a new threshold."""

from __future__ import annotations

from collections.abc import Callable
from functools import partial
from typing import NamedTuple

import numpy as np

from fpstore.engine.arrays import NO_BASKETS, Batch, Itemsets, aligned, counters, power_of_two
from fpstore.engine.build import Allowance, Grown, Levels, census, grow_locally, join_partitions
from fpstore.engine.catalog import Catalog
from fpstore.engine.data import BasketSource, Fetched, Resident, new_table
from fpstore.engine.growth import TreeTooLarge, forget_border, new_scratch, settled, with_item_room
from fpstore.engine.kernels import layout
from fpstore.engine.kernels.border import MARKS, review_border
from fpstore.engine.kernels.classes import describe, regroup
from fpstore.engine.kernels.intrinsics import LANES
from fpstore.engine.kernels.layout import ROOT, Array, Signatures, Tree
from fpstore.engine.kernels.lookup import list_generators, spell_nodes
from fpstore.engine.kernels.push import mark_crossings
from fpstore.engine.kernels.tables import index_baskets
from fpstore.engine.order import Order
from fpstore.engine.pushing import Pusher
from fpstore.model.errors import InputError, PatternLimitError
from fpstore.model.settings import Settings
from fpstore.model.threshold import MAX_COUNT, count_at

# Below this many baskets, maintaining is never much slower than building.
_FEW_BASKETS = 1000
_NODES_FOR_A_PATTERN, _ENTRIES_FOR_A_PATTERN, _ITEMS_FOR_A_PATTERN = 3, 12, 64


def _allowance_to_grow(nodes: int, entries: int) -> Allowance:
    return Allowance(3 * nodes + 100_000, 4 * entries + 1_000_000)


class Wear(NamedTuple):
    """How far the tree has come since its item order was chosen."""

    baskets_left: int
    nodes_for_a_generator: float


class Maintainer:
    """Keeps `classes`, and `border` if asked, equal to the patterns of the baskets given so far.

    After an error its state is undefined.
    """

    def __init__(self, seed: Array, settings: Settings, keep_border: bool) -> None:
        self.seed, self.border_floor, self.max_patterns = seed, settings.border_floor, settings.max_patterns
        self.classes = Catalog()
        self.border = Catalog() if keep_border else None
        self.data: Resident | None = None
        self.transactions = self.item_count = self.min_count = 0
        self.rebuilt = False
        self.wear = Wear(-1, 1.0)
        self._marks, self._codes = np.zeros(MARKS, np.uint8), np.zeros(layout.MAX_DEPTH + 1, np.uint32)

    def adopt(self, tree: Tree, order: Order) -> None:
        self.order, self._scratch = order, new_scratch(order.room)
        self.batch_table = new_table(64, 4096, 4096, order.room)
        self._members = np.empty(0, layout.MEMBER)
        self.tree, self._state = tree, counters(tree.state)
        self._pusher = Pusher(tree)

    def _configure(self, settings: Settings) -> None:
        if settings.border_floor is not self.border_floor and settings.border_floor != self.border_floor:
            self.wear = Wear(-1, 1.0)
        self.border_floor, self.max_patterns = settings.border_floor, settings.max_patterns

    def levels(self, min_count: int) -> Levels:
        floor_count = count_at(self.border_floor, min_count)
        return Levels(min_count, floor_count, max(1, floor_count * 5 // 8))

    def update(
        self, batch: Batch, item_count: int, settings: Settings, source: BasketSource | None = None
    ) -> None:
        """Item ids are below `item_count`. `source` is read only while the baskets are not in memory."""
        # Arriving slots ascend, and tables hold them as int32.
        if len(batch.slots) and batch.slots[-1] > MAX_COUNT:
            raise InputError(f"a space can number only {MAX_COUNT + 1:,} baskets; start a new one")
        self._configure(settings)
        transactions = self.transactions + batch.growth
        min_count = settings.threshold.min_count(transactions)
        if not self.pays_to_rebuild(len(batch.slots), min_count):
            try:
                self.maintain(batch, item_count, min_count, source)
                return
            except TreeTooLarge:
                # A stale order can inflate the tree, so only a build can tell if the limit is passed.
                batch = NO_BASKETS
        if source and source.grow_elsewhere:
            grow = partial(source.grow_elsewhere, item_count, self.seed)
            self.build_with(grow, transactions, item_count, settings)
            return
        if self.data is None:
            baskets = source.everything() if source else batch
        else:
            baskets, self.data = self.data.baskets_after(batch), None
        self.build(baskets, item_count, settings)

    def is_long_step(self, batch_size: int, min_count: int) -> bool:
        """Whether building costs less than maintaining."""
        halved = 2 * min_count < self.min_count and self.transactions > _FEW_BASKETS
        return halved or batch_size > max(_FEW_BASKETS, self.transactions // 2)

    def pays_to_rebuild(self, batch_size: int, min_count: int) -> bool:
        baskets_left, usual_nodes = self.wear
        if batch_size > baskets_left or self.is_long_step(batch_size, min_count):
            return True
        generators = self.classes.state.generators
        return bool(generators and self.node_count > 2 * usual_nodes * generators + 5000)

    @property
    def node_count(self) -> int:
        return self._state.nodes - self._state.free

    def build(self, baskets: Batch, item_count: int, settings: Settings) -> None:
        def grow(levels: Levels, allowance: Allowance) -> Grown:
            counts, signature = census(baskets, item_count, self.seed)
            self.data = data = Resident(baskets, Order.commonest_first(counts, self.seed))
            partitions = grow_locally(data, levels, allowance)
            return Grown(data.order, data.table.lists["size"], partitions, signature)

        self.build_with(grow, len(baskets.slots), item_count, settings)

    def build_with(
        self,
        grow: Callable[[Levels, Allowance], Grown],
        transactions: int,
        item_count: int,
        settings: Settings,
    ) -> None:
        """Replace the tree. The catalogs still give the difference from the old one."""
        self._configure(settings)
        min_count = settings.threshold.min_count(transactions)
        self.transactions, self.item_count, self.min_count = transactions, item_count, min_count
        self.rebuilt, self.data, levels = True, None, self.levels(min_count)
        limit = self.max_patterns + 10_000
        allowance = Allowance(_NODES_FOR_A_PATTERN * limit, _ENTRIES_FOR_A_PATTERN * limit + 64 * item_count)
        try:
            order, counts, partitions, signature = grow(levels, allowance)
        except TreeTooLarge:
            raise PatternLimitError("max_patterns", self.max_patterns, min_count) from None
        self.adopt(join_partitions(partitions, counts, levels), order)
        del partitions
        root = self.tree.nodes[ROOT]
        root["support"], (root["low"], root["high"]) = transactions, signature
        self.classify(may_merge=False)
        self.wear = Wear(
            max(_FEW_BASKETS, transactions), self.node_count / (self.classes.state.generators + 1)
        )

    def drop_border(self) -> None:
        """For an engine whose border will not be read again."""
        self.border = None

    def hold(self, baskets: Batch) -> None:
        """Keep all the baskets in memory, so that updates read no source."""
        self.data = self.data or Resident(baskets, self.order)

    def make_item_room(self, item_count: int) -> None:
        if item_count > self.order.room:
            order = self.order.widened(item_count)
            self.adopt(with_item_room(self.tree, order.room), order)
            if self.data:
                self.data = Resident(self.data.baskets_after(NO_BASKETS), order)

    def maintain(self, batch: Batch, item_count: int, min_count: int, source: BasketSource | None) -> None:
        """An update that never builds. Raises TreeTooLarge."""
        self.rebuilt, rows, cells = False, len(batch.slots), len(batch.baskets.items)
        self.make_item_room(item_count)
        if rows > len(self.batch_table.slots) or cells > len(self.batch_table.cells):
            self.batch_table = new_table(2 * rows + 64, 2 * cells + 4096, 2 * cells + 4096, self.order.room)
        old_min_count = self.min_count
        self.transactions += batch.growth
        self.item_count, self.min_count = item_count, min_count
        self.wear = Wear(self.wear[0] - rows, self.wear[1])

        index_baskets(self.batch_table, self._scratch.marks, self.order.codes, self.seed, *batch.arrays(), 0)
        if self.data and not self.data.absorb(self.batch_table, batch.deleted):
            self.data = Resident(self.data.baskets_after(batch), self.order)
        if min_count != old_min_count:
            self.levels(min_count).apply_to(self.tree)
        self._pusher.push(self.tree, self.batch_table, self._scratch, batch.deleted, cells)
        if min_count != old_min_count:
            mark_crossings(self.tree, old_min_count)
        if self._state.pending:
            self._settle(source)
        self.classify(may_merge=batch.deleted > 0)

    def _settle(self, source: BasketSource | None) -> None:
        allowance = _allowance_to_grow(self._state.nodes, self._state.entries)
        if self.data:
            self.data.trim()
            data: Resident | Fetched = self.data
        else:
            assert source is not None
            data = Fetched(source, self.order)

        def check_size(tree: Tree) -> None:
            allowance.check(0, self._state.nodes, self._state.entries)

        def supply(wanted: Array) -> Resident | Fetched:
            if not self.data and source and source.prefers_everything(int(np.count_nonzero(wanted))):
                self.data = Resident(source.everything(), self.order)
                return self.data
            (self.data or data).supply(wanted)
            return self.data or data

        self.tree, self._scratch = settled(self.tree, self._scratch, data, check_size, supply)

    def classify(self, may_merge: bool) -> None:
        """Turn the settled tree's changes into changes of the catalogs."""
        tree, classes = self.tree, self.classes
        if self.border is not None:
            self._review_border(self.border)
        if len(self._members) < len(tree.nodes):
            size = power_of_two(2 * len(tree.nodes) + LANES)
            self._members = np.empty(len(tree.nodes), layout.MEMBER)
            self._slots = np.empty(max(size, power_of_two(2 * len(classes))), np.int32)
            self._hashed = Signatures(
                aligned(size, np.uint32), np.empty(size // LANES, np.uint8), self._slots
            )
            classes.state.hashed = size
        regroup(tree, classes.registry, self._hashed, self.rebuilt, may_merge)
        while describe(tree, classes.registry, self.order.items, self._members, self._slots) != layout.DONE:
            self._check_limit()
            classes.make_room(int(classes.state.groups - classes.state.described))
        self._check_limit()

    def list_border(self) -> Catalog:
        """The border of an engine that does not keep it."""
        self._review_border(border := Catalog())
        forget_border(self.tree.entries[: self._state.entries])
        return border

    def _review_border(self, border: Catalog) -> None:
        resume = 0
        while review_border(self.tree, border.registry, self.order.items, self._marks, self._codes, resume):
            border.make_room(len(border) + 1024)
            resume = 1

    def _check_limit(self) -> None:
        state, limit = self.classes.state, self.max_patterns
        if state.generators > limit or state.pool > 4 * _ITEMS_FOR_A_PATTERN * (limit + 10_000):
            raise PatternLimitError("max_patterns", limit, self.min_count)

    def item_counts(self) -> Array:
        """The support of each code."""
        root = self.tree.nodes[ROOT]
        return self.tree.entries["count"][root["first"] : root["first"] + root["size"]]

    def generator_counts(self, classes: Array) -> Array:
        return self.classes.registry.patterns["generators"][classes]

    def generator_nodes(self, classes: Array) -> Array:
        """The generators of these classes, class by class."""
        nodes = np.empty(self.generator_counts(classes).sum(), np.uint32)
        list_generators(self.tree, self.classes.registry, np.ascontiguousarray(classes, np.int32), nodes)
        return nodes

    def spell(self, nodes: Array) -> Itemsets:
        offsets, items = np.empty(len(nodes) + 1, np.int64), np.empty(12 * len(nodes), np.int32)
        spell_nodes(self.tree.nodes, self.order.items, nodes, offsets, items)
        if offsets[-1] > len(items):
            items = np.empty(offsets[-1], np.int32)
            spell_nodes(self.tree.nodes, self.order.items, nodes, offsets, items)
        return Itemsets(items[: offsets[-1]], offsets)
