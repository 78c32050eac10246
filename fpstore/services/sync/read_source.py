"""A sync's first step: read the baskets that may have changed, and compare them with each space's copy.

Nothing here changes a table or an engine.
"""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field, replace
from functools import partial
from itertools import chain, islice
from typing import NamedTuple

import numpy as np

from fpstore.engine.kernels.layout import Array
from fpstore.model.errors import InputError
from fpstore.model.source import Key
from fpstore.services.state.context import Progress
from fpstore.services.state.keyed_baskets import NONE, Admission, Baskets, Encoder, parse_bulk
from fpstore.services.state.workspace import Workspace
from fpstore.services.sync import windows
from fpstore.services.sync.basket_diff import BasketDiff, basket_diff
from fpstore.services.sync.comparison import Comparison, Differing
from fpstore.services.sync.first_build import FirstBuild, PackedBuild, in_chunks, is_first_build
from fpstore.services.sync.pending import Pending, Task
from fpstore.storage.session import ROWS_AT_A_TIME
from fpstore.storage.source.reader import Selection
from fpstore.storage.sqlite.bulk_read import can_read_in_bulk, in_bulk
from fpstore.storage.tables import blocks
from fpstore.storage.tables.block_format import key_array
from fpstore.storage.tables.spaces import Space
from fpstore.storage.writes import Row


@dataclass(frozen=True)
class Supposed:
    """For a what-if: keys that the source is to lack, rows in their place, and rows of new baskets."""

    keys: Sequence[Key] = ()
    rows: Sequence[Row] = ()
    new_rows: Sequence[Row] = ()


class Queued(NamedTuple):
    """The keys that were queued, and the spaces that read just those baskets."""

    keys: list[Key]
    spaces: list[Space]


class SourceChanges(NamedTuple):
    """A space that has nothing to do has no diff."""

    queued: Queued
    diffs: list[BasketDiff | FirstBuild]


def admission_of(pending: Pending, task: Task) -> Admission:
    return Admission(task.settings.window, task.span, pending.head.source.time is not None)


def earliest(tasks: Sequence[Task]) -> int | None:
    """No basket from before this time is in any of their windows."""
    starts = [task.span.start for task in tasks if task.span]
    return min(starts) if len(starts) == len(tasks) else None


