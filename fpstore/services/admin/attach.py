"""`attach`: a store over the user's own tables."""

import logging
from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import replace
from typing import Any

from fpstore.model.errors import FpstoreError, InputError, StoreError
from fpstore.model.settings import Settings, check_space_name
from fpstore.model.source import Source
from fpstore.services.admin import new_store
from fpstore.services.admin.lifecycle import add_space, find_store, open_store
from fpstore.services.state.context import Context
from fpstore.services.sync.pending import check_settings
from fpstore.services.sync.run import Request, sync
from fpstore.services.sync.triggers import (
    UnreadableSpace,
    index_advice,
    install_triggers,
    misfits,
    watching_only,
)
from fpstore.storage import neighbours
from fpstore.storage.session import Session
from fpstore.storage.source import filters
from fpstore.storage.source.checks import is_time_zone
from fpstore.storage.source.reader import Selection, reader_of
from fpstore.storage.tables import spaces, store_row
from fpstore.storage.tables.store_row import Head

log = logging.getLogger("fpstore")


def attach(context: Context, source: Source, given: Mapping[str, Any]) -> None:
    """Make a store over the user's tables, add a space to it, or change its source. `given` are settings."""
    check_space_name(context.space_name)
    settings = Settings().replaced(given)
    if not find_store(context):
        context.database.run("read", lambda session: checked_source(session, source))
        with suppress(new_store.StoreExists):
            return new_store.over_live_table(context, source, settings)
    open_store(context)
    if context.database.run("read", lambda session: new_source(context, session, source)):
        _attach_again(context, source, given)
    else:
        add_space(context, settings)


def checked_source(session: Session, source: Source, others: Sequence[spaces.Space] = ()) -> Source:
    """The source as it is to be stored, for a store that has these spaces already."""
    if source.time_zone and not is_time_zone(source.time_zone):
        raise InputError(f"`time_zone` must be a name such as Europe/Berlin or UTC, not {source.time_zone!r}")
    source = reader_of(session, source).resolved()
    queries = reader_of(session, source).bare_queries()
    if source.where:
        filters.check_condition(session, queries, source.where)
    if source.value:
        filters.check_runs(session, queries, f"CAST(({source.value}\n) AS double precision)", None, "`value`")
    try:
        return watching_only(session, source, (Selection.of(space.settings) for space in others))
    except InputError as error:
        raise InputError(f"one of the store's spaces does not fit the new source: {error}") from error


def new_source(context: Context, session: Session, source: Source) -> Source | None:
    """What the store's source is to become. None if it is that already."""
    head = context.head(session)
    old = head.source
    if old.is_attached:
        source = replace(source, time_zone=source.time_zone or old.time_zone)
        source = checked_source(session, source, _spaces_to_keep_going(session, head, source))
        # An older release, or a space that failed, leaves the triggers watching more than they must.
        narrows = source.watched != old.watched and any(s.name == context.space_name for s in head.spaces)
        if _meaning(session, source) == _meaning(session, old) and not narrows:
            return None
    if refusal := _refusal(context, session, head, source):
        raise InputError(
            f"{context.database.name} already has a store over {old.table},"
            f" attached in another way; {refusal}"
        )
    return source


def _spaces_to_keep_going(session: Session, head: Head, new: Source) -> list[spaces.Space]:
    """All of them, unless a renaming has broken the source: `set` can mend a space only after that."""
    with suppress(InputError), session.savepoint():
        filters.check_runs(session, reader_of(session, head.source).bare_queries(), "1", None, "the source")
        return head.spaces
    queries = reader_of(session, checked_source(session, new)).bare_queries()
    faults, _ = misfits(session, queries, (Selection.of(space.settings) for space in head.spaces))
    return [space for space in head.spaces if Selection.of(space.settings) not in faults]


def _meaning(session: Session, source: Source) -> Source:
    schema = None if source.schema == session.schema else source.schema
    return replace(source, schema=schema, watched=None, functions=())


def _refusal(context: Context, session: Session, head: Head, source: Source) -> str | None:
    """Changing the source changes every space, so it must not happen to someone who meant to add one."""
    old, names = _meaning(session, head.source), [space.name for space in head.spaces]
    if not old.is_attached:
        return "uninstall it first, or choose another database or `schema`"
    if (old.schema, old.table) != (source.schema, source.table) and reader_of(session, old).has_lines():
        return "a store has one table of lines, so uninstall it first, or choose another `schema`"
    if context.space_name not in names:
        return (
            f"add a space with init, or to change the source of all, name one of them ({names[0]}) as `space`"
        )
    return None


def _attach_again(context: Context, source: Source, given: Mapping[str, Any]) -> None:
    def change(session: Session) -> tuple[Source, list[str]]:
        head, new = context.head(session), new_source(context, session, source)
        if new is None:
            return head.source, []
        for space in head.spaces:
            check_settings(new, space.settings.replaced(given if space.name == context.space_name else {}))
        advice = index_advice(session, new)
        _switch(session, new)
        return head.source, advice

    context.compile()
    # In a mode that leaves the old tables alone, since they may be gone.
    old, advice = context.database.run("note", change)
    for line in advice:
        log.warning(line)
    try:
        changes = sync(context, Request(settings=given))
    except UnreadableSpace as error:
        # The new source stays, since `set` cannot mend a space over the old one.
        raise StoreError(f"the new source is attached, but {error}") from error
    except BaseException:
        with suppress(FpstoreError):
            context.database.run("note", lambda session: _switch(session, old))
        raise
    for stop in filter(None, (each.error for each in changes.values())):
        log.warning(stop)


def _switch(session: Session, source: Source) -> None:
    store_row.save_source(session, source)
    store_row.renew_token(session)
    neighbours.close(session, source)
    install_triggers(session, source)
