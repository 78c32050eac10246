"""`attach`: a store over the user's own tables."""

from contextlib import suppress

from fpstore.model.errors import InputError
from fpstore.model.settings import Settings, check_space_name
from fpstore.model.source import Source
from fpstore.services.admin import new_store
from fpstore.services.admin.lifecycle import add_space, find_store, open_store
from fpstore.services.state.context import Context
from fpstore.storage.source.reader import reader_of
from fpstore.storage.tables.spaces import Head


def attach(context: Context, source: Source, settings: Settings) -> None:
    """Make a store over the user's table, or add a space to the one that it has."""
    check_space_name(context.space_name)
    if not find_store(context):
        with suppress(new_store.StoreExists):
            return new_store.over_live_table(context, source, settings)
    head = open_store(context)
    require_source(
        context, head, context.database.run("read", lambda session: reader_of(session, source).resolved())
    )
    add_space(context, settings)


def require_source(context: Context, head: Head, source: Source) -> None:
    if source != head.source:
        raise InputError(
            f"{context.database.name} already has a store over {head.source.table}, attached in another way;"
            " add a space to it with init, or uninstall it first"
        )
