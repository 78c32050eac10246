"""`PatternSpace`: the engine with no database."""

from collections.abc import Iterable
from dataclasses import replace
from functools import partial
from itertools import islice
from operator import index

import numpy as np

from fpstore.engine.arrays import NO_BASKETS, Batch
from fpstore.engine.difference import Difference
from fpstore.engine.live_registry import LiveRegistry
from fpstore.engine.maintainer import Maintainer
from fpstore.engine.numbering import Numbering
from fpstore.engine.order import new_seed
from fpstore.model.baskets import require_collection
from fpstore.model.changes import Changes
from fpstore.model.differential import ClosedPatterns
from fpstore.model.errors import InputError, OutdatedError
from fpstore.model.listing import ItemsetListing
from fpstore.model.options import refusing_unknown_options
from fpstore.model.patterns import EquivalenceClass, Item, Itemset
from fpstore.model.settings import Settings
from fpstore.model.threshold import Share


class PatternSpace:
    """The frequent classes of some baskets, kept exact in memory. Tids are 0, 1, 2, ..."""

    @refusing_unknown_options
    def __init__(
        self,
        baskets: Iterable[Iterable[Item]] = (),
        min_support: Share | None = None,
        min_count: int | None = None,
        border_floor: Share | None = None,
        max_patterns: int | None = None,
        *,
        target_patterns: int | None = None,
        max_size: int | None = None,
    ) -> None:
        """With no threshold, the minimum count is chosen for the default target."""
        self._settings = Settings().replaced(
            {
                "min_support": min_support,
                "min_count": min_count,
                "target_patterns": target_patterns,
                "border_floor": border_floor,
                "max_patterns": max_patterns,
                "max_size": max_size,
            }
        )
        self._numbering, self._next_tid, self._version, self._seed = Numbering(), 0, 0, new_seed()
        self._build(self._arriving(baskets), self._settings)
        self._next_tid = self._engine.transactions

    def _build(self, baskets: Batch, settings: Settings) -> None:
        self._engine = Maintainer(self._seed, settings, keep_border=False)
        self._engine.build(baskets, len(self._numbering.names), settings)

    def __len__(self) -> int:
        return len(self._engine.classes)

    def __repr__(self) -> str:
        return f"<PatternSpace: {len(self):,} classes in {self.transactions:,} baskets>"

    @property
    def transactions(self) -> int:
        return self._engine.transactions

    @property
    def min_count(self) -> int:
        return self._engine.min_count

    @refusing_unknown_options
    def update(
        self,
        insert: Iterable[Iterable[Item]] | None = None,
        delete: Iterable[int] | None = None,
        min_support: Share | None = None,
        min_count: int | None = None,
        *,
        target_patterns: int | None = None,
    ) -> Changes:
        """Apply any mix of new baskets, deleted tids and a new threshold. An error changes nothing."""
        engine, settings = self._engine, self._settings
        threshold = settings.threshold.replaced(min_support, min_count, target_patterns)
        if threshold is not settings.threshold:
            settings = replace(settings, threshold=threshold)
        if delete is None:
            batch = NO_BASKETS if insert is None else self._arriving(insert)
        else:
            batch = self._leaving(delete)
            batch = batch if insert is None else Batch.of(batch, self._arriving(insert))
        old_min_count, data = engine.min_count, engine.data
        assert data is not None
        rows = data.rows
        try:
            engine.update(batch, len(self._numbering.names), settings)
        except BaseException:
            self._build(data.baskets_before(batch, rows), self._settings.at(old_min_count))
            raise
        self._settings = settings
        self._next_tid += len(batch.slots) - batch.deleted
        self._version += 1
        closed_patterns = partial(self._closed_patterns, self._version)
        return Difference(engine, batch, old_min_count, self._numbering.decode, closed_patterns)

    def classes(self) -> ItemsetListing[EquivalenceClass]:
        """Every frequent class, commonest first."""
        engine, decode = self._engine, self._numbering.decode
        listed, closed, supports = self._listed(engine.classes)
        generators = iter(decode(engine.spell(engine.generator_nodes(listed))))
        rows = (
            EquivalenceClass(items, tuple(islice(generators, count)), support)
            for items, count, support in zip(
                closed, engine.generator_counts(listed).tolist(), supports, strict=True
            )
        )
        return ItemsetListing(EquivalenceClass, rows, self.transactions)

    def border(self) -> ItemsetListing[Itemset]:
        """The near negative border, commonest first."""
        _, items, supports = self._listed(self._engine.list_border())
        return ItemsetListing(Itemset, map(Itemset, items, supports), self.transactions)

    def _listed(self, registry: LiveRegistry) -> tuple[np.ndarray, list[tuple[Item, ...]], list[int]]:
        listed = registry.listed()
        listed = listed[np.argsort(-registry.supports[listed], kind="stable")]
        return listed, self._numbering.decode(registry.itemsets(listed)), registry.supports[listed].tolist()

    def _closed_patterns(self, version: int) -> ClosedPatterns:
        if version != self._version:
            raise OutdatedError
        return zip(*self._listed(self._engine.classes)[1:], strict=True)

    def _arriving(self, baskets: Iterable[Iterable[Item]]) -> Batch:
        if type(baskets) is not list:
            require_collection(baskets, "the baskets")
            baskets = list(baskets)
        try:
            encoded = self._numbering.encode(baskets)
        except TypeError as error:
            raise InputError(f"an item must be a plain value such as text or a number ({error})") from error
        return Batch(encoded, np.arange(self._next_tid, self._next_tid + len(baskets)))

    def _leaving(self, tids: Iterable[int]) -> Batch:
        require_collection(tids, "the tids to delete")
        try:
            slots = np.array(list(dict.fromkeys(map(index, tids))), np.int64)
        except (TypeError, OverflowError) as error:
            raise InputError(f"a tid must be a whole number ({error})") from error
        assert self._engine.data is not None
        return self._engine.data.baskets_leaving(slots)
