"""The work of a sync that has something to do: plan, update the engines, then write it all."""

import time
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from datetime import UTC, datetime
from functools import partial
from typing import TYPE_CHECKING, Self

from fpstore.engine.arrays import NO_BASKETS, Batch, Itemsets
from fpstore.engine.difference import Difference
from fpstore.engine.kernels.layout import Array
from fpstore.model.changes import Changes
from fpstore.model.patterns import Items
from fpstore.model.source import Key
from fpstore.services.agenda import Agenda
from fpstore.services.answers import closed_patterns, unchanged
from fpstore.services.dictionary import Dictionary
from fpstore.services.fetcher import events_of
from fpstore.services.handle import Handle, Progress
from fpstore.services.intake import Admission
from fpstore.services.plan import Plan
from fpstore.services.publish import Publisher
from fpstore.services.workspace import LiveSpace, Workspace
from fpstore.storage import history, journal, spaces, tidlists
from fpstore.storage.session import ROWS_AT_A_TIME, Row, Session
from fpstore.storage.spaces import Head, Space

if TYPE_CHECKING:
    from fpstore.services.cluster import Cluster

# The snapshot and the blobs catch up with the journal once it has this many versions or baskets.
_JOURNAL_VERSIONS = 1000
_SNAPSHOT_BASKETS, _SNAPSHOT_SHARE = 1000, 1 / 50
_TIDLIST_BASKETS, _TIDLIST_SHARE = 30_000, 1 / 50


def take_workspace(handle: Handle, session: Session, head: Head) -> Workspace:
    """The handle loses its workspace until the work ends well, since the work changes it."""
    workspace, handle.workspace = handle.workspace, None
    return workspace if workspace and workspace.token == head.token else Workspace(session, head)


def admission_of(agenda: Agenda, space: Space) -> Admission:
    return Admission(agenda.settings(space), agenda.cutoff(space), agenda.head.source.time is not None)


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
    source = agenda.head.source
    plans = [Plan(session, dictionary, space, admission_of(agenda, space)) for space in planned]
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
        for rows in session.stream(session.basket_query(source, filters)) if plans else ():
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
    """One space's part of a sync, computed but not written."""

    old: Space
    space: Space
    write_baskets: Callable[[Space, Progress], None]
    live: LiveSpace | None = None
    batch: Batch = NO_BASKETS
    difference: Difference = field(init=False)

    @classmethod
    def of(
        cls, old: Space, admission: Admission, transactions: int, write: Callable[[Space, Progress], None]
    ) -> Self:
        settings, cutoff, _ = admission
        min_count = settings.threshold.min_count(transactions)
        space = replace(old, settings=settings, cutoff=cutoff, transactions=transactions, min_count=min_count)
        return cls(old, space, write)

    def take_version(self, handle: Handle, dictionary: Dictionary, live: LiveSpace) -> None:
        self.live, self.space.version, self.space.classes = (
            live,
            self.old.version + 1,
            len(live.engine.classes),
        )
        self.difference = describe_update(handle, dictionary, live, self.batch, self.old, self.space.version)


def maintain(handle: Handle, session: Session, agenda: Agenda) -> dict[str, Changes]:
    if handle.scheduler is None:
        return _maintain(handle, session, agenda, None)
    from fpstore.services.cluster import cluster_for

    with cluster_for(handle, session, agenda.head.source) as cluster:
        return _maintain(handle, session, agenda, cluster)


def _maintain(
    handle: Handle, session: Session, agenda: Agenda, cluster: "Cluster | None"
) -> dict[str, Changes]:
    head = agenda.head
    workspace = take_workspace(handle, session, head)
    # A window of the last N baskets is small, and only one process can tell which they are.
    remote = [
        s
        for s in head.spaces
        if cluster and not s.is_built and not isinstance(agenda.settings(s).window, int)
    ]
    local = [space for space in head.spaces if space not in remote]
    plans = read_plans(handle, session, agenda, workspace.dictionary, local, consume=True)
    updates = [_compute(handle, session, workspace, plan, cluster) for plan in plans]
    updates += [_build_remotely(handle, session, workspace, agenda, s, cluster) for s in remote if cluster]

    session.start_writing()
    workspace.token = spaces.swap_token(session, head.token, agenda.health.fingerprint)
    workspace.dictionary.save(session)
    changes = {update.space.name: _write(handle, session, workspace, agenda, update) for update in updates}
    handle.workspace = workspace
    return changes


def _compute(
    handle: Handle, session: Session, workspace: Workspace, plan: Plan, cluster: "Cluster | None"
) -> _Update:
    plan.finish()
    old, settings = plan.space, plan.settings
    update = _Update.of(
        old, plan.admission, old.transactions + plan.arriving.size - plan.leaving.size, plan.write
    )
    if plan.leaving.size or plan.arriving.size or (old.is_built and settings != old.settings):
        if plan.arriving.size > ROWS_AT_A_TIME or settings.threshold != old.settings.threshold:
            handle.progress("Finding patterns", 0, None)
        live = workspace.live(session, old)
        update.batch = live.place(plan.leaving, plan.arriving)
        live.update(session, old, settings, update.batch, workspace.dictionary.size, cluster)
        update.take_version(handle, workspace.dictionary, live)
    return update


def _build_remotely(
    handle: Handle, session: Session, workspace: Workspace, agenda: Agenda, old: Space, cluster: "Cluster"
) -> _Update:
    handle.progress("Finding patterns on the cluster", 0, None)
    admission = admission_of(agenda, old)
    first = cluster.first_build(session, workspace.dictionary, agenda.head.source, admission)
    update = _Update.of(old, admission, first.transactions, first.write)
    if first.transactions:
        live = workspace.live(session, old)
        first.build(live, admission.settings, workspace.dictionary.size)
        update.take_version(handle, workspace.dictionary, live)
        update.difference.started_from_nothing()
    return update


def _write(
    handle: Handle, session: Session, workspace: Workspace, agenda: Agenda, update: _Update
) -> Changes:
    space = update.space
    update.write_baskets(space, handle.progress)
    if update.live:
        if len(update.live.engine.classes.added) > ROWS_AT_A_TIME:
            handle.progress("Writing patterns", 0, None)
        _publish(session, workspace.dictionary, update, update.live, agenda.old_labels.get(space.space_id))
    now = datetime.now(UTC)
    spaces.save_space(session, space, now, with_settings=space.settings != update.old.settings)
    if not update.live:
        return unchanged(handle, space)
    inserted, deleted = update.difference.inserted, update.difference.deleted
    history.add_run(session, space, now, inserted, deleted, time.perf_counter() - agenda.started)
    if last_dropped := history.prune(session, space, now):
        journal.forget(session, space, last_dropped)
    return update.difference


def _publish(
    session: Session, dictionary: Dictionary, update: _Update, live: LiveSpace, old_labels: Array | None
) -> None:
    space, old, batch = update.space, update.old, update.batch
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
