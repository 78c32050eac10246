"""The classes that an update added and removed, with their true counts on both sides."""

from collections.abc import Callable, Iterator
from dataclasses import replace
from functools import cached_property
from typing import NamedTuple

import numpy as np

from fpstore.engine.arrays import Batch, Itemsets
from fpstore.engine.kernels.itemsets import count_in_baskets
from fpstore.engine.kernels.layout import PATTERN, TALLY, Array
from fpstore.engine.maintainer import Maintainer
from fpstore.model.changes import CHANGE_CODES, Changes, ClassChange, change_code
from fpstore.model.differential import ClosedPatterns, Gains
from fpstore.model.patterns import Items, ItemsetChanges

_ROWS_AT_A_TIME = 1 << 14

_NO_RECORDS = np.zeros(0, PATTERN), np.zeros(0, TALLY)

Namer = Callable[[Itemsets], list[Items]]


def gains(itemsets: Itemsets, batch: Batch) -> Array:
    """How much the batch adds to the support of each non-empty itemset."""
    counts = np.zeros((2, len(itemsets.offsets) - 1), np.int64)
    if len(itemsets.items) and len(batch.baskets.items):
        columns = np.zeros(max(itemsets.items.max(), batch.baskets.items.max()) + 1, np.int32)
        columns[itemsets.items] = 1
        used = np.flatnonzero(columns)
        columns[used] = np.arange(1, len(used) + 1)
        words = np.empty((len(used) + 1) * (min(len(batch.slots), _ROWS_AT_A_TIME) + 63 >> 6), np.uint64)
        for side, first, end in ((0, 0, batch.deleted), (1, batch.deleted, len(batch.slots))):
            for start in range(first, end, _ROWS_AT_A_TIME):
                stop = min(end, start + _ROWS_AT_A_TIME)
                count_in_baskets(itemsets, batch.baskets, start, stop, columns, words, counts[side])
    return counts[1] - counts[0]


class Moved(NamedTuple):
    """Closed patterns that were added, or that were removed."""

    itemsets: Itemsets
    old_supports: Array
    new_supports: Array
    codes: Array


class Difference(Changes):
    """What the engine's last update did. It keeps what it needs, so it outlives later updates."""

    def __init__(
        self,
        engine: Maintainer,
        batch: Batch,
        old_min_count: int,
        name: Namer,
        closed_patterns: Callable[[], ClosedPatterns],
    ) -> None:
        classes = engine.classes
        super().__init__(engine.transactions, engine.min_count, len(engine.classes), closed_patterns)
        self.max_size = engine.settings.max_size
        self.deleted, self.inserted = batch.deleted, len(batch.slots) - batch.deleted
        self._batch, self._old_min_count, self._pool = batch, old_min_count, classes.arrays.pool
        self._name, self._from_nothing = name, self.transactions == batch.growth
        self._added = classes.records(classes.added) if classes.state.added else _NO_RECORDS
        self._removed = classes.records(classes.removed) if classes.state.removed else _NO_RECORDS

    def _moved(self, records: tuple[Array, Array], removed: bool) -> Moved:
        patterns, tallies = records
        itemsets = Itemsets.gathered(self._pool, patterns["start"], patterns["size"])
        known = tallies["previous" if removed else "support"].astype(np.int64)
        gained = known if self._from_nothing else gains(itemsets, self._batch)
        old, new = (known, known + gained) if removed else (known - gained, known)
        return Moved(itemsets, old, new, change_code(old, new, self._old_min_count, self.min_count, removed))

    @cached_property
    def added(self) -> Moved:
        return self._moved(self._added, removed=False)

    @cached_property
    def removed(self) -> Moved:
        return self._moved(self._removed, removed=True)

    def _class_changes(self) -> Iterator[ClassChange]:
        for itemsets, old, new, codes in (self.added, self.removed):
            yield from map(
                ClassChange.decoded, codes.tolist(), self._name(itemsets), old.tolist(), new.tolist()
            )

    def counts(self) -> dict[str, int]:
        counts = dict.fromkeys(("winner", "loser", "split", "merged"), 0)
        for code, count in enumerate(np.bincount(np.concatenate([self.added.codes, self.removed.codes]))):
            counts[CHANGE_CODES[code][0]] += int(count)
        return counts

    def started_from_nothing(self) -> None:
        """For a first build whose baskets were never in one batch."""
        self.inserted, self._from_nothing = self.transactions, True

    def itemsets(self) -> ItemsetChanges:
        found = super().itemsets()
        if self._from_nothing:
            found.winners[:] = [replace(winner, old_support=0) for winner in found.winners]
        return found

    def _gains(self) -> Gains:
        baskets, deleted = self._name(self._batch.baskets), self._batch.deleted
        return Gains(baskets[:deleted], baskets[deleted:])
