"""Trying an update: its classes can be read, and then the engine is as it was."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace
from fractions import Fraction
from functools import partial

from fpstore.engine.allowance import TreeTooLarge
from fpstore.engine.arrays import NO_BASKETS, Batch, counters
from fpstore.engine.data import BasketReader
from fpstore.engine.growth import new_trail, second_half
from fpstore.engine.kernels.layout import DEAD, LASTING
from fpstore.engine.kernels.trail import restore_classes, restore_counts, restore_shape
from fpstore.engine.maintainer import Maintainer, Step
from fpstore.engine.threads import side_by_side
from fpstore.model.errors import PatternLimitError
from fpstore.model.settings import Settings

# With no border to list, nothing under the threshold need be counted.
_NO_BORDER = Fraction(1)
_SUMS_WORTH_A_THREAD = 10_000


@contextmanager
def trial(
    engine: Maintainer, batch: Batch, item_count: int, settings: Settings, stored: BasketReader | None
) -> Iterator[Maintainer]:
    """Gives another engine, whose `classes` hold the update's difference, but not the kept classes' supports.

    Rules matter only to a target's choice, since a trial stores none. After an error, the engine's state is
    undefined.
    """
    if not settings.threshold.target:
        settings = replace(settings, min_confidence=None)
    if engine.has_tree:
        engine.make_item_room(item_count)
    if _can_keep_a_trail(engine, batch, settings):
        tried = engine.sharing_the_tree(replace(settings, border_floor=_NO_BORDER), batch.growth)
        tried.item_count = item_count
        with _baskets_lent(engine, tried, batch):
            trail = _Trail(engine, batch)
            if trail.maintain(tried, stored):
                yield tried
                trail.restore()
                return
    tried = engine.fork()
    with _baskets_lent(engine, tried, batch):
        tried.update(batch, item_count, settings, stored)
        yield tried


def _can_keep_a_trail(engine: Maintainer, batch: Batch, settings: Settings) -> bool:
    """A trail covers one visit to one count, in a full tree."""
    if settings.threshold.target or settings.max_size or not engine.has_tree or engine.live.state.lean:
        return False
    min_count = settings.threshold.min_count(engine.transactions + batch.growth)
    return not engine.is_long_step(batch, engine.transactions, min_count)


@contextmanager
def _baskets_lent(engine: Maintainer, tried: Maintainer, batch: Batch) -> Iterator[None]:
    """The engine gets its baskets back without the batch, and keeps those that the trial had to read."""
    data = engine.data
    take_back = data.before_absorbing(batch) if data else None
    yield
    if take_back:
        take_back()
    if tried.data and tried.data is not data and engine.has_tree and not tried.rebuilt:
        engine.hold(tried.data.baskets_after(batch.inverse()))


class _Trail:
    """Starts the tree's trail, and holds what that does not."""

    def __init__(self, engine: Maintainer, batch: Batch) -> None:
        self._engine, self._live, self._batch = engine, engine.live, batch
        self._sizes = len(engine.classes), engine.classes.state.generators
        self._state = engine.tree.state.copy()
        tree, state = engine.tree, counters(self._state)
        if len(tree.trail.nodes) < state.nodes or len(tree.trail.entries) < state.entries:
            self._live.tree = tree = tree._replace(trail=new_trail(len(tree.nodes), len(tree.entries)))
        tree.trail.state["covered"], tree.trail.state["only_inserting"] = state.nodes, not batch.deleted

    def maintain(self, tried: Maintainer, stored: BasketReader | None) -> bool:
        """False, with the tree restored, if it grew too large to tell."""
        settings = tried.settings
        min_count, most = settings.threshold.min_count(tried.transactions), settings.max_patterns
        self._live.set_levels(tried.levels(min_count, lean=False))
        try:
            tried.maintain(Step(NO_BASKETS, stored), self._batch, min_count, most)
        except TreeTooLarge:
            self._restore_tree()
            self._live.tree.nodes["flags"] &= LASTING
            self._live.tree.is_pending[:] = False
            return False
        if tried.classes.state.generators > most:
            raise PatternLimitError("max_patterns", most, min_count)
        return True

    def restore(self) -> None:
        engine = self._engine
        restore_classes(engine.classes.arrays, *self._sizes)
        touched = self._restore_tree()
        if self._batch.deleted and engine.classes.state.stale and 4 * touched < engine.node_count:
            # Or every small trial would enter all signatures anew.
            engine.split_and_merge(Step(NO_BASKETS, None), rebuilt=False, may_merge=True)

    def _restore_tree(self) -> int:
        """Returns how many nodes the batch touched."""
        tree = self._live.tree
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
