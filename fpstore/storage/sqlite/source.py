"""An SQLite source."""

import hashlib
from collections.abc import Sequence
from functools import lru_cache, partial

from fpstore.model.errors import InputError
from fpstore.model.source import Key, Source
from fpstore.storage.session import Session
from fpstore.storage.source import installed
from fpstore.storage.source.checks import ask_for_time_zone, with_real_columns, with_real_tables
from fpstore.storage.source.health import Inspection, SourceHealth
from fpstore.storage.source.queries import Queries
from fpstore.storage.source.reader import Selection, SourceReader, reads_of
from fpstore.storage.source.tables import Table
from fpstore.storage.sqlite import triggers
from fpstore.storage.sqlite.inspection import definition, describe, find_table, layout_of
from fpstore.storage.sqlite.queries import SqliteQueries, literal, local_to_utc
from fpstore.storage.writes import Row

_VERSION = "SELECT schema_version FROM pragma_schema_version"


@lru_cache(maxsize=32)
def _queued_queries(queries: Queries, selections: tuple[Selection, ...], links: frozenset[int]) -> list[str]:
    """One for the keys, and one for each read."""
    keys = f"({queries.queued_keys('fpstore_queue', links)})"
    scope, reads = queries.scope_in(keys), reads_of(queries.layout, selections)
    return [
        f"SELECT {queries.keys_in()} FROM {keys}",
        *(queries.baskets(read.cells, read.conditions, scope, None, read.first) for read in reads),
    ]


class SqliteReader(SourceReader):
    _consumed: int | None = None

    def resolved(self) -> Source:
        if self.session.value("PRAGMA encoding") != "UTF-8":
            raise InputError("fpstore needs an SQLite database in the UTF-8 encoding")
        layout = layout_of(self.session, with_real_tables(self.source, partial(find_table, self.session)))
        if layout.time and not self.source.time_zone and "localtime" in layout.time.default.lower():
            raise ask_for_time_zone(layout.time.name, "its default is the writer's local time")
        return with_real_columns(layout)

    def describe(self, table: str) -> Table:
        return describe(self.session, table, table)

    def has_lines(self) -> bool:
        return definition(self.session, self.source.table).upper().startswith("CREATE TABLE")

    def bare_queries(self) -> Queries:
        return SqliteQueries(layout_of(self.session, self.source))

    def _inspect(self) -> Inspection:
        """Any change of the schema counts, since triggers may have been dropped and made again."""
        session, layout = self.session, layout_of(self.session, self.source)
        # The version alone can come again, after a rollback or in a restored file.
        names = ", ".join(literal(table.name) for table in layout.tables.values())
        stamp_query = (
            f"(SELECT ({_VERSION}) || group_concat(sql) FROM sqlite_master"
            f" WHERE tbl_name COLLATE NOCASE IN ({names}))"
        )
        wanted, found = triggers.wanted(session, layout), triggers.installed(session)
        needed = {triggers.comparable(sql) for _, _, sql in wanted if sql.startswith("CREATE TRIGGER")}
        health = SourceHealth(
            fingerprint=hashlib.sha256(session.value(f"SELECT CAST({stamp_query} AS BLOB)")).hexdigest()[:32],
            triggers_work=needed == set(map(triggers.comparable, found.values()))
            and installed.is_recorded(session, [(*row[:2], found.get(row[1], row[2])) for row in wanted]),
        )
        return Inspection(SqliteQueries(layout), health, stamp_query)

    @property
    def queries(self) -> Queries:
        queries, connection = super().queries, self.session.connection
        if self.source.time_zone and not connection.info.get("fpstore_utc"):
            self.session.driver.create_function("fpstore_utc", 2, local_to_utc, deterministic=True)
            connection.info["fpstore_utc"] = True
        return queries

    def trigger_statements(self) -> list[str]:
        with self._still_fitting():
            wanted = triggers.wanted(self.session, layout_of(self.session, self.source))
        creations = [sql for _, _, sql in wanted if sql.startswith("CREATE TRIGGER")]
        return [*triggers.drops(self.session), *creations, *installed.recording(wanted, literal)]

    def drop_triggers(self) -> None:
        for statement in triggers.drops(self.session):
            self.session.execute(statement)

    def queued(self, selections: Sequence[Selection], consume: bool) -> tuple[list[Key], list[list[Row]]]:
        session, distinct = self.session, tuple(selections)
        if consume:
            self.consume_queue()
        links = (
            session.rows("SELECT DISTINCT link FROM fpstore_queue WHERE link >= 0")
            if self._may_have_links
            else []
        )
        with self._still_fitting():
            of_keys, *of_rows = _queued_queries(self.queries, distinct, frozenset(link for (link,) in links))
        rows = [row for query in of_rows for row in session.rows(query)]
        keys = [key for (key,) in session.rows(of_keys)]
        return self._answer(keys, rows, reads_of(self.layout, distinct), selections)

    def consume_queue(self) -> None:
        # Writers take turns, so later commits have higher row ids.
        self._consumed = self.session.value("SELECT max(rowid) FROM fpstore_queue")

    def write_consumed(self, session: Session) -> None:
        if self._consumed is None:
            return
        if session.value("SELECT max(rowid) FROM fpstore_queue") == self._consumed:
            # This frees whole pages, and so holds the lock for less time.
            session.execute("DELETE FROM fpstore_queue")
        else:
            session.execute("DELETE FROM fpstore_queue WHERE rowid <= ?", self._consumed)
