"""Trying an update: its classes can be read, and then the engine is as it was."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace
from fractions import Fraction
from functools import partial

from fpstore.engine.arrays import NO_BASKETS, Batch, counters
from fpstore.engine.data import BasketSource, Resident
from fpstore.engine.growth import TreeTooLarge, new_trail, second_half
from fpstore.engine.kernels.layout import DEAD, LASTING, Tree
from fpstore.engine.kernels.trail import restore_classes, restore_counts, restore_shape
from fpstore.engine.maintainer import Maintainer
from fpstore.engine.threads import side_by_side
from fpstore.model.settings import Settings

# With no border to list, nothing under the threshold need be counted.
_NO_BORDER = Fraction(1)
_SUMS_WORTH_A_THREAD = 10_000


@contextmanager
def trial(
    engine: Maintainer, batch: Batch, item_count: int, settings: Settings, source: BasketSource
) -> Iterator[Maintainer]:
    """Gives an engine whose `classes` hold the update's difference, but not the kept classes' new supports.

    After an error, the engine's state is undefined.
    """
    min_count = settings.threshold.min_count(engine.transactions + batch.growth)
    settings = replace(settings, border_floor=_NO_BORDER)
    if engine.item_count and not engine.is_long_step(len(batch.slots), min_count):
        engine.make_item_room(item_count)
        before = _Before(engine, batch)
        engine.border, engine.border_floor, engine.max_patterns = None, _NO_BORDER, settings.max_patterns
        engine.levels(min_count).apply_to(engine.tree)
        try:
            engine.maintain(batch, item_count, min_count, source)
        except TreeTooLarge:
            before.restore_unsettled()
        else:
            yield engine
            before.restore()
            return
    other = Maintainer(engine.seed, settings, keep_border=False)
    other.classes = engine.classes.copy()
    other.build(
        engine.data.baskets_after(batch) if engine.data else source.everything(), item_count, settings
    )
    yield other


class _Before:
    """Starts the tree's trail, and holds what that does not."""

    _SETTINGS = ("border", "border_floor", "max_patterns", "transactions", "item_count", "min_count", "wear")

    def __init__(self, engine: Maintainer, batch: Batch) -> None:
        self._engine, self._batch, self._data = engine, batch, engine.data
        self._settings = {name: getattr(engine, name) for name in self._SETTINGS}
        self._sizes = len(engine.classes), engine.classes.state.generators
        self._rows = engine.data.row_of[batch.slots[: batch.deleted]] if engine.data else NO_BASKETS.slots
        self._state = engine.tree.state.copy()
        tree, state = engine.tree, counters(self._state)
        if len(tree.trail.nodes) < state.nodes or len(tree.trail.entries) < state.entries:
            engine.tree = tree = tree._replace(trail=new_trail(len(tree.nodes), len(tree.entries)))
        tree.trail.state["covered"], tree.trail.state["only_inserting"] = state.nodes, not batch.deleted

    def restore(self) -> None:
        engine = self._engine
        restore_classes(engine.classes.registry, *self._sizes)
        touched = self._restore_tree(engine.tree)
        if self._batch.deleted and engine.classes.state.stale and 4 * touched < engine.node_count:
            # Or every small trial would enter all signatures anew.
            engine.classify(may_merge=True)
        self._restore_rest()

    def restore_unsettled(self) -> None:
        tree = self._engine.tree
        self._restore_tree(tree)
        tree.nodes["flags"] &= LASTING
        tree.is_pending[:] = False
        self._restore_rest()

    def _restore_tree(self, tree: Tree) -> int:
        """Returns how many nodes the batch touched."""
        # The table of signatures may still point at the nodes that the trial added.
        tree.nodes["flags"][self._state[0]["nodes"] : tree.state[0]["nodes"]] = DEAD
        tree.state[:] = self._state
        restore_shape(tree)
        first, second = (
            partial(restore_counts, tree.nodes, tree.entries, half)
            for half in (tree.trail, second_half(tree.trail))
        )
        here, *_, there = tree.trail.state["sums"].tolist()
        if there > _SUMS_WORTH_A_THREAD:
            side_by_side(first, second)
        else:
            first()
            second()
        tree.trail.state[:] = 0
        return int(here + there)

    def _restore_rest(self) -> None:
        engine, data = self._engine, self._engine.data
        if data and data is self._data:
            data.release(engine.batch_table, self._rows)
        elif data:
            engine.data = Resident(data.baskets_after(self._batch.inverse()), engine.order)
        vars(engine).update(self._settings)
