"""The user's source, as one session sees it: its health, its triggers and its baskets.

A basket's row is (key, items as a JSON array, time in microseconds or None).
"""

from abc import ABC, abstractmethod
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from functools import lru_cache
from typing import NamedTuple

from fpstore.model.errors import InputError, StoreError
from fpstore.model.settings import Settings
from fpstore.model.source import ItemColumns, Key, Source
from fpstore.storage.session import Session
from fpstore.storage.source.cells import Cell, finished
from fpstore.storage.source.checks import missing_source
from fpstore.storage.source.health import Inspection, SourceHealth
from fpstore.storage.source.layout import Layout
from fpstore.storage.source.queries import Queries, Scope
from fpstore.storage.source.queue import BACKLOG, Backlog
from fpstore.storage.source.tables import Table
from fpstore.storage.writes import Row

# Up to this many conditions are quicker in a pass each, which needs no sort, than in one pass for all.
_MOST_PASSES = 3


class Selection(NamedTuple):
    """What one space takes from the source."""

    where: str | None = None
    items: ItemColumns | None = None

    @classmethod
    def of(cls, settings: Settings) -> "Selection":
        return cls(settings.where, settings.items)


class Read(NamedTuple):
    """Distinct selections with the same items, which one query can serve. They are numbered from `first`."""

    cells: tuple[Cell, ...]
    selections: tuple[Selection, ...]
    first: int

    @property
    def conditions(self) -> list[str | None]:
        return [selection.where for selection in self.selections]


@lru_cache(maxsize=32)
def reads_of(layout: Layout, selections: tuple[Selection, ...], most_passes: int = 1) -> list[Read]:
    alike: dict[ItemColumns | None, list[Selection]] = {}
    for selection in dict.fromkeys(selections):
        alike.setdefault(selection.items, []).append(selection)
    reads, first = [], 0
    for items, group in alike.items():
        for together in [group] if len(group) > most_passes else zip(group):
            reads.append(Read(layout.cells(items), tuple(together), first))
            first += len(together)
    return reads


