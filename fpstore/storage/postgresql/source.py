"""A PostgreSQL source."""

from collections.abc import Sequence
from dataclasses import replace
from functools import lru_cache, partial

from fpstore.model.errors import InputError
from fpstore.model.source import Key, Source
from fpstore.storage.postgresql import inspection, triggers
from fpstore.storage.postgresql.queries import PostgresqlQueries
from fpstore.storage.source import filters, installed
from fpstore.storage.source.checks import (
    ask_for_time_zone,
    is_time_zone,
    qualified_tables,
    with_real_columns,
    with_real_tables,
)
from fpstore.storage.source.health import Inspection, SourceHealth
from fpstore.storage.source.layout import Layout
from fpstore.storage.source.queries import Queries
from fpstore.storage.source.reader import Selection, SourceReader, reads_of
from fpstore.storage.source.tables import Table, qualified
from fpstore.storage.tables.view_definitions import view_statements
from fpstore.storage.templates import statements
from fpstore.storage.writes import Row

_UTC = {"UTC", "UCT", "GMT", "GMT0", "GMT+0", "GMT-0", "Greenwich", "Universal", "Zulu"}
_LOCAL_CLOCKS = {"now()", "current_timestamp", "localtimestamp", "clock_timestamp()", "statement_timestamp()"}
# In place of a selection's number, in the rows of the queued baskets.
_KEY = -1


def lock_source(source: Source) -> str:
    """Runs before a sync takes its snapshot, to which TRUNCATE would show an empty table."""
    return f"LOCK TABLE {', '.join(qualified_tables(source))} IN ACCESS SHARE MODE"


@lru_cache(maxsize=32)
def _queued_query(queries: Queries, selections: tuple[Selection, ...], consume: bool, follows: bool) -> str:
    """One statement has one snapshot, even in a caller's READ COMMITTED transaction."""
    links = [watch.link for watch in queries.layout.watches if follows and watch.link is not None]
    queued, blanks = (
        "FROM fpstore_queue WHERE basket IS NOT NULL",
        ", NULL" * (2 + bool(queries.layout.quantity)),
    )
    scope, reads = queries.scope_in("fpstore_keys"), reads_of(queries.layout, selections)
    parts = [
        *(queries.baskets(read.cells, read.conditions, scope, None, read.first) for read in reads),
        f"SELECT key{blanks}, {_KEY} FROM (SELECT {queries.keys_in()} AS key FROM fpstore_keys) AS keys",
    ]
    return (
        f"WITH fpstore_taken AS ({f'DELETE {queued} RETURNING *' if consume else f'SELECT * {queued}'}),"
        f" fpstore_keys AS MATERIALIZED ({queries.queued_keys('fpstore_taken', links)})"
        f" {' UNION ALL '.join(parts)}"
    )


