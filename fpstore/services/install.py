"""Creating, opening, upgrading and removing a store, and adding and dropping its spaces."""

from collections.abc import Callable
from contextlib import suppress
from typing import Any

from fpstore.model.errors import FpstoreError, InputError
from fpstore.model.settings import Settings, check_space_name
from fpstore.model.source import Source
from fpstore.services import founding
from fpstore.services.handle import Handle
from fpstore.services.sync import sync
from fpstore.storage import migrate, queue, spaces
from fpstore.storage.session import Session
from fpstore.storage.spaces import Head


def find_store(handle: Handle) -> Head | None:
    """The store, upgraded if it is from an older release, or None if the database has none."""
    if handle.database.path and not handle.database.path.exists():
        return None
    found = handle.database.run("read", migrate.stored_format)
    if 0 < found < migrate.FORMAT:
        handle.database.run("install", migrate.upgrade)
    head = handle.database.run("read", spaces.read_head) if found else None
    handle.database.memo["source"] = head and head.source
    return head


def open_store(handle: Handle) -> Head:
    if head := find_store(handle):
        return head
    raise handle.no_store()


def upgrade(handle: Handle) -> tuple[int, int]:
    """The store's format before and after."""
    found = handle.database.run("read", migrate.stored_format)
    open_store(handle)
    return found, migrate.FORMAT


def add_space(handle: Handle, settings: Settings, fill: Callable[[Session], Any] | None = None) -> None:
    def edit(session: Session) -> None:
        head = handle.head(session)
        founding.check_new_space(handle, session, head.source, head.spaces, settings)
        spaces.add_space(session, handle.space_name, settings)
        queue.add_marker(session)
        if fill:
            fill(session)

    sync(handle, edit=edit)


def create(handle: Handle, settings: Settings, fill: Callable[[Session], Any] | None = None) -> None:
    """Make a store over `transactions`, or add a space to the one that is there. `fill` adds baskets."""
    check_space_name(handle.space_name)
    if not find_store(handle):
        with suppress(founding.StoreExists):
            return founding.with_own_table(handle, settings, fill)
        open_store(handle)
    add_space(handle, settings, fill)


def attach(handle: Handle, source: Source, settings: Settings) -> None:
    """Make a store over the user's table, or add a space to the one that it has."""
    check_space_name(handle.space_name)
    if not find_store(handle):
        with suppress(founding.StoreExists):
            return founding.over_live_table(handle, source, settings)
    head = open_store(handle)
    require_source(handle, head, handle.database.run("read", lambda session: session.resolve(source)))
    add_space(handle, settings)


def require_source(handle: Handle, head: Head, source: Source) -> None:
    if source != head.source:
        raise InputError(
            f"{handle.database.name} already has a store over {head.source.table}, attached in another way;"
            " add a space to it with init, or uninstall it first"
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
    """Works even if the source table is gone, or the store's rows are damaged."""
    if not handle.database.run("read", migrate.stored_format):
        raise handle.no_store()
    with suppress(FpstoreError):
        find_store(handle)  # Knowing the source makes the next transaction wait for running syncs.
    handle.database.run("note", migrate.drop_store)
    handle.workspace = None
