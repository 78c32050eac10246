"""`sync`: one atomic transaction that brings every space up to date."""

from collections.abc import Callable
from contextlib import suppress
from datetime import datetime
from typing import Any

from sqlalchemy import Connection

from fpstore.model.changes import Changes
from fpstore.model.errors import FpstoreError, InputError
from fpstore.services.agenda import Agenda
from fpstore.services.answers import unchanged
from fpstore.services.handle import Handle
from fpstore.services.triggers import check_filter, install_triggers
from fpstore.storage import spaces
from fpstore.storage.session import Busy, Session


class _TriggersLost(Exception):
    pass


def sync(
    handle: Handle,
    settings: dict[str, Any] | None = None,
    as_of: datetime | None = None,
    edit: Callable[[Session], Any] | None = None,
    connection: Connection | None = None,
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
        try:
            while True:
                try:
                    return handle.database.run("write" if edit else "sync", work, connection)
                except _TriggersLost:
                    # Committed on their own, so that no write can fall between them and the next snapshot.
                    handle.database.use_wal()
                    handle.database.run(
                        "write", lambda session: install_triggers(session, handle.head(session).source)
                    )
        except FpstoreError as error:
            if not (settings or edit or connection or isinstance(error, InputError)):
                _record(handle, str(error))
            raise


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
    if not agenda.health.triggers_work:
        if not can_mend:
            raise _TriggersLost
        install_triggers(session, head.source)
        agenda = Agenda.read(session, head, as_of)
    if settings:
        agenda.change_settings(head.space(handle.space_name), settings)
        check_filter(
            session, head.source, settings.get("where") and agenda.new_settings[handle.space_name].where
        )
    agenda.old_labels = old_labels or {}
    if not agenda.is_empty(session):
        from fpstore.services.maintain import maintain

        return maintain(handle, session, agenda)
    if head.last_error:
        session.start_writing()
        spaces.record_error(session, None)
    return {space.name: unchanged(handle, space) for space in head.spaces}


def _record(handle: Handle, message: str) -> None:
    """Leave the error for `status`, if the database will take it."""
    with suppress(FpstoreError, Busy), handle.database.transaction("note") as session:
        spaces.record_error(session, message)