class PostgresqlReader(SourceReader):
    def resolved(self) -> Source:
        session, source = self.session, self.source
        if session.driver.info.server_version < 140000:
            raise InputError("fpstore needs PostgreSQL 14 or later")
        if source.is_attached:
            source = with_real_tables(source, partial(inspection.find_table, session))
        layout = inspection.layout_of(source, self._members(source))
        return replace(with_real_columns(layout), time_zone=source.time_zone or self._inferred_zone(layout))

    def describe(self, table: str) -> Table:
        found = inspection.find_table(self.session, table)
        if found is None:
            raise InputError(f"there is no table {table!r}")
        return inspection.table_of(
            inspection.members_of(self.session, [qualified(found[0] or self.session.schema, found[1])]), None
        )

    def has_lines(self) -> bool:
        name = inspection.table_names(self.session, self.source)[0]
        return bool(
            self.session.rows(
                "SELECT 1 FROM pg_class WHERE oid = to_regclass(?) AND relkind IN ('r', 'p')", name
            )
        )

    def bare_queries(self) -> Queries:
        return self._queries(inspection.layout_of(self.source, self._members(self.source)))

    def _members(self, source: Source) -> list[inspection.Member]:
        return inspection.members_of(self.session, inspection.table_names(self.session, source))

    def _inferred_zone(self, layout: Layout) -> str | None:
        """That of a new connection, so that conditions mean what they do in psql."""
        zone = self.session.value("SELECT reset_val FROM pg_settings WHERE name = 'TimeZone'")
        time = layout.time
        if not self.source.is_attached or zone.removeprefix("Etc/") in _UTC:
            return None
        if not is_time_zone(zone):
            if time or self.source.where:
                raise InputError(f"the database's zone {zone} has no IANA name; give one as `time_zone`")
            return None
        # Rails and many others keep UTC in such a column, whatever the database's zone.
        if time and time.type == "timestamp without time zone" and time.default.lower() not in _LOCAL_CLOCKS:
            raise ask_for_time_zone(time.name, f"they may be in UTC or in the database's {zone}", zone)
        return zone

    def _inspect(self) -> Inspection:
        session, members = self.session, self._members(self.source)
        layout, functions = inspection.layout_of(self.source, members), triggers.functions_of(session)
        called = filters.users_functions(session, layout)
        needed = triggers.repairs(session, layout, members, functions)
        queries = self._queries(layout)
        versions = [(each.state, [trigger.version for trigger in each.triggers]) for each in functions]
        health = SourceHealth(
            fingerprint=inspection.fingerprint_of(members, [*versions, *called.items()]),
            triggers_work=not needed.statements
            and not self._retyping(queries)
            and installed.is_recorded(session, needed.records),
        )
        names = inspection.table_names(session, self.source)
        stamp_query = inspection.stamp_query(session, names, members, [*(f.oid for f in functions), *called])
        return Inspection(queries, health, stamp_query)

    def _queries(self, layout: Layout) -> PostgresqlQueries:
        return PostgresqlQueries(layout, self.session.driver.info.parameter_status("server_encoding"))

    def _retyping(self, queries: PostgresqlQueries) -> list[str]:
        stored = self.session.value(
            "SELECT atttypid::regtype::text FROM pg_attribute"
            " WHERE attrelid = to_regclass(?) AND attname = 'basket'",
            self.session.qualified("fpstore_set_aside"),
        )
        if queries.has_integer_keys == (stored in (None, "bigint")):
            return []
        key_type = "bigint" if queries.has_integer_keys else 'text COLLATE "C"'
        changes = statements("postgresql/retype_keys.sql", key_type=key_type)
        return ["DROP VIEW fp_set_aside", *changes, view_statements("postgresql")["fp_set_aside"]]

    def trigger_statements(self) -> list[str]:
        session = self.session
        with self._still_fitting():
            members = self._members(self.source)
            layout = inspection.layout_of(self.source, members)
        needed = triggers.repairs(session, layout, members, triggers.functions_of(session))
        return [
            *self._retyping(self._queries(layout)),
            *installed.recording(needed.records, session.literal),
            # Also for a new function alone, since an open write may have run the old one.
            *triggers.locking(needed.tables, "SHARE ROW EXCLUSIVE"),
            *needed.statements,
        ]

    def drop_triggers(self) -> None:
        functions = triggers.functions_of(self.session)
        tables = [
            trigger.table for each in functions for trigger in each.triggers if not trigger.is_inherited
        ]
        drops = (statement for function in functions for statement in triggers.drops(self.session, function))
        for statement in (*triggers.locking(tables, "ACCESS EXCLUSIVE"), *drops):
            self.session.execute(statement)

    def queued(self, selections: Sequence[Selection], consume: bool) -> tuple[list[Key], list[list[Row]]]:
        queries, distinct = self.queries, tuple(selections)
        with self._still_fitting():
            reads = reads_of(queries.layout, distinct)
        # Links are slow to plan and seldom there, but the caller's transaction may see new ones.
        follows = self._may_have_links or self.session.is_joined
        rows = self.session.rows(_queued_query(queries, distinct, consume, follows))
        keys = [queries.fetched_key(row[0]) for row in rows if row[-1] == _KEY]
        return self._answer(keys, rows, reads, selections)

    def consume_queue(self) -> None:
        self.session.execute("DELETE FROM fpstore_queue")
