"""Putting the triggers on the source, and checking that they see all that the spaces read."""

from collections.abc import Iterable, Sequence
from dataclasses import replace

from fpstore.model.errors import FpstoreError, InputError, StoreError
from fpstore.model.source import Source
from fpstore.services.sync.pending import Pending, Task
from fpstore.storage.session import Session
from fpstore.storage.source import filters, indexes, queue
from fpstore.storage.source.layout import Layout
from fpstore.storage.source.queries import Queries
from fpstore.storage.source.reader import Selection, reader_of
from fpstore.storage.tables import store_row
from fpstore.storage.tables.spaces import Space


class UnreadableSpace(StoreError):
    """Its own condition or items name something that the tables lack."""


class Unwatched(Exception):
    """A space is to read columns whose updates the triggers ignore. Commit `watch`, then try again."""

    def __init__(self, *selections: Selection) -> None:
        self.selections = selections

    def watch(self, session: Session) -> None:
        if head := store_row.read_head(session):
            source = watching(session, reader_of(session, head.source).fresh_queries(), self.selections)
            store_row.save_source(session, source)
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
            store_row.save_source(session, wider)


def misfits(
    session: Session, queries: Queries, selections: Iterable[Selection]
) -> tuple[dict[Selection, InputError], list[Selection]]:
    """Those that cannot be read from the tables as they are now, and those that read unwatched columns."""
    faults, unwatched = {}, []
    for selection in filter(any, dict.fromkeys(selections)):
        try:
            with session.savepoint():
                if watching(session, queries, [selection]) != queries.source:
                    unwatched.append(selection)
        except InputError as error:
            faults[selection] = error
    return faults, unwatched


def unreadable_spaces(pending: Pending, tasks: Sequence[Task]) -> dict[Space, FpstoreError]:
    """A column or function that only some spaces read may have gone, or come back."""
    doubted = [task for task in tasks if pending.has_unqueued_changes or task.space.last_error]
    if not doubted:
        return {}
    session, selections = pending.reader.session, [Selection.of(task.settings) for task in doubted]
    faults, unwatched = misfits(session, pending.reader.queries, selections)
    if unwatched and not session.is_joined:
        raise Unwatched(*unwatched)
    faults |= dict.fromkeys(unwatched, InputError("it needs one sync outside your transaction"))
    return {
        task.space: UnreadableSpace(
            f"the space {task.space.name!r} stays as it was until set or the tables change:"
            f" {faults[selection]}"
        )
        for task, selection in zip(doubted, selections, strict=True)
        if selection in faults
    }


def watching(session: Session, queries: Queries, selections: Iterable[Selection]) -> Source:
    """The source of these queries, with what the selections read among what it watches. They are checked."""
    layout, source = queries.layout, queries.source
    selections, functions = dict.fromkeys(selections), set(source.functions)
    for where, items in selections:
        if items and not source.is_attached:
            raise InputError("only a store that is attached to your tables has columns to take items from")
        if where:
            filters.check_condition(session, queries, where)
            functions |= filters.users_among(session, filters.called_by(layout, where))
    read, watched = _columns_read(layout, selections), source.watched
    return replace(
        source,
        watched=None if read is None or watched is None else tuple(sorted({*watched, *read})),
        functions=tuple(sorted(functions)),
    )


def _columns_read(layout: Layout, selections: Iterable[Selection]) -> tuple[str, ...] | None:
    """Besides those that the source itself reads. None stands for all."""
    named = [(layout.cells(items), layout.columns_in(where or "")) for where, items in selections]
    read = {cell.column for cells, _ in named for cell in cells}
    for _, columns in named:
        if columns is None:
            return None
        read.update(columns)
    return tuple(sorted(map(layout.name_of, read - layout.own_columns())))


def unwatch_unread(session: Session) -> None:
    """Let the triggers ignore the columns that no space reads any more."""
    head = store_row.read_head(session)
    if not (head and head.source.is_attached) or head.source.watched == ():
        return
    layout = reader_of(session, head.source).fresh_queries().layout
    read = _columns_read(layout, {Selection.of(space.settings) for space in head.spaces})
    if read != head.source.watched:
        source = replace(head.source, watched=read)
        store_row.save_source(session, source)
        install_triggers(session, source)


def watching_only(session: Session, source: Source, selections: Iterable[Selection]) -> Source:
    """With triggers that ignore the columns which neither the source nor these selections read."""
    narrow = replace(source, watched=(), functions=())
    return watching(session, reader_of(session, narrow).bare_queries(), selections)


def index_advice(session: Session, source: Source) -> list[str]:
    return indexes.advice(reader_of(session, source).fresh_queries().layout)
