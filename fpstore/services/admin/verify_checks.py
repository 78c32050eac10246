"""Comparing one space's source, copy, blobs, snapshot and pattern tables with a fresh mine, both ways."""

from collections import Counter
from collections.abc import Callable, Iterable, Iterator
from functools import cached_property
from itertools import groupby, islice
from operator import itemgetter
from typing import Any

import numpy as np
from pyroaring import BitMap

from fpstore.engine.arrays import Itemsets, distinct
from fpstore.model.errors import FpstoreError
from fpstore.model.patterns import Items
from fpstore.model.window import Span
from fpstore.services.admin.verify_serving import partner_comparisons, rule_comparisons
from fpstore.services.state.basket_copy import COUNTED, WAITING
from fpstore.services.state.context import Context
from fpstore.services.state.item_ids import ItemIds
from fpstore.services.state.live_space import LiveSpace
from fpstore.services.state.workspace import Workspace
from fpstore.services.sync.basket_diff import highest_key
from fpstore.services.sync.catalogue import catalogue_problems
from fpstore.services.sync.pending import Pending, Task
from fpstore.services.sync.read_source import SourceRead
from fpstore.services.sync.windows import within_reach
from fpstore.storage.session import Session
from fpstore.storage.source.reader import Selection
from fpstore.storage.tables import blocks, history, journal, patterns, set_aside, spaces, views
from fpstore.storage.tables.spaces import Space
from fpstore.storage.tables.tidlists import EVERY_BASKET, TidLists, bitmap_of

# What reading damaged rows can raise.
_DAMAGE = (FpstoreError, ValueError, TypeError, KeyError, IndexError, OverflowError)


def _compare(name: str, stored: Iterable[Any], expected: Iterable[Any]) -> Iterator[str]:
    difference = Counter(stored)
    difference.subtract(expected)
    for rows, wording in ((+difference, "should not be there"), (-difference, "are missing")):
        if rows:
            yield f"{name}: {rows.total():,} rows {wording}, such as {repr(next(iter(rows)))[:200]}"


