"""The work of a sync that has something to do: plan, update the engines, then write it all."""

import time
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from datetime import UTC, datetime
from functools import partial

from fpstore.engine.arrays import Batch, Itemsets
from fpstore.engine.difference import Difference
from fpstore.engine.kernels.layout import Array
from fpstore.model.changes import Changes
from fpstore.model.patterns import Items
from fpstore.model.source import Key
from fpstore.services.agenda import Agenda
from fpstore.services.answers import closed_patterns, unchanged
from fpstore.services.dictionary import Dictionary
from fpstore.services.fetcher import events_of
from fpstore.services.handle import Handle
from fpstore.services.plan import Plan
from fpstore.services.publish import Publisher
from fpstore.services.workspace import LiveSpace, Workspace
from fpstore.storage import history, journal, spaces, tidlists
from fpstore.storage.session import Row, Session
from fpstore.storage.spaces import Head, Space

# The snapshot and the blobs catch up with the journal once it has this many versions or baskets.
_JOURNAL_VERSIONS = 1000
_SNAPSHOT_BASKETS, _SNAPSHOT_SHARE = 1000, 1 / 50
_TIDLIST_BASKETS, _TIDLIST_SHARE = 30_000, 1 / 50


def take_workspace(handle: Handle, session: Session, head: Head) -> Workspace:
    """The handle loses its workspace until the work ends well, since the work changes it."""
    workspace, handle.workspace = handle.workspace, None
    return workspace if workspace and workspace.token == head.token else Workspace(session, head)


def read_plans(
    handle: Handle,
    session: Session,
    agenda: Agenda,
    dictionary: Dictionary,
    planned: Sequence[Space],
    consume: bool,
    overrides: Mapping[Key, Row] | None = None,
) -> list[Plan]:
    """Examine the queued baskets, or all. `overrides` stand in for the source's rows of their keys."""
    source, timed = agenda.head.source, agenda.head.source.time is not None
    plans = [Plan(session, dictionary, s, agenda.settings(s), agenda.cutoff(s), timed) for s in planned]
    filters = [plan.settings.where for plan in plans]

    def examine(keys: Sequence[Key] | None, rows: list[Row]) -> None:
        if overrides:
            keys = keys and [key for key in keys if key not in overrides]
            rows = [row for row in rows if row[0] not in overrides]
        for number, plan in enumerate(plans):
            alone = not rows or len(rows[0]) == 3
            plan.examine(
                keys, rows if alone else [(row[0], row[2 * number + 1], row[2 * number + 2]) for row in rows]
            )

    if agenda.compares_everything:
        if consume:
            session.claim_queue()
        examine(None, [])
        done = 0
        for rows in session.stream(session.basket_query(source, filters)):
            examine(None, rows)
            handle.progress("Reading baskets", done := done + len(rows), None)
    elif agenda.backlog.changes:
        keys, rows = session.queued_baskets(source, agenda.health, filters, consume)
        # A column's own collation may match more keys than were queued.
        examine(list(dict.fromkeys([*keys, *(row[0] for row in rows)])), rows)
    for plan in plans if overrides else ():
        plan.examine(list(overrides or ()), list((overrides or {}).values()))
    return plans


def describe_update(
    handle: Handle, dictionary: Dictionary, live: LiveSpace, batch: Batch, old: Space, version: int
) -> Difference:
    """`version` is the one that the tables will hold."""

    def name(itemsets: Itemsets) -> list[Items]:
        if not dictionary.knows(itemsets):
            handle.database.run("read", lambda session: dictionary.learn(session, itemsets))
        return dictionary.decode(itemsets)

    difference = Difference(
        live.engine, batch, old.min_count, name, partial(closed_patterns, handle, old.name, version)
    )
    difference.version = version
    return difference


@dataclass
class _Update:
    plan: Plan
    space: Space  # as it will be
    live: LiveSpace | None = None
    batch: Batch = field(init=False)
    difference: Difference = field(init=False)


