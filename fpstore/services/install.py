"""Creating, opening, upgrading and removing a store, and adding and dropping its spaces."""

import logging
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import replace
from typing import Any

from fpstore.model.errors import InputError
from fpstore.model.settings import Settings, check_space_name
from fpstore.model.source import Source
from fpstore.services.agenda import check_settings
from fpstore.services.handle import Handle
from fpstore.services.sync import sync, sync_in
from fpstore.services.triggers import check_filter, install_triggers
from fpstore.storage import migrate, queue, spaces
from fpstore.storage.session import Session, quoted
from fpstore.storage.spaces import Head
from fpstore.storage.templates import statements

_OWN_COLUMNS = ["tid", "items", "occurred_at", "source_key"]

log = logging.getLogger("fpstore")


def find_store(handle: Handle) -> Head | None:
    """The store, upgraded if it is from an older release, or None if the database has none."""
    if handle.database.path and not handle.database.path.exists():
        return None
    found = handle.database.run("read", migrate.stored_format)
    if 0 < found < migrate.FORMAT:
        handle.database.run("write", migrate.upgrade)
    head = handle.database.run("read", spaces.read_head) if found else None
    handle.database.memo["source"] = head and head.source
    return head


def open_store(handle: Handle) -> Head:
    if head := find_store(handle):
        return head
    raise handle.no_store()


@contextmanager
def _leaving_no_file(handle: Handle) -> Iterator[None]:
    path = handle.database.path
    existed = path is None or path.exists()
    try:
        yield
    except BaseException:
        handle.database.memo["source"] = None
        if (
            path
            and not existed
            and path.exists()
            and not handle.database.run("read", lambda s: s.own_objects())
        ):
            handle.database.engine.dispose()
            path.unlink()
        raise


def _refuse_foreign_table(session: Session) -> None:
    if (columns := session.columns_of("transactions")) not in ([], _OWN_COLUMNS):
        raise InputError(
            f"this database already has a table named transactions, with the columns {', '.join(columns)};"
            " use attach to mine it, or choose another database or schema"
        )


def _set_up(handle: Handle, session: Session, source: Source, settings: Settings) -> Source:
    """Make the tables, the store's row and the first space."""
    if (
        session.dialect == "postgresql"
        and session.value("SELECT to_regnamespace(?)", quoted(session.schema or "")) is None
    ):
        session.execute(f"CREATE SCHEMA {quoted(session.schema or '')}")
    migrate.upgrade(session)
    if spaces.read_head(session):
        raise InputError(f"{handle.database.name} already has a store")
    if not source.is_attached and not session.has_table("transactions"):
        for statement in statements(f"{session.dialect}/transactions.sql"):
            session.execute(statement)
    source = session.resolve(source if source.is_attached else replace(source, schema=session.schema))
    spaces.create_head(session, source)
    _add_space(handle, session, settings)
    return source


def _add_space(handle: Handle, session: Session, settings: Settings) -> None:
    head = handle.head(session)
    if any(space.name == handle.space_name for space in head.spaces):
        raise InputError(
            f"{handle.database.name} already has the space {handle.space_name!r}; open it, change"
            " it with set,"
            " or name a new one with --space"
        )
    check_filter(session, head.source, settings.where)
    spaces.add_space(session, check_space_name(handle.space_name), check_settings(head, settings))


def add_space(handle: Handle, settings: Settings, fill: Callable[[Session], Any] | None = None) -> None:
    def edit(session: Session) -> None:
        _add_space(handle, session, settings)
        queue.add_marker(session)
        if fill:
            fill(session)

    sync(handle, edit=edit)


def create(handle: Handle, settings: Settings, fill: Callable[[Session], Any] | None = None) -> None:
    """Make a store over `transactions`, or add a space to the one that is there. `fill` adds baskets."""
    check_space_name(handle.space_name)
    if find_store(handle):
        add_space(handle, settings, fill)
        return

    def work(session: Session) -> None:
        _refuse_foreign_table(session)
        source = _set_up(handle, session, Source(), settings)
        # Rows that come before the triggers skip the queue.
        if fill:
            fill(session)
        install_triggers(session, source)
        sync_in(handle, session)

    with _leaving_no_file(handle):
        adopts_table = handle.database.run("read", lambda session: session.has_table("transactions"))
        if adopts_table:
            handle.database.run("read", _refuse_foreign_table)
            # Others may be writing to it, so its triggers must be committed before it is read.
            _attach(handle, Source(), settings, fill)
        else:
            handle.database.run("write", work)
            handle.database.use_wal()


def attach(handle: Handle, source: Source, settings: Settings) -> None:
    check_space_name(handle.space_name)
    if head := find_store(handle):
        if handle.database.run("read", lambda session: session.resolve(source)) != head.source:
            raise InputError(
                f"{handle.database.name} already has a store over {head.source.table}; add a"
                " space to it with init,"
                " or uninstall it first"
            )
        add_space(handle, settings)
    else:
        _attach(handle, source, settings)


def _attach(
    handle: Handle, source: Source, settings: Settings, fill: Callable[[Session], Any] | None = None
) -> None:
    def work(session: Session) -> None:
        resolved = _set_up(handle, session, source, settings)
        install_triggers(session, resolved)
        if advice := index_advice(session, resolved):
            log.warning(advice)

    def attempt(session: Session) -> None:
        try:
            work(session)
        except BaseException:
            handle.database.memo["source"] = None
            raise

    handle.database.run("write", attempt)
    handle.database.use_wal()
    sync(handle, edit=fill)


def index_advice(session: Session, source: Source) -> str | None:
    if session.inspect(source).indexed:
        return None
    table, name = quoted(source.table), quoted(f"{source.table}_{source.basket}_idx")
    target = (
        f"CONCURRENTLY {name} ON {quoted(source.schema)}.{table}" if source.schema else f"{name} ON {table}"
    )
    return (
        f"{source.table} has no index on {source.basket}, so each sync reads all of it."
        f" Add one: CREATE INDEX {target} ({quoted(source.basket)});"
    )


def drop_space(handle: Handle, name: str) -> None:
    def work(session: Session) -> None:
        head = handle.head(session)
        space = head.space(name)
        if len(head.spaces) == 1:
            raise InputError(f"{name!r} is the only space; use uninstall to remove the store")
        spaces.swap_token(session, head.token, head.fingerprint)
        spaces.drop_space(session, space)

    handle.database.run("write", work)


def uninstall(handle: Handle) -> None:
    """Works even if the source table is gone."""
    if not handle.database.run("read", migrate.stored_format):
        raise handle.no_store()
    handle.database.run("note", migrate.drop_store)
    handle.workspace = None
