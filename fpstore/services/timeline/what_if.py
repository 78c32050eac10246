"""`what_if`: the changes that a sync would make."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from datetime import datetime
from itertools import repeat
from typing import Any, NamedTuple

import orjson

from fpstore.engine.arrays import NO_BASKETS
from fpstore.engine.trial import trial
from fpstore.model.changes import Changes
from fpstore.model.errors import InputError, PatternLimitError
from fpstore.model.listing import Listing
from fpstore.model.source import Key
from fpstore.model.threshold import Threshold
from fpstore.model.timeline import SweepPoint
from fpstore.model.times import to_micros
from fpstore.services.state.context import Context
from fpstore.services.sync.basket_diff import BasketDiff
from fpstore.services.sync.pending import Pending, Task
from fpstore.services.sync.psm import describe_update
from fpstore.services.sync.read_source import SourceRead, Supposed
from fpstore.storage.session import Session
from fpstore.storage.source import keys as source_keys
from fpstore.storage.source.reader import SourceReader
from fpstore.storage.tables.block_format import HIGHEST
from fpstore.storage.tables.spaces import Space
from fpstore.storage.writes import Row


@dataclass
class Supposition:
    """Checked input. `period` deletes the baskets from its start up to, but not including, its end."""

    insert: list[bytes] = field(default_factory=list)  # as JSON
    delete: list[Key] = field(default_factory=list)
    replace: Mapping[Key, list[str]] = field(default_factory=dict)
    period: tuple[datetime, datetime] | None = None
    as_of: datetime | None = None


class _Outcome(NamedTuple):
    changes: Changes
    generators: int


def what_if(context: Context, supposed: Supposition, settings: dict[str, Any]) -> Changes:
    (outcome,) = _outcomes(context, supposed, [settings])
    if isinstance(outcome, PatternLimitError):
        raise outcome
    return outcome.changes


def sweep(context: Context, supposed: Supposition, thresholds: Sequence[Threshold]) -> Listing[SweepPoint]:
    alternatives = [{"min_support": each.share, "min_count": each.count} for each in thresholds]
    points = []
    for threshold, outcome in zip(thresholds, _outcomes(context, supposed, alternatives), strict=True):
        share = None if threshold.share is None else float(threshold.share)
        if isinstance(outcome, PatternLimitError):
            note = f"over {outcome.setting} ({outcome.limit:,})"
            points.append(SweepPoint(share, outcome.min_count, note=note))
        else:
            changes, counts = outcome.changes, outcome.changes.counts()
            sizes = changes.classes, outcome.generators, counts["winner"], counts["loser"]
            points.append(SweepPoint(share, changes.min_count, *sizes))
    return Listing(SweepPoint, points)


def _outcomes(
    context: Context, supposition: Supposition, alternatives: Sequence[Mapping[str, Any]]
) -> list[_Outcome | PatternLimitError]:
    """One for each change of settings, all in one transaction."""

    def work(session: Session) -> list[_Outcome | PatternLimitError]:
        head = context.head(session)
        space, pending = head.space(context.space_name), Pending.read(session, head, supposition.as_of)
        supposed = _as_rows(pending, space, supposition)
        outcomes: list[_Outcome | PatternLimitError] = []
        for given in alternatives:
            workspace = context.take_workspace(session, head)
            read = SourceRead(pending, workspace, context.progress, supposed)
            try:
                outcomes.append(
                    _try(context, read, pending.tasks([space], {space.name: given})[0], supposition)
                )
            except PatternLimitError as error:
                outcomes.append(error.in_space(space.name))
                workspace.forget_engine(space)
            workspace.item_ids.forget_unsaved()
            context.keep(workspace)
        return outcomes

    context.compile()
    with context.turn():
        return context.database.run("read", work)


def _found(reader: SourceReader, keys: list[Key]) -> list[Row]:
    """The source's row for each key."""
    # The command line cannot tell the key 7 from the key "7".
    found = {str(row[0]): row for row in reader.with_keys(keys)} if keys else {}
    if missing := [key for key in keys if str(key) not in found]:
        raise InputError(f"there is no transaction with tid {missing[0]!r}")
    return [found[str(key)] for key in keys]


def _as_rows(pending: Pending, space: Space, supposition: Supposition) -> Supposed:
    """What the source would hold after the edits."""
    reader, source, where = pending.reader, pending.head.source, space.settings.where
    replaced = zip(_found(reader, list(supposition.replace)), supposition.replace.values(), strict=True)
    rows = {key: (key, orjson.dumps(items), time) for (key, _, time), items in replaced}
    # A tid has one spelling, so it is looked up only if the space turns out not to hold it.
    deleted = (
        [row[0] for row in _found(reader, supposition.delete)]
        if source.is_attached
        else [*supposition.delete]
    )
    if where and rows:
        deleted += source_keys.filtered_out(reader, where, list(rows))
    if supposition.period:
        if source.time is None:
            raise InputError("deleting by time needs a time column; attach with `time`")
        deleted += source_keys.between(reader, *map(to_micros, supposition.period))
    now = to_micros(pending.as_of or pending.now) if source.time else None
    new_rows = zip(_last_keys(space, len(supposition.insert)), supposition.insert, repeat(now))
    return Supposed([*rows, *deleted], [rows[key] for key in rows.keys() - deleted], list(new_rows))


def _last_keys(space: Space, count: int) -> Sequence[Key]:
    """Of baskets with one time, those that are only supposed are the newest."""
    if space.highest_key == HIGHEST:
        return [b"\xff" * 8 + number.to_bytes(8) for number in range(count)]
    return range(HIGHEST - count, HIGHEST)


def _try(context: Context, read: SourceRead, task: Task, supposition: Supposition) -> _Outcome:
    space, workspace, session = task.space, read.workspace, read.pending.reader.session
    diffs = read.changes([task], consume=False).diffs
    batch = next((diff.batch for diff in diffs if isinstance(diff, BasketDiff)), NO_BASKETS)
    if supposition.delete and not context.source.is_attached:
        leaving = set(workspace.copy(session, space).keys(batch.slots[: batch.deleted]).tolist())
        _found(read.pending.reader, [key for key in supposition.delete if key not in leaving])
    live = workspace.live(session, space)
    stored = live.stored_baskets(session, space, batch)
    with trial(live.engine, batch, workspace.item_ids.size, task.settings, stored) as tried:
        difference = describe_update(context, session, workspace.item_ids, tried, batch, space, space.version)
        generators = tried.classes.state.generators
    difference.hypothetical = True
    return _Outcome(difference, generators)
