"""The engine: one exact update for any mix of insertions, deletions and a new threshold.

`Maintainer.maintain` is the thesis's PSM+, PSM- and PSM-delta. The rest decides at which count to run it,
and when building anew is cheaper.
"""

from __future__ import annotations

from copy import copy
from dataclasses import dataclass
from functools import partial
from typing import NamedTuple

import numpy as np

from fpstore.engine import target
from fpstore.engine.allowance import Allowance, TreeTooLarge, is_wasteful
from fpstore.engine.arrays import NO_BASKETS, Batch, Itemsets
from fpstore.engine.build import Grow, LocalGrowth, is_young_and_wide, join_partitions
from fpstore.engine.data import BasketReader, Fetched, Resident
from fpstore.engine.growth import forget_border
from fpstore.engine.kernels.layout import ROOT, Array, Tree
from fpstore.engine.kernels.lookup import list_generators, spell_nodes
from fpstore.engine.levels import Levels
from fpstore.engine.live_registry import LiveRegistry
from fpstore.engine.live_tree import LiveTree
from fpstore.engine.order import Order
from fpstore.engine.passes import GrowthInPasses, Parts, read_parts
from fpstore.engine.rules import RuleCount
from fpstore.model.errors import InputError, PatternLimitError
from fpstore.model.settings import Settings
from fpstore.model.threshold import MAX_COUNT

# Below this many baskets, maintaining is never much slower than building.
_FEW_BASKETS = 1000
_FEW_NODES = 5000
_ITEMS_FOR_A_PATTERN = 256


class Wear(NamedTuple):
    """How far the tree has come since its item order was chosen."""

    baskets_left: int
    nodes_for_a_generator: float


_WORN_OUT = Wear(-1, 1.0)


@dataclass(slots=True)
class Step:
    """One update under way. With a target it may visit several counts; the registrys give the net change."""

    batch: Batch  # until the tree has it
    stored: BasketReader | None
    grow: Grow | None = None  # once the tree has had to be built
    prefers_lean: bool = False
    visits: int = 0


