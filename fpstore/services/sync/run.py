"""`sync`: one atomic transaction that brings every space up to date."""

import logging
from collections.abc import Callable
from contextlib import suppress
from datetime import datetime
from typing import TYPE_CHECKING, Any

from fpstore.model.changes import Changes
from fpstore.model.errors import FpstoreError, InputError, StoreError
from fpstore.services.query.support import unchanged
from fpstore.services.state.context import Context
from fpstore.services.sync.pending import Pending
from fpstore.services.sync.triggers import check_filter, install_triggers
from fpstore.storage.session import Busy, Session
from fpstore.storage.source import queue
from fpstore.storage.tables import spaces

if TYPE_CHECKING:
    from sqlalchemy import Connection

_MENDING_TRIES = 5

log = logging.getLogger("fpstore")


class _TriggersLost(Exception):
    pass


def sync(
    context: Context,
    settings: dict[str, Any] | None = None,
    as_of: datetime | None = None,
    edit: Callable[[Session], Any] | None = None,
    connection: "Connection | None" = None,
    old_row_keys: dict[int, Any] | None = None,
) -> dict[str, Changes]:
    """Each space's changes. `edit` first changes the source or the spaces, in the same transaction."""

    def work(session: Session) -> dict[str, Changes]:
        if connection is None and edit and not session.inspect(context.head(session).source).triggers_work:
            raise _TriggersLost
        if edit:
            edit(session)
        return sync_in(context, session, settings, as_of, connection is not None, old_row_keys)

    with context.lock:
        if connection is not None:
            return context.database.run("write", work, connection)
        try:
            context.database.use_wal()
            return _with_triggers(context, lambda: context.database.run("write" if edit else "sync", work))
        except (FpstoreError, MemoryError) as error:
            if not (settings or edit or isinstance(error, InputError)):
                _record(context, str(error) if isinstance(error, FpstoreError) else "out of memory")
            raise


def _with_triggers(context: Context, attempt: Callable[[], dict[str, Changes]]) -> dict[str, Changes]:
    for _ in range(_MENDING_TRIES):
        try:
            return attempt()
        except _TriggersLost:
            log.warning(
                "The triggers are missing or out of date; installing them and comparing every basket."
            )
            # Committed on their own, so that no write can fall between them and the next snapshot.
            context.database.run(
                "write", lambda session: install_triggers(session, context.head(session).source)
            )
    raise StoreError("something keeps removing or disabling fpstore's triggers; stop it and sync again")


def sync_in(
    context: Context,
    session: Session,
    settings: dict[str, Any] | None = None,
    as_of: datetime | None = None,
    can_mend: bool = False,
    old_row_keys: dict[int, Any] | None = None,
) -> dict[str, Changes]:
    head = context.head(session)
    pending = Pending.read(session, head, as_of)
    if mending := not pending.health.triggers_work:
        if not can_mend:
            raise _TriggersLost
        install_triggers(session, head.source)
        pending = Pending.read(session, head, as_of)
    if settings:
        pending.change_settings(head.space(context.space_name), settings)
        if settings.get("where"):
            check_filter(session, head.source, pending.new_settings[context.space_name].where)
    pending.old_row_keys = old_row_keys or {}
    if not pending.is_empty(session):
        from fpstore.services.sync.psm import maintain

        changes = maintain(context, session, pending)
        if mending:
            # The caller's snapshot may be older than rows that were written with no trigger.
            queue.add_marker(session)
        return changes
    if head.last_error:
        session.start_writing()
        spaces.record_error(session, None)
    return {space.name: unchanged(context, space) for space in head.spaces}


def _record(context: Context, message: str) -> None:
    """Leave the error for `status`, if the database will take it."""
    with suppress(FpstoreError, Busy), context.database.transaction("note") as session:
        context.head(session)  # Refuses a store from a newer release.
        spaces.record_error(session, message)
