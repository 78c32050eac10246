"""PostgreSQL: one REPEATABLE READ transaction that takes its locks before its snapshot.

Nothing outlives a transaction (no session setting, lock or prepared statement), so that pgbouncer's
transaction mode works.
"""

from collections.abc import Sequence

import psycopg

from fpstore.model.errors import InputError, StoreError
from fpstore.model.source import Key, Source
from fpstore.storage.postgresql import source as postgresql_source
from fpstore.storage.postgresql.statements import PostgresqlStatements, array_literal
from fpstore.storage.session import GIVE_WAY, Mode, Row, SourceHealth, quoted, table_name
from fpstore.storage.source.checks import missing_source

# With row security on, hidden rows would look deleted; off, reading them is an error instead.
_SETTINGS = {"TimeZone": "UTC", "DateStyle": "ISO", "row_security": "off", "jit": "off", "lock_timeout": "0"}
_BUSY = frozenset(["40001", "40P01", "55P03"])
# The advisory lock that installs take: "fpstore" in ASCII.
_INSTALL_LOCK = 0x667073746F7265


class PostgresqlSession(PostgresqlStatements):
    def has_table(self, name: str) -> bool:
        return bool(self.value("SELECT to_regclass(?) IS NOT NULL", self.qualified(name)))

    def qualified(self, name: str) -> str:
        return f"{quoted(self.schema or '')}.{quoted(name)}"

    def columns_of(self, table: str) -> list[str]:
        return postgresql_source.columns_of(self, self.qualified(table))

    def own_objects(self) -> list[tuple[str, str]]:
        return self.rows(
            "SELECT CASE relkind WHEN 'v' THEN 'VIEW' ELSE 'TABLE' END, relname FROM pg_class"
            " WHERE relkind IN ('r', 'v') AND relnamespace = to_regnamespace(?)",
            quoted(self.schema or ""),
        )

    def schema_statements(self) -> list[str]:
        name = quoted(self.schema or "")
        # IF NOT EXISTS would need the right to create schemas even when this one is there.
        return [] if self.value("SELECT to_regnamespace(?) IS NOT NULL", name) else [f"CREATE SCHEMA {name}"]

    def _find_schema(self, create: bool) -> None:
        """Note where the store is or will be, and the search path on which users' filters rely."""
        path, current, visible, homes = self.rows(
            "SELECT current_setting('search_path'), current_schema(),"
            " (SELECT nspname FROM pg_class c JOIN pg_namespace n ON n.oid = relnamespace"
            "  WHERE c.oid = to_regclass('fpstore_store')),"
            " ARRAY(SELECT schemaname::text FROM pg_tables WHERE tablename = 'fpstore_store' ORDER BY 1)"
        )[0]
        if not (self.schema or visible or create) and len(homes) > 1:
            raise InputError(f"there are stores in the schemas {', '.join(homes)}; choose one with --schema")
        schema = (
            self.schema or visible or (homes[0] if len(homes) == 1 and not create else current or "public")
        )
        self.memo["schema"] = schema
        self.memo["path"] = f"{quoted(schema)}, {path}" if path.strip('" ') else quoted(schema)

    def _prepare(self, mode: Mode, start: str) -> None:
        self.schema = self.memo["schema"]
        statements = [start, *(f"SET LOCAL {name} = '{value}'" for name, value in _SETTINGS.items())]
        statements.append(f"SET LOCAL search_path = {self.memo['path']}")
        source = self.memo.get("source")
        if mode == "install":
            statements += [f"SELECT pg_advisory_xact_lock({_INSTALL_LOCK})"]
        elif source and mode not in ("read", "edit"):
            statements += ["LOCK TABLE fpstore_lock IN EXCLUSIVE MODE"]
        if mode not in ("read", "edit"):
            statements += [GIVE_WAY]
        if source and mode in ("sync", "write"):
            # TRUNCATE would show a snapshot an empty table.
            statements += [f"LOCK TABLE {table_name(source)} IN ACCESS SHARE MODE"]
        try:
            self.execute("; ".join(statements))
        except psycopg.errors.UndefinedTable as error:
            assert source is not None
            raise StoreError(
                "the store was uninstalled" if "fpstore_lock" in str(error) else missing_source(source)
            ) from None

    def begin(self, mode: Mode) -> None:
        if "path" not in self.memo:
            self._find_schema(self.memo["create"])
            self.driver.rollback()
        start = "BEGIN" if self.driver.autocommit else "SET TRANSACTION"
        # An install has no table to lock yet, and a snapshot would be older than its advisory lock.
        level = "READ COMMITTED" if mode == "install" else "REPEATABLE READ"
        self._prepare(mode, f"{start} ISOLATION LEVEL {level}{' READ ONLY' * (mode == 'read')}")

    def finish(self, commit: bool) -> None:
        if commit:
            self.driver.commit()
        elif self.driver.closed:
            self.connection.invalidate()
        else:
            self.driver.rollback()

    def prepare_to_join(self, mode: Mode) -> None:
        names = [*_SETTINGS, "search_path", "cursor_tuple_fraction"]
        calls = ", ".join(f"current_setting('{name}')" for name in ["transaction_isolation", *names])
        isolation, *values = self.rows(f"SELECT {calls}")[0]
        self._callers = dict(zip(names, values, strict=True))
        # A serializable sync would abort the application's other commits.
        if self.driver.autocommit or (isolation == "serializable" and mode != "edit"):
            raise InputError("the connection must be in a READ COMMITTED or REPEATABLE READ transaction")

    def join(self, mode: Mode) -> None:
        self._prepare(mode, "SAVEPOINT fpstore")

    def leave(self, keep: bool) -> None:
        if keep:
            calls = ", ".join(f"set_config('{name}', ?, true)" for name in self._callers)
            self.execute(f"SELECT {calls}", *self._callers.values())
        super().leave(keep)

    def start_writing(self) -> None:
        """The lock was taken at the start."""

    @staticmethod
    def is_busy(error: BaseException) -> bool:
        return getattr(error, "sqlstate", None) in _BUSY

    def resolve(self, source: Source) -> Source:
        return postgresql_source.resolve(self, source)

    def inspect(self, source: Source) -> SourceHealth:
        return postgresql_source.inspect(self, source)

    def trigger_statements(self, source: Source) -> list[str]:
        return postgresql_source.triggers(self, source)

    def drop_triggers(self) -> None:
        self.execute(f"DROP FUNCTION IF EXISTS {self.qualified('fpstore_enqueue')}() CASCADE")

    def basket_query(
        self, source: Source, filters: Sequence[str | None], condition: str | None = None
    ) -> str:
        return postgresql_source.basket_query(source, self.memo["health"].key_type, filters, condition)

    def source_baskets(self, source: Source, keys: Sequence[Key]) -> list[Row]:
        # No parameter, because the user's filter may hold a question mark.
        listed = self.literal(array_literal(keys))
        return self.rows(self.basket_query(source, [None], f"= ANY ({listed})")) if keys else []

    def queued_baskets(
        self, source: Source, health: SourceHealth, filters: Sequence[str | None], consume: bool
    ) -> tuple[list[Key], list[Row]]:
        # One statement has one snapshot, even in a caller's READ COMMITTED transaction.
        queued = "FROM fpstore_queue WHERE basket IS NOT NULL"
        keys = f"SELECT CAST(basket AS {health.key_type}) FROM fpstore_keys"
        baskets = self.basket_query(
            source, filters, f"= ANY (ARRAY({keys}))" if health.indexed else f"IN ({keys})"
        )
        taken = f"DELETE {queued} RETURNING basket" if consume else f"SELECT basket {queued}"
        key, blanks = (
            f"basket::{postgresql_source.stored_key_type(health.key_type)}",
            ", NULL" * 2 * len(filters),
        )
        rows = self.rows(
            f"WITH fpstore_keys AS ({taken}) SELECT *, false FROM ({baskets}) AS baskets"
            f" UNION ALL SELECT {key}{blanks}, true FROM fpstore_keys GROUP BY basket"
        )
        return [row[0] for row in rows if row[-1]], [row[:-1] for row in rows if not row[-1]]

    def claim_queue(self) -> None:
        self.execute("DELETE FROM fpstore_queue")

    def reserve_tids(self, count: int) -> Sequence[int]:
        return self.value(
            "SELECT ARRAY(SELECT nextval((SELECT pg_get_serial_sequence('transactions', 'tid')::regclass))"
            " FROM generate_series(1, ?::int))",
            count,
        )
