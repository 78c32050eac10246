"""Creating, opening, upgrading and removing a store, and adding and dropping its spaces."""

from collections.abc import Callable
from contextlib import suppress
from typing import Any

from fpstore.model.errors import FpstoreError, InputError
from fpstore.model.settings import Settings, check_space_name
from fpstore.model.source import Source
from fpstore.services.admin import new_store
from fpstore.services.state.context import Context
from fpstore.services.sync.run import sync
from fpstore.storage import migrate
from fpstore.storage.session import Session
from fpstore.storage.source import queue
from fpstore.storage.tables import spaces
from fpstore.storage.tables.spaces import Head


def find_store(context: Context) -> Head | None:
    """The store, upgraded if it is from an older release, or None if the database has none."""
    if context.database.path and not context.database.path.exists():
        return None
    found = context.database.run("read", migrate.stored_format)
    if 0 < found < migrate.FORMAT:
        context.database.run("install", migrate.upgrade)
    head = context.database.run("read", spaces.read_head) if found else None
    context.database.memo["source"] = head and head.source
    return head


def open_store(context: Context) -> Head:
    if head := find_store(context):
        return head
    raise context.no_store()


def upgrade(context: Context) -> tuple[int, int]:
    """The store's format before and after."""
    found = context.database.run("read", migrate.stored_format)
    open_store(context)
    return found, migrate.FORMAT


def add_space(context: Context, settings: Settings, fill: Callable[[Session], Any] | None = None) -> None:
    def edit(session: Session) -> None:
        head = context.head(session)
        new_store.check_new_space(context, session, head.source, head.spaces, settings)
        spaces.add_space(session, context.space_name, settings)
        queue.add_marker(session)
        if fill:
            fill(session)

    sync(context, edit=edit)


def create(context: Context, settings: Settings, fill: Callable[[Session], Any] | None = None) -> None:
    """Make a store over `transactions`, or add a space to the one that is there. `fill` adds baskets."""
    check_space_name(context.space_name)
    if not find_store(context):
        with suppress(new_store.StoreExists):
            return new_store.with_own_table(context, settings, fill)
        open_store(context)
    add_space(context, settings, fill)


def attach(context: Context, source: Source, settings: Settings) -> None:
    """Make a store over the user's table, or add a space to the one that it has."""
    check_space_name(context.space_name)
    if not find_store(context):
        with suppress(new_store.StoreExists):
            return new_store.over_live_table(context, source, settings)
    head = open_store(context)
    require_source(context, head, context.database.run("read", lambda session: session.resolve(source)))
    add_space(context, settings)


def require_source(context: Context, head: Head, source: Source) -> None:
    if source != head.source:
        raise InputError(
            f"{context.database.name} already has a store over {head.source.table}, attached in another way;"
            " add a space to it with init, or uninstall it first"
        )


def drop_space(context: Context, name: str) -> None:
    def work(session: Session) -> None:
        head = context.head(session)
        space = head.space(name)
        if len(head.spaces) == 1:
            raise InputError(f"{name!r} is the only space; use uninstall to remove the store")
        spaces.swap_token(session, head.token, head.fingerprint)
        spaces.drop_space(session, space)

    context.database.run("write", work)


def uninstall(context: Context) -> None:
    """Works even if the source table is gone, or the store's rows are damaged."""
    if not context.database.run("read", migrate.stored_format):
        raise context.no_store()
    with suppress(FpstoreError):
        find_store(context)  # Knowing the source makes the next transaction wait for running syncs.
    context.database.run("note", migrate.drop_store)
    context.workspace = None
