"""Creating, opening, upgrading and removing a store, and adding and dropping its spaces."""

from contextlib import suppress

from fpstore.model.errors import FpstoreError, InputError, StoreError
from fpstore.model.settings import Settings, check_space_name
from fpstore.model.source import Source
from fpstore.services.admin import new_store
from fpstore.services.state.context import Context
from fpstore.services.sync.run import Request, narrow_triggers, sync
from fpstore.services.sync.triggers import install_triggers
from fpstore.storage import migrate
from fpstore.storage.database import is_refused
from fpstore.storage.session import Session
from fpstore.storage.tables import spaces, status_rows, store_row
from fpstore.storage.tables.store_row import Head


def find_store(context: Context) -> Head | None:
    """The store, upgraded if it is from an older release, or None if a new one can be made."""
    try:
        return _find_store(context)
    except migrate.EmptiedStore:
        return None


def _find_store(context: Context) -> Head | None:
    if context.database.path and not context.database.path.exists():
        return None
    found = context.database.run("read", migrate.stored_format)
    if 0 < found < migrate.FORMAT:
        try:
            context.database.run("install", migrate.upgrade)
        except StoreError as error:
            raise StoreError(
                f"{error}; the store still has format {found}, so run fpstore upgrade as the role that syncs"
            ) from error
        with suppress(FpstoreError):  # The old ones still queue, and the next sync will say what is wrong.
            context.database.run(
                "write", lambda session: install_triggers(session, context.head(session).source)
            )
    head = context.database.run("read", store_row.read_head) if found else None
    context.database.known.source = head.source if head else None
    return head


def open_store(context: Context) -> Head:
    if head := _find_store(context):
        return head
    raise context.no_store()


def open_space(context: Context) -> None:
    """A role that may read only the views can open it too, and ask what they answer."""
    try:
        open_store(context).space(context.space_name)
    except StoreError as error:
        if not is_refused(error.__cause__):
            raise
        if context.space_name not in context.database.run("read", status_rows.names):
            raise


def upgrade(context: Context) -> tuple[int, int]:
    """The store's format before and after."""
    found = context.database.run("read", migrate.stored_format)
    open_store(context)
    return found, migrate.FORMAT


def add_space(context: Context, settings: Settings, fill: new_store.Fill = None) -> None:
    def edit(session: Session) -> None:
        head = context.head(session)
        # First, since it may add a column that the space's condition reads.
        if fill:
            fill(session)
        new_store.check_new_space(context, session, head.source, head.spaces, settings)
        spaces.add_space(session, context.space_name, settings)

    sync(context, Request(edit=edit))


def create(
    context: Context, settings: Settings, fill: new_store.Fill = None, time_zone: str | None = None
) -> None:
    """Make a store over `transactions`, or add a space to the one that is there. `fill` adds baskets."""
    check_space_name(context.space_name)
    if not find_store(context):
        with suppress(new_store.StoreExists):
            return new_store.with_own_table(context, Source(time_zone=time_zone), settings, fill)
        open_store(context)
    add_space(context, settings, fill)


def drop_space(context: Context, name: str) -> None:
    def work(session: Session) -> None:
        head = context.head(session)
        space = head.space(name)
        if len(head.spaces) == 1:
            raise InputError(f"{name!r} is the only space; use uninstall to remove the store")
        store_row.renew_token(session)
        spaces.drop_space(session, space)

    context.database.run("write", work)
    narrow_triggers(context)


def uninstall(context: Context) -> None:
    """Works even if the source table is gone, or the store's rows are damaged."""
    with suppress(migrate.EmptiedStore):
        if not context.database.run("read", migrate.stored_format):
            raise context.no_store()
    with suppress(FpstoreError):
        find_store(context)  # Knowing the source makes the next transaction wait for running syncs.
    context.database.run("note", migrate.drop_store)
    context.keep(None)
