"""`what_if`: the changes that a sync would make."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from datetime import datetime
from typing import Any, NamedTuple

import orjson

from fpstore.engine.trial import trial
from fpstore.model.changes import Changes
from fpstore.model.errors import InputError, PatternLimitError
from fpstore.model.listing import Listing
from fpstore.model.source import Key, Source
from fpstore.model.threshold import Threshold
from fpstore.model.timeline import SweepPoint
from fpstore.model.times import to_micros
from fpstore.services.state.context import Context
from fpstore.services.state.live_space import Workspace
from fpstore.services.state.stored_baskets import StoredBaskets
from fpstore.services.sync.count_window import Hypothetical
from fpstore.services.sync.pending import Pending
from fpstore.services.sync.psm import describe_update, take_workspace
from fpstore.services.sync.read_source import finished_plans
from fpstore.storage.session import Row, Session
from fpstore.storage.source import keys as source_keys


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
    context: Context, supposed: Supposition, alternatives: Sequence[dict[str, Any]]
) -> list[_Outcome | PatternLimitError]:
    """One for each change of settings, all on one snapshot."""

    def work(session: Session) -> list[_Outcome | PatternLimitError]:
        head = context.head(session)
        space, pending = head.space(context.space_name), Pending.read(session, head, supposed.as_of)
        overrides = _overrides(session, head.source, space.settings.where, supposed)
        outcomes: list[_Outcome | PatternLimitError] = []
        for given in alternatives:
            pending.change_settings(space, given)
            workspace = take_workspace(context, session, head)
            try:
                outcomes.append(_try(context, session, workspace, pending, overrides, supposed))
                context.workspace = workspace
            except PatternLimitError as error:
                # The traceback would keep the spoilt engine in memory.
                outcomes.append(error.with_traceback(None))
        return outcomes

    with context.lock:
        return context.database.run("read", work)


def _found(session: Session, source: Source, keys: list[Key]) -> list[Row]:
    """The source's row for each key."""
    # The command line cannot tell the key 7 from the key "7".
    found = {str(row[0]): row for row in session.source_baskets(source, keys)} if keys else {}
    if missing := [key for key in keys if str(key) not in found]:
        raise InputError(f"there is no transaction with tid {missing[0]!r}")
    return [found[str(key)] for key in keys]


def _overrides(session: Session, source: Source, where: str | None, supposed: Supposition) -> dict[Key, Row]:
    """The rows that the source would have for the deleted and replaced keys."""
    replaced = zip(_found(session, source, list(supposed.replace)), supposed.replace.values(), strict=True)
    overrides: dict[Key, Row] = {key: (key, orjson.dumps(items), time) for (key, _, time), items in replaced}
    # A tid has one spelling, so it is looked up only if the space turns out not to hold it.
    deleted = (
        [row[0] for row in _found(session, source, supposed.delete)]
        if source.is_attached
        else [*supposed.delete]
    )
    if where and overrides:
        deleted += source_keys.filtered_out(session, source, where, list(overrides))
    if supposed.period:
        if source.time is None:
            raise InputError("deleting by time needs a time column; attach with --time")
        deleted += source_keys.between(session, source, *map(to_micros, supposed.period))
    return overrides | {key: (key, None, None) for key in deleted}


def _try(
    context: Context,
    session: Session,
    workspace: Workspace,
    pending: Pending,
    overrides: dict[Key, Row],
    supposed: Supposition,
) -> _Outcome:
    space, item_ids = pending.head.space(context.space_name), workspace.item_ids
    live = workspace.live(session, space)
    now = to_micros(pending.as_of or pending.now)
    rows = [(Hypothetical(number), items, now) for number, items in enumerate(supposed.insert)]
    (plan,) = finished_plans(context, session, pending, item_ids, [space], False, overrides, rows)
    if supposed.delete and not pending.head.source.is_attached:
        leaving = set(plan.leaving.keys.tolist())
        _found(session, pending.head.source, [key for key in supposed.delete if key not in leaving])
    slots, settings = live.slots.copy(), plan.settings
    batch = slots.place(plan.leaving, plan.arriving, plan.rows_stay)
    source = StoredBaskets(session, space, slots.count, live.expense, batch)
    with trial(live.engine, batch, item_ids.size, settings, source) as tried:
        difference = describe_update(context, session, item_ids, tried, batch, space, space.version)
        generators = tried.classes.state.generators
    difference.hypothetical = True
    item_ids.forget_unsaved()
    return _Outcome(difference, generators)
