"""`sync`: one atomic transaction that brings every space up to date."""

import logging
from collections.abc import Callable, Mapping
from contextlib import suppress
from dataclasses import dataclass, field
from datetime import datetime
from typing import TYPE_CHECKING, Any

from fpstore.engine.compilation import is_compiled
from fpstore.model.changes import Changes
from fpstore.model.errors import FpstoreError, InputError, StoreError
from fpstore.services.query.support import unchanged
from fpstore.services.state.context import Context, NotCompiled
from fpstore.services.sync.pending import Pending
from fpstore.services.sync.triggers import Unwatched, check_selection, install_triggers, unwatch_unread
from fpstore.storage.session import Busy, Session
from fpstore.storage.source import queue
from fpstore.storage.source.reader import Selection, reader_of
from fpstore.storage.tables import store_row

if TYPE_CHECKING:
    from sqlalchemy import Connection

_MENDING_TRIES = 5

log = logging.getLogger("fpstore")


@dataclass(frozen=True)
class Request:
    """What a sync is asked to do besides applying the queue."""

    # New settings for the context's space.
    settings: Mapping[str, Any] = field(default_factory=dict)
    as_of: datetime | None = None
    # First changes the source or the spaces, in the same transaction.
    edit: Callable[[Session], object] | None = None
    # Whether to try the spaces that a limit has stopped, which takes a read of the whole source.
    retries_stopped: bool = True
    # For spaces under repair, by id: which classes had which ids.
    old_row_keys: Mapping[int, Any] = field(default_factory=dict)


_PLAIN = Request()


class _TriggersLost(Exception):
    pass


def sync(
    context: Context, request: Request = _PLAIN, connection: "Connection | None" = None
) -> dict[str, Changes]:
    """Each space's changes."""

    def work(session: Session) -> dict[str, Changes]:
        if request.edit:
            if not (
                session.is_joined or reader_of(session, context.head(session).source).health().triggers_work
            ):
                raise _TriggersLost
            request.edit(session)
        return sync_in(context, session, request)

    def attempt() -> dict[str, Changes]:
        with context.turn():
            return context.database.run("write" if request.edit or connection else "sync", work, connection)

    if request.edit or connection is not None:
        context.compile()
    if connection is not None:
        return attempt()
    try:
        context.database.use_wal()
        changes = _when_ready(context, attempt)
    except (FpstoreError, MemoryError) as error:
        if not (request.settings or request.edit or isinstance(error, InputError)):
            _record(context, str(error) if isinstance(error, FpstoreError) else "out of memory")
        raise
    if any(request.settings.get(name) for name in ("where", "item", "attribute")):
        narrow_triggers(context)
    return changes


def narrow_triggers(context: Context) -> None:
    """After a space has ceased to read some columns. If this fails, the triggers only queue too much."""
    if context.source.is_attached:
        with suppress(FpstoreError):
            context.database.run("write", unwatch_unread)


def _when_ready(context: Context, attempt: Callable[[], dict[str, Changes]]) -> dict[str, Changes]:
    for _ in range(_MENDING_TRIES):
        try:
            return attempt()
        except NotCompiled as missing:
            missing.compile()
        except Unwatched as unwatched:
            context.database.run("write", unwatched.watch)
        except _TriggersLost:
            log.warning(
                "The triggers are missing or out of date; installing them and comparing every basket."
            )
            # Committed on their own, so that no write can fall between them and the next read.
            context.database.run(
                "write", lambda session: install_triggers(session, context.head(session).source)
            )
    raise StoreError("something keeps removing or disabling fpstore's triggers; stop it and sync again")


def sync_in(context: Context, session: Session, request: Request = _PLAIN) -> dict[str, Changes]:
    name = context.space_name
    if request.settings:
        head = context.head(session)
        old = head.space(name).settings
        if (selection := Selection.of(old.replaced(request.settings))) != Selection.of(old):
            check_selection(session, head.source, selection)
    head = context.head(session)
    pending = Pending.read(session, head, request.as_of)
    if mending := not pending.health.triggers_work:
        if not session.is_joined:
            raise _TriggersLost
        install_triggers(session, head.source)
        pending = Pending.read(session, head, request.as_of)
    going = [space for space in head.spaces if request.retries_stopped or not space.last_error]
    tasks = pending.tasks(going, {name: request.settings} if request.settings else None)

    if not (pending.backlog.changes or any(task.has_own_work for task in tasks)):
        if head.last_error:
            session.start_writing()
            store_row.record_error(session, None)
        return {space.name: unchanged(context, space) for space in head.spaces}
    if not is_compiled():
        raise NotCompiled(context.compile)
    from fpstore.services.sync.steps import bring_up_to_date

    # An only space keeps its queue, and so catches up without reading the whole source.
    needed = (
        name if request.settings or request.edit else head.spaces[0].name if len(head.spaces) == 1 else None
    )
    changes = bring_up_to_date(context, pending, tasks, needed, request.old_row_keys)
    if mending:
        # The caller's transaction may be older than rows that were written with no trigger.
        queue.add_marker(session)
    return changes


def _record(context: Context, message: str) -> None:
    """Leave the error for `status`, if the database will take it."""
    with suppress(FpstoreError, Busy), context.database.transaction("note") as session:
        context.head(session)  # Refuses a store from a newer release.
        store_row.record_error(session, message)
