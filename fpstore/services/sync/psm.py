"""The work of a sync that has something to do: plan, update the engines, then write it all."""

import time
from collections.abc import Callable
from contextlib import ExitStack
from dataclasses import dataclass, field, replace
from datetime import UTC, datetime
from functools import partial
from typing import TYPE_CHECKING, Self

from fpstore.engine.arrays import NO_BASKETS, Batch
from fpstore.engine.difference import Difference
from fpstore.engine.kernels.layout import Array
from fpstore.engine.maintainer import Maintainer
from fpstore.model.changes import Changes
from fpstore.services.query.support import closed_patterns, unchanged
from fpstore.services.state.context import Context, Progress
from fpstore.services.state.gc_tuning import seldom_collecting
from fpstore.services.state.item_ids import ItemIds
from fpstore.services.state.keyed_baskets import Admission
from fpstore.services.state.live_space import LiveSpace, Workspace
from fpstore.services.sync.basket_diff import Plan
from fpstore.services.sync.checkpoint import checkpoint
from fpstore.services.sync.item_gc import sweep_items
from fpstore.services.sync.pending import Pending
from fpstore.services.sync.read_source import admission_of, finished_plans
from fpstore.services.sync.write_patterns import PatternWriter
from fpstore.storage.session import ROWS_AT_A_TIME, Session
from fpstore.storage.tables import history, journal, spaces
from fpstore.storage.tables.spaces import Head, Space

if TYPE_CHECKING:
    from fpstore.services.sync.cluster import Cluster


def take_workspace(context: Context, session: Session, head: Head) -> Workspace:
    """The handle loses its workspace until the work ends well, since the work changes it."""
    workspace, context.workspace = context.workspace, None
    return workspace if workspace and workspace.token == head.token else Workspace(session, head)


def describe_update(
    context: Context,
    session: Session,
    item_ids: ItemIds,
    engine: Maintainer,
    batch: Batch,
    old: Space,
    version: int,
) -> Difference:
    """`version` is the one that the tables will hold."""
    name = item_ids.decoder(session, lambda: [engine.classes.moved_itemsets, batch.baskets])
    listed = partial(closed_patterns, context, old.name, version)
    difference = Difference(engine, batch, old.min_count, name, listed)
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
        min_count = old.min_count if old.is_built else settings.threshold.min_count(transactions)
        space = replace(old, settings=settings, cutoff=cutoff, transactions=transactions, min_count=min_count)
        return cls(old, space, write)

    def take_version(self, context: Context, session: Session, item_ids: ItemIds, live: LiveSpace) -> None:
        self.live, engine, space = live, live.engine, self.space
        space.version, space.classes, space.min_count = (
            self.old.version + 1,
            len(engine.classes),
            engine.min_count,
        )
        self.difference = describe_update(
            context, session, item_ids, engine, self.batch, self.old, space.version
        )


def maintain(context: Context, session: Session, pending: Pending) -> dict[str, Changes]:
    with seldom_collecting(), ExitStack() as stack:
        cluster = None
        if context.scheduler is not None:
            from fpstore.services.sync.cluster import cluster_for

            cluster = stack.enter_context(cluster_for(context, session, pending.head.source))
        return _maintain(context, session, pending, cluster)


def _maintain(
    context: Context, session: Session, pending: Pending, cluster: "Cluster | None"
) -> dict[str, Changes]:
    head = pending.head
    workspace = take_workspace(context, session, head)
    # A window of the last N baskets is small, and only one process can tell which they are.
    remote = [s for s in head.spaces if cluster and not s.is_built and not pending.settings(s).window.size]
    local = [space for space in head.spaces if space not in remote]
    plans = finished_plans(context, session, pending, workspace.item_ids, local, consume=True)
    updates = [_compute(context, session, workspace, plan, cluster) for plan in plans]
    updates += [_build_remotely(context, session, workspace, pending, s, cluster) for s in remote if cluster]

    session.start_writing()
    workspace.token = spaces.swap_token(session, head.token, pending.health.fingerprint)
    workspace.item_ids.save(session)
    changes = {update.space.name: _write(context, session, workspace, pending, update) for update in updates}
    if workspace.item_ids.is_due_a_sweep:
        workspace.item_ids = sweep_items(session, [u.space for u in updates], workspace.item_ids)
    context.workspace = workspace
    return changes


def _compute(
    context: Context, session: Session, workspace: Workspace, plan: Plan, cluster: "Cluster | None"
) -> _Update:
    old, settings = plan.space, plan.settings
    update = _Update.of(
        old, plan.admission, old.transactions + plan.arriving.size - plan.leaving.size, plan.write
    )
    if plan.leaving.size or plan.arriving.size or (old.is_built and settings != old.settings):
        if plan.arriving.size > ROWS_AT_A_TIME or settings.threshold != old.settings.threshold:
            context.progress("Finding patterns", 0, None)
        live = workspace.live(session, old)
        update.batch = live.slots.place(plan.leaving, plan.arriving, plan.rows_stay)
        # A first batch is all here already, and workers would still see a copy that a repair has cleared.
        builder = cluster if old.is_built else None
        live.update(session, old, settings, update.batch, workspace.item_ids.size, builder)
        update.take_version(context, session, workspace.item_ids, live)
    return update


def _build_remotely(
    context: Context, session: Session, workspace: Workspace, pending: Pending, old: Space, cluster: "Cluster"
) -> _Update:
    context.progress("Finding patterns on the cluster", 0, None)
    admission = admission_of(pending, old)
    first = cluster.first_build(session, workspace.item_ids, pending.head.source, admission)
    update = _Update.of(old, admission, first.transactions, first.write)
    if first.transactions:
        live = workspace.live(session, old)
        first.build(live, admission.settings, workspace.item_ids.size)
        update.take_version(context, session, workspace.item_ids, live)
        update.difference.started_from_nothing()
    return update


def _write(
    context: Context, session: Session, workspace: Workspace, pending: Pending, update: _Update
) -> Changes:
    space = update.space
    update.write_baskets(space, context.progress)
    if update.live:
        if len(update.live.engine.classes.added) > ROWS_AT_A_TIME:
            context.progress("Writing patterns", 0, None)
        _publish(session, workspace.item_ids, update, update.live, pending.old_row_keys.get(space.space_id))
    now = datetime.now(UTC)
    spaces.save_space(session, space, now, with_settings=space.settings != update.old.settings)
    if not update.live:
        return unchanged(context, space)
    inserted, deleted = update.difference.inserted, update.difference.deleted
    history.add_run(session, space, now, inserted, deleted, time.perf_counter() - pending.started)
    if last_dropped := history.prune(session, space, now):
        journal.forget(session, space, last_dropped)
    return update.difference


def _publish(
    session: Session, item_ids: ItemIds, update: _Update, live: LiveSpace, old_row_keys: Array | None
) -> None:
    space, old, batch = update.space, update.old, update.batch
    class_pages = live.classes.follow(old_row_keys)[1]
    border_changes = live.border.follow()
    checkpoint(session, space, old, live, batch)
    writer = PatternWriter(session, space, live, item_ids)
    writer.classes(update.difference, class_pages)
    writer.border(*border_changes)
    writer.rules(update.difference, old.settings)
    writer.class_tidlists(batch, old.settings)