@dataclass(frozen=True)
class SourceRead:
    pending: Pending
    workspace: Workspace
    progress: Progress
    supposed: Supposed = field(default_factory=Supposed)
    packs_first_builds: bool = False

    def changes(self, tasks: Sequence[Task], consume: bool) -> SourceChanges:
        queued = [task for task in tasks if not task.reads_everything]
        whole = [task for task in tasks if task.reads_everything]
        keys, diffs = list[Key](), list[BasketDiff | FirstBuild]()
        if queued:
            keys, found = self._of_queue(queued, consume)
            diffs = [diff for diff in found if isinstance(diff, BasketDiff)]
            whole += [task._replace(reads_everything=True) for task in found if isinstance(task, Task)]
        elif consume:
            self.pending.reader.consume_queue()
        return SourceChanges(
            Queued(keys, [task.space for task in queued]), diffs + self._of_everything(whole)
        )

    def _of_queue(self, tasks: list[Task], consume: bool) -> tuple[list[Key], list[BasketDiff | Task]]:
        """A task comes back as it is if its window needs the whole source."""
        reader, session = self.pending.reader, self.pending.reader.session
        keys: list[Key] = []
        all_rows: Sequence[Sequence[Row]] = [()] * len(tasks)
        if self.pending.backlog.changes:
            keys, all_rows = reader.queued([Selection.of(task.settings) for task in tasks], consume)
        sought = key_array([*keys, *self.supposed.keys])
        holders = blocks.that_may_hold(session, [task.space for task in tasks], sought)
        found: list[BasketDiff | Task] = []
        for task, rows in zip(tasks, all_rows, strict=True):
            space = task.space
            slots = NONE.slots
            if space.space_id in holders:
                copy = self.workspace.copy(session, space)
                slots = copy.slots_in(session, space, holders[space.space_id])
                slots = slots[_are_among(copy.keys(slots), sought)]
            if not (rows or len(slots) or task.has_own_work or self._supposes):
                continue
            copy = self.workspace.copy(session, space)
            comparison, set_aside = Comparison(copy, slots), dict[Key, str]()
            for part in filter(None, (self._real(rows), self.supposed.rows)):
                comparison.add(self._parse(task, part, set_aside))
            removed, added = comparison.result()
            added = windows.within_reach(session, space, copy, added)
            found.append(self._diff(task, Differing(removed, added), set_aside) or task)
        return keys, found

    def _of_everything(self, tasks: list[Task]) -> list[BasketDiff | FirstBuild]:
        # Partners and classes' TID-lists are made from all the baskets at once.
        firsts = [
            t for t in tasks if is_first_build(t) and not (t.settings.partners or t.settings.class_tidlists)
        ]
        firsts = firsts if self.packs_first_builds else []
        others = [task for task in tasks if task not in firsts]
        diffs = list(map(self._first_build, firsts))
        for task, (differing, set_aside, is_cut) in zip(others, self.compare_everything(others), strict=True):
            diff = self._diff(task, differing, set_aside)
            assert diff is not None
            diffs.append(replace(diff, extent=diff.extent._replace(reserve_is_cut=is_cut)))
        return diffs

    def _first_build(self, task: Task) -> BasketDiff | FirstBuild:
        set_aside: dict[Key, str] = {}
        chunks = in_chunks(self._whole_source(task, set_aside))
        first = list(islice(chunks, 2))
        if len(first) > 1:
            return PackedBuild.of(task, chain(first, chunks), set_aside)
        diff = self._diff(task, Differing(NONE.slots, first[0]), set_aside)
        assert diff is not None
        return diff

    def _whole_source(self, task: Task, set_aside: dict[Key, str]) -> Iterator[Baskets]:
        reader, selection = self.pending.reader, Selection.of(task.settings)

        def row_by_row(condition: str | None = None) -> Iterator[Baskets]:
            for (rows,) in reader.everything([selection], condition, earliest([task])):
                yield self._parse(task, rows, set_aside)

        parts: Iterable[Baskets] = row_by_row()
        if not (selection.where or task.settings.window) and can_read_in_bulk(reader):
            parts = (
                parse_bulk(bulk, self._encode) or Baskets.joined(list(row_by_row(bulk.condition)))
                for bulk in in_bulk(reader)
            )
        done = 0
        for part in parts:
            yield part
            self.progress("Reading baskets", done := done + part.size, None)

    def compare_everything(
        self, tasks: Sequence[Task], only_newest: bool = True
    ) -> list[tuple[Differing, dict[Key, str], bool]]:
        """For each task: what differs, what is set aside, and whether `only_newest` left any basket out."""
        if not tasks:
            return []
        session = self.pending.reader.session
        copies = [self.workspace.copy(session, task.space) for task in tasks]
        comparisons = [
            Comparison(c, c.slots_in(session, t.space)) for c, t in zip(copies, tasks, strict=True)
        ]
        set_asides = [dict[Key, str]() for _ in tasks]
        newest = {
            number: windows.NewestRows(session, admission_of(self.pending, task), size)
            for number, task in enumerate(tasks)
            if only_newest and (size := task.settings.window.size)
        }

        def take(number: int, rows: Sequence[Row]) -> None:
            if number in newest:
                newest[number].add(rows, set_asides[number])
            else:
                comparisons[number].add(self._parse(tasks[number], rows, set_asides[number]))

        done = 0
        selections = [Selection.of(task.settings) for task in tasks]
        for part in self.pending.reader.everything(selections, since=earliest(tasks)):
            for number, rows in enumerate(part):
                take(number, self._real(rows))
            self.progress("Reading baskets", done := done + max(map(len, part)), None)
        found = []
        for number in range(len(tasks)):
            take(number, self.supposed.rows)
            kept = newest.pop(number, None)
            rows = kept.rows() if kept else []
            for start in range(0, len(rows), ROWS_AT_A_TIME):
                take(number, rows[start : start + ROWS_AT_A_TIME])
            found.append((comparisons[number].result(), set_asides[number], bool(kept and kept.has_dropped)))
        return found

    @property
    def _supposes(self) -> bool:
        return bool(self.supposed.keys or self.supposed.new_rows)

    def _real(self, rows: Sequence[Row]) -> Sequence[Row]:
        if not self.supposed.keys:
            return rows
        replaced = set(self.supposed.keys)
        return [row for row in rows if row[0] not in replaced]

    def _parse(self, task: Task, rows: Sequence[Row], set_aside: dict[Key, str]) -> Baskets:
        return admission_of(self.pending, task).parse(rows, self._encode, set_aside)

    @property
    def _encode(self) -> Encoder:
        return partial(self.workspace.item_ids.encode, self.pending.reader.session)

    def _diff(self, task: Task, differing: Differing, set_aside: dict[Key, str]) -> BasketDiff | None:
        session = self.pending.reader.session
        if self.supposed.new_rows:
            faults: dict[Key, str] = {}
            new = self._parse(task, self.supposed.new_rows, faults)
            for fault in faults.values():
                raise InputError(fault)
            differing = differing._replace(added=Baskets.joined([differing.added, new]))
        copy = self.workspace.copy(session, task.space)
        sides = windows.sides(session, task, copy, differing)
        return sides and basket_diff(
            session, task, copy, differing, sides, set_aside, self.workspace.item_ids.size
        )


def _are_among(keys: Array, sought: Array) -> Array:
    if object in (keys.dtype, sought.dtype):
        return np.fromiter(map(set(sought.tolist()).__contains__, keys.tolist()), np.bool_, len(keys))
    sought = np.sort(sought)
    return sought[np.searchsorted(sought, keys).clip(max=len(sought) - 1)] == keys