class Checks:
    def __init__(self, context: Context, session: Session, pending: Pending, space: Space) -> None:
        self.context, self.session, self.pending, self.space = context, session, pending, space
        self.item_ids, self.workspace = ItemIds(session), Workspace(session, pending.head)
        # Whether there is a problem that comparing the source with the copy would not mend.
        self.needs_rebuild = False
        self.fresh = LiveSpace(np.random.bytes(32), space.settings)

    def problems(self) -> Iterator[str]:
        checks: dict[str, Callable[[], Iterator[str]]] = {
            "the stored baskets": self._mine,
            "the index of keys": self._copy,
            "the source": self._source,
            "the names and groups": self._catalogue,
            "the TID-lists": self._tidlists,
            "the classes": self._classes,
            "the border": self._border,
            "the rules": self._rules,
            "the partners": self._partners,
            "the history": self._history,
            "the snapshot": self._snapshot,
        }
        for number, (name, check) in enumerate(checks.items()):
            self.context.progress("Verifying", number, len(checks))
            try:
                with self.session.savepoint():
                    found = list(check())
                self.needs_rebuild |= bool(found) and check not in (self._source, self._catalogue)
                yield from found
            except (*_DAMAGE, self.session.driver_error) as error:
                self.needs_rebuild = True
                yield f"{name} cannot be read: {str(error).partition(chr(10))[0]}"
                if check == self._mine:
                    return

    def _names(self, itemsets: Itemsets) -> list[Items]:
        return self.item_ids.decode(self.session, itemsets)

    def _view(self, view: str, columns: str) -> Iterator[Any]:
        return views.read_view(self.session, self.space, view, columns)

    def _mine(self) -> Iterator[str]:
        space, engine = self.space, self.fresh.engine
        self.baskets = self.fresh.stored_baskets(self.session, space).everything()
        min_count = space.settings.threshold.min_count(len(self.baskets.slots))
        if space.settings.threshold.target:
            min_count = max(min_count, space.min_count)
        engine.build(self.baskets, self.item_ids.size, space.settings.at(min_count))
        found = (engine.transactions, min_count, len(engine.classes))
        if (space.transactions, space.min_count, space.classes) != found:
            yield f"fp_status: transactions, min_count and classes should be {', '.join(map(str, found))}"
        if (target := space.settings.threshold.target) and engine.classes.state.generators > target:
            yield f"there are {engine.classes.state.generators:,} generators, which is over the target"
        if spaces.has_stray_columns(self.session, space):
            yield "fp_status: the settings that the views use differ from the space's own"

    def _copy(self) -> Iterator[str]:
        """What finds a key's basket, and a window's ends."""
        session, space = self.session, self.space
        numbers = np.sort(blocks.headers(session, space)[0])
        parts = blocks.whole_blocks(session, space, numbers)
        expected = (row for p in parts for row in blocks.as_set(blocks.index_rows(space, p.slots, p.keys)))
        yield from _compare("fpstore_block_keys", blocks.stored_index(session, space), expected)
        copy = self.workspace.copy(session, space)
        slots = copy.slots_in(session, space)
        times, states = copy.times(slots), copy.states(slots)
        oldest = [min(times[states == state].tolist(), default=None) for state in (COUNTED, WAITING)]
        if space.oldest_waiting != oldest[1] or (
            space.settings.window.length and space.oldest_counted != oldest[0]
        ):
            yield "the times of its oldest baskets are wrong"
        if len(slots) and (
            space.highest_key is None or highest_key(copy.keys(slots), space.highest_key) != space.highest_key
        ):
            yield "its highest key is wrong"

    def _source(self) -> Iterator[str]:
        """Every basket that differs from the source must be queued."""
        session, pending, space = self.session, self.pending, self.space
        if pending.backlog.has_marker or space.is_behind:
            return
        span = None if space.window_start is None else Span(space.window_start, space.window_end or 0)
        read = SourceRead(pending, self.workspace, self.context.progress)
        (((removed, added), unfit, _),) = read.compare_everything(
            [Task(space, space.settings, span, True)], False
        )
        copy = self.workspace.copy(session, space)
        differing = {*copy.keys(removed).tolist(), *within_reach(session, space, copy, added).keys.tolist()}
        listed = set_aside.read(session, space).keys()
        differing |= unfit.keys() ^ listed
        if span:
            # A basket that was set aside stays listed when the window has passed it.
            rows = pending.reader.with_keys(list(listed - unfit.keys()), Selection.of(space.settings))
            differing -= {key for key, _, time in rows if time is not None and time < span.start}
        if unqueued := differing - set(pending.reader.queued([], consume=False)[0]):
            example = next(iter(unqueued))
            yield f"{len(unqueued):,} baskets differ from the source and are not queued, such as {example!r}"

    def _catalogue(self) -> Iterator[str]:
        if not (self.pending.backlog.changes or self.pending.has_unqueued_changes or self.space.is_behind):
            yield from catalogue_problems(self.pending.reader, self.space)

    @cached_property
    def item_slots(self) -> dict[int, BitMap]:
        data, items = self.fresh.engine.data, distinct(self.baskets.baskets.items)
        assert data is not None
        found = {item: bitmap_of(data.slots_with(item)) for item in items.tolist()}
        return found | {EVERY_BASKET: bitmap_of(self.baskets.slots)}

    def _tidlists(self) -> Iterator[str]:
        stored = TidLists(self.session, self.space)
        lists = stored.of_items({*stored.stored_items(), *self.item_slots})
        if wrong := sum(slots != self.item_slots.get(item, BitMap()) for item, slots in lists):
            yield f"the TID-lists of {wrong:,} items differ from the stored baskets"

    def _classes(self) -> Iterator[str]:
        engine = self.fresh.engine
        listed = engine.classes.listed()
        itemsets = engine.classes.itemsets(listed)
        closed, supports = self._names(itemsets), engine.classes.supports[listed].tolist()
        rows = list(self._view("fp_classes", "items, size, support, class_id"))
        self.closed_by_id = {class_id: items for items, _, _, class_id in rows}
        yield from _compare(
            "fp_classes", (row[:3] for row in rows), zip(closed, map(len, closed), supports, strict=True)
        )

        generators = iter(self._names(engine.spell(engine.generator_nodes(listed))))
        counts = engine.generator_counts(listed).tolist()
        expected = [
            (g, len(g), c) for c, count in zip(closed, counts, strict=True) for g in islice(generators, count)
        ]
        stored = self._view("fp_generators", "items, size, class_id")
        yield from _compare(
            "fp_generators", ((*row[:2], self.closed_by_id[row[2]]) for row in stored), expected
        )
        yield from self._row_count("classes", len(closed))
        yield from self._row_count(
            "generators", sum(generator != closed for generator, _, closed in expected)
        )

        if not self.space.settings.class_tidlists:
            yield from self._row_count("class_tidlists", 0)
        else:
            blobs = (row for rows in patterns.class_tidlists(self.session, self.space) for row in rows)
            ids, right = dict(zip(closed, itemsets.tolist(), strict=True)), Counter[bool]()
            for class_id, chunks in groupby(blobs, itemgetter(0)):
                slots = BitMap.union(*(BitMap.deserialize(blob) for _, blob in chunks))
                members = ids[self.closed_by_id[class_id]]
                right[slots == BitMap.intersection(*map(self.item_slots.__getitem__, members))] += 1
            if right[False] or right[True] != len(closed):
                yield f"only {right[True]:,} of {len(closed):,} classes have the right TID-list"

    def _row_count(self, table: str, expected: int) -> Iterator[str]:
        """Finds stray rows that no view shows."""
        if (found := spaces.count_rows(self.session, self.space, table)) != expected:
            yield f"fpstore_{table} has {found:,} rows for this space, not {expected:,}"

    def _border(self) -> Iterator[str]:
        border = self.fresh.border.registry
        itemsets = self._names(border.itemsets(border.listed()))
        expected = zip(itemsets, map(len, itemsets), border.supports[border.listed()].tolist(), strict=True)
        yield from _compare("fp_border", self._view("fp_border", "items, size, support"), expected)
        yield from self._row_count("border", len(itemsets))

    def _rules(self) -> Iterator[str]:
        for comparison in rule_comparisons(self.session, self.space, self.item_ids, self.fresh.engine):
            yield from _compare(*comparison)

    def _partners(self) -> Iterator[str]:
        for comparison in partner_comparisons(self.session, self.space, self.item_ids, self.baskets.baskets):
            yield from _compare(*comparison)

    def _history(self) -> Iterator[str]:
        """The past cannot be mined again, but its runs must add up to the present."""
        runs = [
            (r.version, r.transactions, r.inserted - r.deleted)
            for r in history.read_runs(self.session, self.space)
        ]
        runs.reverse()
        expected = (self.space.version, self.space.transactions)
        for version, transactions, growth in runs or [(-1, 0, 0)] * self.space.is_built:
            if (version, transactions) != expected:
                yield f"fp_runs: version {expected[0]} is missing or has wrong counts"
                return
            expected = (version - 1, transactions - growth)
        if runs:
            space = self.space
            needed_after = min(runs[-1][0], space.snapshot_version, space.tidlists_version)
            if journal.count_versions(self.session, space, needed_after) != space.version - needed_after:
                yield "the journal lacks some versions"

    def _snapshot(self) -> Iterator[str]:
        """What a new process would carry on from."""
        # Compiled code checks no bounds, so rows that may be damaged must not reach it.
        if not self.space.is_built or self.needs_rebuild:
            return
        live = LiveSpace(self.pending.head.seed, self.space.settings)
        if not live.restore(self.session, self.space, self.item_ids):
            yield "the engine's snapshot is damaged or missing"
            return
        for view, row_ids in (("classes", live.classes), ("border", live.border)):
            keys = live.row_keys(self.session, self.space, self.item_ids, view)
            listed = row_ids.registry.listed()
            if sorted(keys.tolist()) != sorted(row_ids.row_keys(listed).tolist()):
                yield f"the engine's snapshot and fp_{view} disagree"
            fresh = (self.fresh.classes if view == "classes" else self.fresh.border).registry
            if not np.array_equal(
                np.sort(row_ids.registry.supports[listed]), np.sort(fresh.supports[fresh.listed()])
            ):
                yield f"the engine's snapshot has wrong supports for fp_{view}"