def maintain(handle: Handle, session: Session, agenda: Agenda) -> dict[str, Changes]:
    head = agenda.head
    workspace = take_workspace(handle, session, head)
    plans = read_plans(handle, session, agenda, workspace.dictionary, head.spaces, consume=True)
    updates = [_compute(handle, session, workspace, plan) for plan in plans]

    session.start_writing()
    workspace.token = spaces.swap_token(session, head.token, agenda.health.fingerprint)
    workspace.dictionary.save(session)
    changes: dict[str, Changes] = {}
    for update in updates:
        space, large = update.space, update.plan.arriving.size > 50_000
        update.plan.write(space, handle.progress)
        if update.live:
            if large:
                handle.progress("Writing patterns", 0, None)
            _publish(
                session, workspace.dictionary, update, update.live, agenda.old_labels.get(space.space_id)
            )
        now = datetime.now(UTC)
        if update.live:
            inserted, deleted = update.difference.inserted, update.difference.deleted
            history.add_run(session, space, now, inserted, deleted, time.perf_counter() - agenda.started)
            if last_dropped := history.prune(session, space, now):
                journal.forget(session, space, last_dropped)
        spaces.save_space(session, space, now, with_settings=space.settings != update.plan.space.settings)
        changes[space.name] = update.difference if update.live else unchanged(handle, space)
    handle.workspace = workspace
    return changes


def _compute(handle: Handle, session: Session, workspace: Workspace, plan: Plan) -> _Update:
    plan.finish()
    old, settings = plan.space, plan.settings
    transactions = old.transactions + plan.arriving.size - plan.leaving.size
    min_count = settings.threshold.min_count(transactions)
    update = _Update(
        plan,
        replace(old, settings=settings, cutoff=plan.cutoff, transactions=transactions, min_count=min_count),
    )
    if plan.leaving.size or plan.arriving.size or (old.is_built and settings != old.settings):
        if plan.arriving.size > 50_000 or settings.threshold != old.settings.threshold:
            handle.progress("Finding patterns", 0, None)
        update.live = live = workspace.live(session, old)
        update.batch = live.place(plan.leaving, plan.arriving)
        live.update(session, old, settings, update.batch, workspace.dictionary.size)
        update.space.version, update.space.classes = old.version + 1, len(live.engine.classes)
        update.difference = describe_update(
            handle, workspace.dictionary, live, update.batch, old, old.version + 1
        )
    return update


def _publish(
    session: Session, dictionary: Dictionary, update: _Update, live: LiveSpace, old_labels: Array | None
) -> None:
    space, old, batch = update.space, update.plan.space, update.batch
    class_pages = live.classes.follow(old_labels)[1]
    border_changes = live.border.follow()
    _checkpoint(session, space, old, live, batch)
    publisher = Publisher(session, space, live, dictionary)
    publisher.classes(update.difference, class_pages)
    publisher.border(*border_changes)
    publisher.rules(update.difference, old.settings)
    publisher.class_tidlists(batch, old.settings)


def _checkpoint(session: Session, space: Space, old: Space, live: LiveSpace, batch: Batch) -> None:
    """Journal the batch, and bring the snapshot and the blobs up to date if they are due."""

    def is_due(version: int, lag: int, baskets: int, share: float) -> bool:
        too_long = space.version - version > _JOURNAL_VERSIONS or lag > max(
            baskets, share * space.transactions
        )
        return too_long or not old.is_built

    events = events_of(batch)
    space.snapshot_lag += len(batch.slots)
    space.tidlists_lag += len(batch.slots)
    snapshot_due = (
        live.needs_snapshot or live.engine.rebuilt or space.settings.threshold != old.settings.threshold
    )
    snapshot_due = snapshot_due or is_due(
        space.snapshot_version, space.snapshot_lag, _SNAPSHOT_BASKETS, _SNAPSHOT_SHARE
    )
    if is_due(space.tidlists_version, space.tidlists_lag, _TIDLIST_BASKETS, _TIDLIST_SHARE):
        journalled = journal.events_after(session, space, space.tidlists_version)
        tidlists.apply_events(session, space, journalled.followed_by(events))
        space.tidlists_version, space.tidlists_lag = space.version, 0
    if old.is_built:
        journal.append(session, space, events, b"" if snapshot_due else live.births())
    if snapshot_due:
        live.save_snapshot(session, space)