class SourceReader(ABC):
    def __init__(self, session: Session, source: Source) -> None:
        self.session, self.source = session, source
        self._may_have_links, last = True, session.known.inspection
        self._inspection = last if last.queries and last.queries.source == source else Inspection()

    @abstractmethod
    def resolved(self) -> Source:
        """The source with its names as the database spells them. Raises InputError if it is unfit."""

    @abstractmethod
    def describe(self, table: str) -> Table:
        """Any table or view, by a name as the user types it."""

    @abstractmethod
    def has_lines(self) -> bool:
        """Whether the source's table of lines is still a table."""

    @abstractmethod
    def bare_queries(self) -> Queries:
        """For the tables as they are now, whatever the triggers. Raises InputError if they are unfit."""

    def fresh_queries(self) -> Queries:
        with self._still_fitting():
            return self.bare_queries()

    @abstractmethod
    def _inspect(self) -> Inspection:
        """Raises InputError if the source no longer fits its tables."""

    def look(self) -> tuple[SourceHealth, Backlog]:
        """In one statement, unless the tables' definitions have changed."""
        last = self._inspection
        stamp, links, changes, has_marker, oldest = self.session.rows(
            f"SELECT {last.stamp_query or 'NULL'}, count(link), {BACKLOG} FROM fpstore_queue"
        )[0]
        self._may_have_links = links > 0
        return self._health_at(stamp), Backlog(changes, bool(has_marker), oldest)

    def health(self) -> SourceHealth:
        query = self._inspection.stamp_query
        return self._health_at(self.session.value(f"SELECT {query}") if query else None)

    def _health_at(self, stamp: object) -> SourceHealth:
        last = self._inspection
        if stamp is None or stamp != last.stamp or not (last.health and last.health.triggers_work):
            with self._still_fitting():
                found = self._inspect()
            # The stamp was taken first, so a change during the inspection cannot hide behind it.
            found = found._replace(stamp=stamp if found.stamp_query == last.stamp_query else None)
            self._inspection = self.session.known.inspection = found
        assert self._inspection.health is not None
        return self._inspection.health

    @contextmanager
    def _still_fitting(self) -> Iterator[None]:
        try:
            yield
        except InputError as error:
            raise StoreError(missing_source(self.source, str(error))) from error

    @property
    def queries(self) -> Queries:
        """For the tables as they were when `health` was last asked."""
        if self._inspection.queries is None:
            self.health()
        assert self._inspection.queries is not None
        return self._inspection.queries

    @property
    def layout(self) -> Layout:
        return self.queries.layout

    @abstractmethod
    def trigger_statements(self) -> list[str]:
        """What installs the triggers or mends them, and removes those that the source no longer needs."""

    @abstractmethod
    def drop_triggers(self) -> None:
        """Needs no knowledge of the source."""

    def with_keys(self, keys: Sequence[Key], selection: Selection | None = None) -> list[Row]:
        """The rows of these baskets, by default whatever the spaces' conditions."""
        selection, queries = selection or Selection(), self.queries
        cells = self.layout.cells(selection.items)
        found = (
            self.session.rows(queries.baskets(cells, [selection.where], s)) for s in queries.scopes_of(keys)
        )
        return [row for rows in found for row in self._finished(rows, cells)]

    @abstractmethod
    def queued(self, selections: Sequence[Selection], consume: bool) -> tuple[list[Key], list[list[Row]]]:
        """The keys of all baskets that may have changed, and each selection's rows of them, at one moment."""

    def everything(
        self, selections: Sequence[Selection], condition: str | None = None, since: int | None = None
    ) -> Iterator[list[list[Row]]]:
        """Each selection's rows of the whole source, part by part.

        `condition` is one of `ranges.key_ranges`. Baskets that are older than `since` may be left out.
        """
        with self._still_fitting():
            reads = reads_of(self.layout, tuple(selections), _MOST_PASSES)
        for read in reads:
            first = read.first if len(read.selections) > 1 else None
            query = self.queries.baskets(read.cells, read.conditions, Scope(condition), since, first)
            for rows in self.session.stream(query):
                if first is None:
                    found = {read.selections[0]: self._finished(rows, read.cells)}
                else:
                    found = self._by_selection(rows, [read])
                yield [found.get(selection, []) for selection in selections]

    def _finished(self, rows: list[Row], cells: Sequence[Cell]) -> list[Row]:
        rows = self.queries.fetched(rows)
        return finished(rows, cells, self.source.quantity is not None) if self.source.is_attached else rows

    def _by_selection(self, rows: list[Row], reads: Sequence[Read]) -> dict[Selection, list[Row]]:
        """From rows that end in their selection's number."""
        by_number: dict[int, list[Row]] = {}
        for row in rows:
            by_number.setdefault(row[-1], []).append(row[:-1])
        return {
            selection: self._finished(by_number[number], read.cells)
            for read in reads
            for number, selection in enumerate(read.selections, read.first)
            if number in by_number
        }

    def _answer(
        self, keys: list[Key], rows: list[Row], reads: Sequence[Read], selections: Sequence[Selection]
    ) -> tuple[list[Key], list[list[Row]]]:
        found = self._by_selection(rows, reads)
        # A column's own collation may match more keys than were queued.
        keys = list(dict.fromkeys([*keys, *(row[0] for part in found.values() for row in part)]))
        return keys, [found.get(selection, []) for selection in selections]

    @abstractmethod
    def consume_queue(self) -> None:
        """Take all that is queued, markers too, because the whole source is about to be read."""

    def write_consumed(self, session: Session) -> None:  # noqa: B027
        """Remove what was consumed from the queue, where reading it did not. It needs the write lock."""


def reader_of(session: Session, source: Source) -> SourceReader:
    if session.dialect == "sqlite":
        from fpstore.storage.sqlite.source import SqliteReader

        return SqliteReader(session, source)
    from fpstore.storage.postgresql.source import PostgresqlReader

    return PostgresqlReader(session, source)