class Maintainer:
    """Keeps `classes`, and `border` if asked, equal to the patterns of the baskets given so far.

    After an error its state is undefined.
    """

    live: LiveTree

    def __init__(self, seed: Array, settings: Settings, keep_border: bool) -> None:
        self.seed, self.settings = seed, settings
        self.classes = LiveRegistry()
        self.border = LiveRegistry() if keep_border else None
        self.data: Resident | None = None
        self.transactions = self.item_count = self.min_count = 0
        self.rebuilt, self.has_new_size, self.wear = False, False, _WORN_OUT
        self.rule_count, self.choice = RuleCount(), target.Choice()

    @property
    def reason(self) -> str | None:
        """With a target, why the last update chose `min_count`: a clause to follow "because"."""
        return self.choice.reason

    def update(
        self, batch: Batch, item_count: int, settings: Settings, stored: BasketReader | None = None
    ) -> None:
        """Item ids are below `item_count`. `stored` is read only while the baskets are not in memory."""
        # Tables hold slots as int32.
        if len(batch.slots) and batch.slots[batch.slots.argmax()] > MAX_COUNT:
            raise InputError(f"a space can number only {MAX_COUNT + 1:,} baskets; start a new one")
        self._run(Step(batch, stored), self.transactions + batch.growth, item_count, settings)

    def build(self, baskets: Batch, item_count: int, settings: Settings) -> None:
        """Replace the tree. The catalogs still give the difference from the old one."""
        self._build(Step(baskets, None), len(baskets.slots), item_count, settings)

    def build_from(self, parts: Parts, item_count: int, settings: Settings) -> None:
        """The same in bounded memory, from baskets that repeat no item. Too many to hold are read again."""
        self.data, self.item_count, step = None, item_count, Step(NO_BASKETS, None)
        transactions = self._prepare_growth(step, read_parts(parts, item_count, self.seed))
        self._build(step, transactions, item_count, settings)

    def build_with(self, grow: Grow, transactions: int, item_count: int, settings: Settings) -> None:
        """The same, from baskets that only `grow` can read. It may be called several times."""
        self._build(Step(NO_BASKETS, None, grow), transactions, item_count, settings)

    def _build(self, step: Step, transactions: int, item_count: int, settings: Settings) -> None:
        self.data, self.wear, self.choice = None, _WORN_OUT, target.NO_CHOICE
        self._run(step, transactions, item_count, settings)

    def _run(self, step: Step, transactions: int, item_count: int, settings: Settings) -> None:
        old = self.settings
        if settings is not old and (settings.border_floor, settings.max_size) != (
            old.border_floor,
            old.max_size,
        ):
            self.wear = _WORN_OUT
        self.settings, self.transactions, self.item_count = settings, transactions, item_count
        self.rebuilt, self.has_new_size = False, settings.max_size != old.max_size
        if self.has_new_size:
            self.rule_count = RuleCount()
        if settings.threshold.target:
            self.choice = target.steer(self, step, self.choice if settings == old else target.Choice())
        else:
            self.choice = target.NO_CHOICE
            self.visit(step, settings.threshold.min_count(transactions), settings.max_patterns)
            if self.classes.state.generators > settings.max_patterns:
                raise PatternLimitError("max_patterns", settings.max_patterns, self.min_count)
            if not self.rule_count.fits(self):
                raise PatternLimitError("max_rules", settings.max_rules, self.min_count)
        if self.border is not None:
            self.live.review_border(self.border)

    def visit(self, step: Step, min_count: int, most: int, anew: bool = False) -> None:
        """Bring the tree and classes to a count. Past `most` generators it may raise PatternLimitError."""
        batch, step.batch = step.batch, NO_BASKETS
        can_count = self.data or step.stored or min_count >= self.min_count
        if can_count and not anew and not self._pays_to_rebuild(batch, min_count):
            try:
                self.maintain(step, batch, min_count, most)
                return
            except TreeTooLarge:
                # A stale order can inflate the tree, so only a build can tell if the limit is passed.
                batch = NO_BASKETS
        self._rebuild(step, batch, min_count, most)

    def maintain(self, step: Step, batch: Batch, min_count: int, most: int) -> None:
        """One visit that never builds. Raises TreeTooLarge."""
        self.make_item_room(self.item_count)
        live, old_min_count, self.min_count = self.live, self.min_count, min_count
        if min_count != old_min_count:
            live.set_levels(self.levels(min_count, live.state.lean))
        if len(batch.slots):
            self._psm_plus_and_minus(batch)
        if min_count != old_min_count:
            self._psm_delta(old_min_count)
        if live.state.lean and not self.data and step.stored:
            self.hold(step.stored.everything())
        if live.state.pending:
            self._discover_classes(step.stored, most)
        self.split_and_merge(step, rebuilt=False, may_merge=batch.deleted > 0)

    def _psm_plus_and_minus(self, batch: Batch) -> None:
        """PSM+ for the batch's insertions and PSM- for its deletions: one support update, with a sign."""
        self.wear = Wear(self.wear[0] - len(batch.slots), self.wear[1])
        table = self.live.indexed(batch)
        if self.data and not self.data.absorb(table, batch.deleted):
            self.hold(self.data.baskets_after(batch))
        self.live.push(batch, table)

    def _psm_delta(self, old_min_count: int) -> None:
        """PSM-delta: a new threshold changes no support, so it only marks the nodes that it passed."""
        self.live.mark_crossings(old_min_count)

    def _discover_classes(self, stored: BasketReader | None, most: int) -> None:
        """All three end with enumNewEC on the marked nodes, which also cuts what is no longer frequent."""
        if self.data:
            self.data.trim()
        # With no baskets to read, the threshold has only risen, and nothing is counted.
        data = self.data or (Fetched(stored, self.order) if stored else self.live.no_data)

        def supply(wanted: Array) -> Resident | Fetched:
            assert self.data or stored
            if not self.data and stored and stored.prefers_everything(int(np.count_nonzero(wanted))):
                self.hold(stored.everything())
            else:
                (self.data or data).supply(wanted)
            return self.data or data

        self.live.settle(data, supply, self._allowance(most, self.live.state.lean))

    def split_and_merge(self, step: Step, rebuilt: bool, may_merge: bool) -> None:
        """Turn the settled tree's changes into changes of the classes."""
        live, classes, is_first = self.live, self.classes, not step.visits
        step.visits += 1
        if self.border is not None and not self.rebuilt:
            live.note_reshaping()
        if not is_first:
            classes.net_events()
            self.rule_count = RuleCount()
        live.regroup(classes, is_first, rebuilt, may_merge)
        while not live.describe(classes, self.data, may_merge):
            if classes.state.pool > _ITEMS_FOR_A_PATTERN * (self.settings.max_patterns + 1_000_000):
                limit = self.settings.max_patterns
                overflow = None if classes.state.generators > limit else "items in closed patterns"
                raise PatternLimitError("max_patterns", limit, self.min_count, overflow=overflow)
            classes.make_room(int(classes.state.groups - classes.state.described))
        if not is_first:
            classes.net_events()

    def is_long_step(self, batch: Batch, transactions_before: int, min_count: int) -> bool:
        """Whether building costs less than maintaining."""
        halved = 2 * min_count < self.min_count and transactions_before > _FEW_BASKETS
        return halved or len(batch.slots) > max(_FEW_BASKETS, transactions_before // 2)

    def _pays_to_rebuild(self, batch: Batch, min_count: int) -> bool:
        baskets_left, usual_nodes = self.wear
        if len(batch.slots) > baskets_left or self.is_long_step(
            batch, self.transactions - batch.growth, min_count
        ):
            return True
        state, generators = self.live.state, self.classes.state.generators
        if 3 * state.free > 2 * state.nodes + 3 * (_FEW_NODES + self.transactions):
            return True
        return bool(generators and state.nodes - state.free > 2 * usual_nodes * generators + _FEW_NODES)

    def levels(self, min_count: int, lean: bool) -> Levels:
        return Levels.at(min_count, self.settings, lean, self.border is not None)

    def _allowance(self, generators: int, lean: bool) -> Allowance:
        return Allowance.to_build(generators, self.transactions, self.item_count, lean)

    def growth(self, step: Step, batch: Batch) -> Grow:
        """How this update builds. `batch` is what `data` lacks."""
        stored = step.stored
        if step.grow is None:
            if stored and stored.grow_elsewhere:
                step.grow = partial(stored.grow_elsewhere, self.item_count, self.seed)
            elif self.data:
                self._prepare_growth(step, self.data.baskets_after(batch))
            else:
                self._prepare_growth(
                    step, read_parts(stored.parts, self.item_count, self.seed) if stored else batch
                )
        assert step.grow is not None
        return step.grow

    def _prepare_growth(self, step: Step, baskets: Batch | GrowthInPasses) -> int:
        """Returns how many baskets there are."""
        self.data = None
        if isinstance(baskets, GrowthInPasses):
            step.grow = baskets
            return baskets.transactions
        step.prefers_lean = is_young_and_wide(baskets)
        step.grow = LocalGrowth(baskets, self.item_count, self.seed)
        return len(baskets.slots)

    def _rebuild(self, step: Step, batch: Batch, min_count: int, most: int) -> None:
        """A full tree if that is small enough, or else a lean one, whose size is that of the result."""
        grow = self.growth(step, batch)
        self.min_count, self.rebuilt, self.wear = min_count, True, _WORN_OUT
        for lean in (True,) if step.prefers_lean or self.settings.max_size else (False, True):
            vars(self).pop("live", None)
            allowance = self._allowance(most, lean)
            try:
                self._plant(grow, self.levels(min_count, lean), allowance)
            except TreeTooLarge as error:
                if error.generators > most or (lean and not error.only_entries):
                    break
                if lean:
                    overflow = "almost frequent itemsets"
                    raise PatternLimitError("max_patterns", most, min_count, overflow=overflow) from None
                continue
            self.split_and_merge(step, rebuilt=True, may_merge=False)
            generators = self.classes.state.generators
            if lean or generators > most or not is_wasteful(self.tree, generators, allowance.tolerated):
                self.wear = Wear(max(_FEW_BASKETS, self.transactions), self.node_count / (generators + 1))
                return
        raise PatternLimitError("max_patterns", most, min_count)

    def _plant(self, grow: Grow, levels: Levels, allowance: Allowance) -> None:
        order, counts, partitions, signature, self.data = grow(levels, allowance)
        allowance.forget()
        self.live = LiveTree(join_partitions(partitions, counts, levels), order)
        root = self.tree.nodes[ROOT]
        root["support"], (root["low"], root["high"]) = self.transactions, signature

    def sharing_the_tree(self, settings: Settings, growth: int) -> Maintainer:
        """An engine without a border that works on this one's arrays, after N has changed by `growth`."""
        other = copy(self)
        other.settings, other.border, other.rebuilt = settings, None, False
        other.transactions += growth
        return other

    def fork(self) -> Maintainer:
        """An engine without a border that shares only the baskets with this one."""
        other = self.sharing_the_tree(self.settings, 0)
        other.classes, other.rule_count = self.classes.copy(), copy(self.rule_count)
        if self.has_tree:
            other.live = self.live.copy()
        return other

    def drop_border(self) -> None:
        """For an engine whose border will not be read again."""
        self.border = None

    def hold(self, baskets: Batch) -> None:
        """Keep all the baskets in memory, so that updates read no stored ones."""
        self.data = Resident(baskets, self.order)

    def make_item_room(self, item_count: int) -> None:
        if item_count > self.live.order.room:
            self.live = self.live.widened(item_count)
            if self.data:
                self.hold(self.data.baskets_after(NO_BASKETS))

    @property
    def has_tree(self) -> bool:
        return "live" in vars(self)

    @property
    def tree(self) -> Tree:
        return self.live.tree

    @property
    def order(self) -> Order:
        return self.live.order

    @property
    def node_count(self) -> int:
        return self.live.node_count

    def item_counts(self) -> Array:
        """The support of each code."""
        return self.live.item_counts()

    def list_border(self) -> LiveRegistry:
        """The border of an engine that does not keep it, and that holds its baskets."""
        live, data, lean = self.live, self.data, self.live.state.lean
        assert data is not None
        live.set_levels(Levels.at(self.min_count, self.settings, lean, with_border=True))
        live.mark_crossings(self.min_count)
        live.settle(data, data.supplied, None)
        if live.state.cut:  # Nodes that were no generators any more.
            self.split_and_merge(Step(NO_BASKETS, None), rebuilt=False, may_merge=False)
        live.review_border(border := LiveRegistry())
        forget_border(self.tree.entries[: live.state.entries])
        live.set_levels(self.levels(self.min_count, lean))
        return border

    def generator_counts(self, classes: Array) -> Array:
        return self.classes.arrays.patterns["generators"][classes]

    def generator_nodes(self, classes: Array) -> Array:
        """The generators of these classes, class by class."""
        nodes = np.empty(self.generator_counts(classes).sum(), np.uint32)
        list_generators(self.tree, self.classes.arrays, np.ascontiguousarray(classes, np.int32), nodes)
        return nodes

    def spell(self, nodes: Array) -> Itemsets:
        offsets, items = np.empty(len(nodes) + 1, np.int64), np.empty(12 * len(nodes), np.int32)
        spell_nodes(self.tree.nodes, self.order.items, nodes, offsets, items)
        if offsets[-1] > len(items):
            items = np.empty(offsets[-1], np.int32)
            spell_nodes(self.tree.nodes, self.order.items, nodes, offsets, items)
        return Itemsets(items[: offsets[-1]], offsets)
