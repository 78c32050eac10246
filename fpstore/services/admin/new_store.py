"""Making a store where there is none: all of it, or nothing."""

import logging
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from dataclasses import replace

from fpstore.model.errors import FpstoreError, InputError
from fpstore.model.settings import Settings, check_space_name
from fpstore.model.source import Source
from fpstore.services.state.context import Context
from fpstore.services.sync.pending import check_settings
from fpstore.services.sync.run import Request, sync, sync_in
from fpstore.services.sync.triggers import check_selection, index_advice, install_triggers, watching_only
from fpstore.storage import migrate, neighbours
from fpstore.storage.session import Session
from fpstore.storage.source.reader import Selection, reader_of
from fpstore.storage.tables import spaces, store_row
from fpstore.storage.tables.spaces import Space
from fpstore.storage.tables.view_definitions import view_statements
from fpstore.storage.templates import statements

Fill = Callable[[Session], object] | None

_OWN_COLUMNS = ["tid", "items", "occurred_at", "source_key"]

log = logging.getLogger("fpstore")


class StoreExists(Exception):
    """Another process made the store first."""


def check_new_space(
    context: Context, session: Session, source: Source, others: list[Space], settings: Settings
) -> None:
    if (name := check_space_name(context.space_name)) in (space.name for space in others):
        # A killed attach leaves a store with no fingerprint, which the first sync writes.
        first = "open it" if context.head(session).fingerprint else "finish its first build with sync"
        raise InputError(
            f"{context.database.name} already has the space {name!r};"
            f" {first}, change it with set, or name a new one with `space`"
        )
    check_selection(session, source, Selection.of(check_settings(source, settings)))


def with_own_table(context: Context, source: Source, settings: Settings, fill: Fill) -> None:
    def work(session: Session) -> None:
        resolved = _set_up(context, session, source, settings)
        # Rows that come before the triggers skip the queue.
        if fill:
            fill(session)
        check_new_space(context, session, resolved, [], settings)
        install_triggers(session, resolved)
        # With no scheduler, whose workers could not see a table that is not committed.
        local = (
            Context(context.database, context.space_name, context.progress) if context.scheduler else context
        )
        sync_in(local, session)

    context.compile()
    with _leaving_no_file(context):
        if context.database.run("read", _has_own_table):
            over_live_table(context, source, settings, fill)
        else:
            context.database.run("install", work)
            context.database.use_wal()


def over_live_table(context: Context, source: Source, settings: Settings, fill: Fill = None) -> None:
    """Others may be writing to the table, so its triggers are committed before it is read."""

    def work(session: Session) -> list[str]:
        resolved = _set_up(context, session, source, settings)
        if not fill:
            check_new_space(context, session, resolved, [], settings)
        advice = index_advice(session, resolved)
        # Last, because on PostgreSQL the table's writers wait from here to the commit.
        install_triggers(session, resolved)
        return advice

    def undo(session: Session) -> None:
        if [space.version for space in context.head(session).spaces] == [0]:
            migrate.drop_store(session)

    def fill_and_check(session: Session) -> None:
        assert fill is not None
        fill(session)
        check_new_space(context, session, context.source, [], settings)

    context.compile()
    for advice in context.database.run("install", work):
        log.warning(advice)
    try:
        sync(context, Request(edit=fill and fill_and_check))
    except BaseException:
        with suppress(FpstoreError):
            context.database.run("note", undo)
        raise


def _has_own_table(session: Session) -> bool:
    # `load` adds columns to it.
    if (columns := session.columns_of("transactions"))[: len(_OWN_COLUMNS)] not in ([], _OWN_COLUMNS):
        raise InputError(
            f"this database already has a table named transactions, with the columns {', '.join(columns)};"
            " use attach to mine it, or choose another database or schema"
        )
    return bool(columns)


def _set_up(context: Context, session: Session, source: Source, settings: Settings) -> Source:
    """Make the tables, the store's row and the first space."""
    migrate.upgrade(session)
    if store_row.read_head(session):
        raise StoreExists
    if not source.is_attached and not _has_own_table(session):
        for statement in statements(f"{session.dialect}/transactions.sql"):
            session.execute(statement)
    source = reader_of(
        session, source if source.is_attached else replace(source, schema=session.schema)
    ).resolved()
    if source.is_attached:
        source = watching_only(session, source, [Selection.of(settings)])
    neighbours.close(session, source, view_statements(session.dialect))
    store_row.create_head(session, source)
    spaces.add_space(session, context.space_name, settings)
    return context.head(session).source


@contextmanager
def _leaving_no_file(context: Context) -> Iterator[None]:
    path = context.database.path
    existed = path is None or path.exists()

    def remove_if_empty(session: Session) -> None:
        if path and not session.own_objects():
            path.unlink()

    try:
        yield
    except BaseException:
        if path and not existed and path.exists():
            # Under the write lock, since another process may be making its store in the same file.
            with suppress(FpstoreError, OSError):
                context.database.run("install", remove_if_empty)
        raise
