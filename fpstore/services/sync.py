"""`sync`: one atomic transaction that brings every space up to date."""

import logging
from collections.abc import Callable
from contextlib import suppress
from datetime import datetime
from typing import TYPE_CHECKING, Any

from fpstore.model.changes import Changes
from fpstore.model.errors import FpstoreError, InputError, StoreError
from fpstore.services.agenda import Agenda
from fpstore.services.answers import unchanged
from fpstore.services.handle import Handle
from fpstore.services.triggers import check_filter, install_triggers
from fpstore.storage import queue, spaces
from fpstore.storage.session import Busy, Session

if TYPE_CHECKING:
    from sqlalchemy import Connection

_MENDING_TRIES = 5

log = logging.getLogger("fpstore")


class _TriggersLost(Exception):
    pass


def sync(
    handle: Handle,
    settings: dict[str, Any] | None = None,
    as_of: datetime | None = None,
    edit: Callable[[Session], Any] | None = None,
    connection: "Connection | None" = None,
    old_labels: dict[int, Any] | None = None,
) -> dict[str, Changes]:
    """Each space's changes. `edit` first changes the source or the spaces, in the same transaction."""

    def work(session: Session) -> dict[str, Changes]:
        if connection is None and edit and not session.inspect(handle.head(session).source).triggers_work:
            raise _TriggersLost
        if edit:
            edit(session)
        return sync_in(handle, session, settings, as_of, connection is not None, old_labels)

    with handle.lock:
        if connection is not None:
            return handle.database.run("write", work, connection)
        try:
            handle.database.use_wal()
            return _with_triggers(handle, lambda: handle.database.run("write" if edit else "sync", work))
        except (FpstoreError, MemoryError) as error:
            if not (settings or edit or isinstance(error, InputError)):
                _record(handle, str(error) if isinstance(error, FpstoreError) else "out of memory")
            raise


def _with_triggers(handle: Handle, attempt: Callable[[], dict[str, Changes]]) -> dict[str, Changes]:
    for _ in range(_MENDING_TRIES):
        try:
            return attempt()
        except _TriggersLost:
            log.warning(
                "The triggers are missing or out of date; installing them and comparing every basket."
            )
            # Committed on their own, so that no write can fall between them and the next snapshot.
            handle.database.run(
                "write", lambda session: install_triggers(session, handle.head(session).source)
            )
    raise StoreError("something keeps removing or disabling fpstore's triggers; stop it and sync again")


def sync_in(
    handle: Handle,
    session: Session,
    settings: dict[str, Any] | None = None,
    as_of: datetime | None = None,
    can_mend: bool = False,
    old_labels: dict[int, Any] | None = None,
) -> dict[str, Changes]:
    head = handle.head(session)
    agenda = Agenda.read(session, head, as_of)
    if mending := not agenda.health.triggers_work:
        if not can_mend:
            raise _TriggersLost
        install_triggers(session, head.source)
        agenda = Agenda.read(session, head, as_of)
    if settings:
        agenda.change_settings(head.space(handle.space_name), settings)
        if settings.get("where"):
            check_filter(session, head.source, agenda.new_settings[handle.space_name].where)
    agenda.old_labels = old_labels or {}
    if not agenda.is_empty(session):
        from fpstore.services.maintain import maintain

        changes = maintain(handle, session, agenda)
        if mending:
            # The caller's snapshot may be older than rows that were written with no trigger.
            queue.add_marker(session)
        return changes
    if head.last_error:
        session.start_writing()
        spaces.record_error(session, None)
    return {space.name: unchanged(handle, space) for space in head.spaces}


def _record(handle: Handle, message: str) -> None:
    """Leave the error for `status`, if the database will take it."""
    with suppress(FpstoreError, Busy), handle.database.transaction("note") as session:
        handle.head(session)  # Refuses a store from a newer release.
        spaces.record_error(session, message)
