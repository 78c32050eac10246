"""A sync's third step: write the rows that changed, and no others.

They are all prepared first, while the session still reads the state before the sync.
"""

import time
from collections.abc import Mapping, Sequence
from datetime import UTC, datetime
from typing import NamedTuple

from fpstore.services.state.context import Progress
from fpstore.services.state.item_ids import ItemIds
from fpstore.services.state.stored_baskets import events_of, net_batch
from fpstore.services.state.workspace import Workspace
from fpstore.services.sync.basket_diff import BasketDiff
from fpstore.services.sync.catalogue import update_catalogue
from fpstore.services.sync.first_build import FirstBuild
from fpstore.services.sync.partners import follow_groups, write_partners
from fpstore.services.sync.pending import Pending
from fpstore.services.sync.psm import Update
from fpstore.services.sync.read_source import Queued
from fpstore.services.sync.write_patterns import PatternWriter
from fpstore.services.sync.write_rules import write_rules
from fpstore.services.sync.write_tidlists import write_tidlists
from fpstore.storage import neighbours
from fpstore.storage.session import ROWS_AT_A_TIME, Busy, Session
from fpstore.storage.tables import history, journal, set_aside, spaces, store_row
from fpstore.storage.tables.spaces import Space
from fpstore.storage.writes import Writer, Writes


class Outcome(NamedTuple):
    """One space's part of a sync: its baskets' difference, its next state and its patterns' difference."""

    diff: BasketDiff | FirstBuild
    space: Space
    update: Update | None


def write(
    pending: Pending,
    workspace: Workspace,
    queued: Queued,
    outcomes: Sequence[Outcome],
    stopped: Mapping[Space, str],
    progress: Progress,
) -> str:
    """Returns the store's new token. `stopped` says which limit each space passed."""
    reader, head, session, writes = pending.reader, pending.head, pending.reader.session, Writes()
    workspace.item_ids.save(session, writes)
    if head.has_set_aside:
        set_aside.forget(writes, queued.keys)
    whole = [outcome.space for outcome in outcomes if outcome.diff.task.reads_everything]
    regrouped = update_catalogue(reader, writes, whole, queued.spaces, queued.keys)
    for space in head.spaces:
        if pairs := regrouped.get(space.hierarchy):
            follow_groups(session, writes, workspace.item_ids, space, workspace.serving(space), pairs)
    for diff, space, update in outcomes:
        if isinstance(diff, BasketDiff):
            if diff.moves.added.size > ROWS_AT_A_TIME:
                progress("Writing baskets", 0, None)
            workspace.copy(session, diff.task.space).apply(session, writes, diff.task.space, diff.moves)
        else:
            diff.write_baskets(writes, progress)
            workspace.forget_copy(space)
        if diff.task.reads_everything and head.has_set_aside:
            spaces.clear_tables(writes, space, "set_aside")
        set_aside.add(writes, space, diff.set_aside)
        if update:
            _write_update(session, writes, workspace.item_ids, update, progress)
        spaces.save_space(writes, space, diff.task.space)
    for space, message in stopped.items():
        spaces.stop_space(writes, space, message)

    if session.start_writing() and store_row.read_token(session) != head.token:
        raise Busy
    reader.write_consumed(session)
    session.apply(writes)
    if head.fingerprint not in (None, pending.health.fingerprint):
        # The source may have got row-level security.
        neighbours.close(session, head.source)
    now, seconds = datetime.now(UTC), time.perf_counter() - pending.started
    for update in filter(None, (outcome.update for outcome in outcomes)):
        history.add_run(
            writes, update.space, now, update.difference.inserted, update.difference.deleted, seconds
        )
        history.prune(writes, update.space, now)
    token = store_row.record_sync(writes, pending.health.fingerprint, now)
    session.apply(writes)
    return token


def _write_update(
    session: Session, writes: Writer, item_ids: ItemIds, update: Update, progress: Progress
) -> None:
    old, space, live, events = update.old, update.space, update.live, events_of(update.batch)
    has_snapshot = space.snapshot_version == space.version
    if space.tidlists_version == space.version:
        journalled = journal.events_after(session, old, old.tidlists_version)
        net = (
            net_batch(journalled.followed_by(events), item_ids.size)
            if len(journalled.slots)
            else update.batch
        )
        write_tidlists(session, writes, space, net)
    if old.is_built:
        journal.append(writes, space, events, b"" if has_snapshot else live.births())
    if has_snapshot:
        live.save_snapshot(writes, space)
    if len(live.engine.classes.added) > ROWS_AT_A_TIME:
        progress("Writing patterns", 0, None)
    PatternWriter(session, writes, item_ids, update).write()
    write_rules(session, writes, item_ids, update)
    write_partners(session, writes, item_ids, update)
