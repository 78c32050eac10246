"""Putting the triggers on the source, and checking that they see all that the spaces read."""

from collections.abc import Iterable
from dataclasses import replace

from fpstore.model.errors import InputError
from fpstore.model.source import Source
from fpstore.storage.session import Session
from fpstore.storage.source import filters, indexes, queue
from fpstore.storage.source.queries import Queries
from fpstore.storage.source.reader import Selection, reader_of
from fpstore.storage.tables import spaces


class Unwatched(Exception):
    """A space is to read columns whose updates the triggers ignore. Commit `watch`, then try again."""

    def __init__(self, selection: Selection) -> None:
        self.selection = selection

    def watch(self, session: Session) -> None:
        if head := spaces.read_head(session):
            source = watching(session, reader_of(session, head.source).fresh_queries(), [self.selection])
            spaces.save_source(session, source)
            install_triggers(session, source)


def install_triggers(session: Session, source: Source) -> None:
    """Install or mend them. The marker makes the next sync compare the whole source."""
    queue.add_marker(session)
    for statement in reader_of(session, source).trigger_statements():
        session.execute(statement)


def check_selection(session: Session, source: Source, selection: Selection) -> None:
    """Refuse a space's condition or item columns if the database cannot read them, or they could go stale."""
    if any(selection):
        wider = watching(session, reader_of(session, source).fresh_queries(), [selection])
        # In the caller's transaction, the sync itself mends the triggers.
        if wider.watched != source.watched and not session.is_joined:
            raise Unwatched(selection)
        if wider != source:
            spaces.save_source(session, wider)


def watching(session: Session, queries: Queries, selections: Iterable[Selection]) -> Source:
    """The source of these queries, with what the selections read among what it watches. They are checked."""
    layout, source = queries.layout, queries.source
    watched, functions = None if source.watched is None else set(source.watched), set(source.functions)
    own_columns = layout.own_columns()
    for where, items in dict.fromkeys(selections):
        if items and not source.is_attached:
            raise InputError("only a store that is attached to your tables has columns to take items from")
        columns = layout.columns_in(where or "")
        own = [cell.column for cell in layout.cells(items)]
        if where:
            filters.check_condition(session, queries, where)
            functions |= filters.users_among(session, filters.called_by(layout, where))
        if watched is not None:
            new = set(own + (columns or [])) - own_columns
            watched = None if columns is None else watched | set(map(layout.name_of, new))
    return replace(
        source,
        watched=None if watched is None else tuple(sorted(watched)),
        functions=tuple(sorted(functions)),
    )


def watching_only(session: Session, source: Source, selections: Iterable[Selection]) -> Source:
    """With triggers that ignore the columns which neither the source nor these selections read."""
    narrow = replace(source, watched=(), functions=())
    return watching(session, reader_of(session, narrow).bare_queries(), selections)


def index_advice(session: Session, source: Source) -> list[str]:
    return indexes.advice(reader_of(session, source).fresh_queries().layout)
