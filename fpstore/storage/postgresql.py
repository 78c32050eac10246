"""PostgreSQL: one REPEATABLE READ transaction that takes its locks before its snapshot.

Nothing outlives a transaction (no session setting, lock or prepared statement), so that pgbouncer's
transaction mode works.
"""

import re
from collections.abc import Iterable, Iterator, Sequence
from functools import lru_cache
from itertools import accumulate, count
from typing import Any

import psycopg

from fpstore.model.errors import InputError, StoreError
from fpstore.model.patterns import Items
from fpstore.model.source import Key, Source
from fpstore.storage import postgresql_source
from fpstore.storage.session import ROWS_AT_A_TIME, Mode, Row, Session, SourceHealth, quoted
from fpstore.storage.source_checks import missing_source

# With row security on, hidden rows would look deleted; off, reading them is an error instead.
_SETTINGS = {"TimeZone": "UTC", "DateStyle": "ISO", "row_security": "off", "jit": "off", "lock_timeout": "0"}
# Under the default deadlock_timeout, so that in a deadlock we give way and the application does not.
_LOCK_TIMEOUT = "500ms"
_BUSY = frozenset(["40001", "40P01", "55P03"])
_cursor_numbers = count()


@lru_cache(maxsize=256)
def _numbered(sql: str) -> str:
    numbers = count(1)
    return re.sub(r"\?", lambda _: f"${next(numbers)}", sql.replace("IN (?)", "= ANY (?)"))


def _array(values: Iterable[Any]) -> str:
    """An array literal, whose type the server infers. The driver's own takes ten times as long."""
    return "{" + ",".join(str(v) if isinstance(v, int) else _quote(v) for v in values) + "}"


def _quote(text: str) -> str:
    return '"' + text.replace("\\", "\\\\").replace('"', '\\"') + '"'


class PostgresqlSession(Session):
    dialect, brackets, driver_error = "postgresql", "{}", psycopg.Error

    def execute(self, sql: str, *parameters: Any, binary: bool = False) -> Any:
        cursor = psycopg.RawCursor(self.driver, row_factory=psycopg.rows.tuple_row)
        return cursor.execute(
            _numbered(sql) if parameters else sql, parameters or None, prepare=False, binary=binary
        )

    def binary_rows(self, sql: str, *parameters: Any) -> list[Row]:
        return self.execute(sql, *parameters, binary=True).fetchall()

    def stream(self, sql: str, *parameters: Any) -> Iterator[list[Row]]:
        name = f"fpstore_{next(_cursor_numbers)}"
        self.execute("SET LOCAL cursor_tuple_fraction = 1")
        self.execute(f"DECLARE {name} NO SCROLL CURSOR FOR {sql}", *parameters)
        while rows := self.binary_rows(f"FETCH {ROWS_AT_A_TIME} FROM {name}"):
            yield rows
        self.execute(f"CLOSE {name}")

    def among(self, sql: str, values: Sequence[Any], *parameters: Any) -> list[Row]:
        if not len(values):
            return []
        cursor = self.execute(sql, *parameters, _array(values), binary=True)
        return cursor.fetchall() if cursor.pgresult.nfields else []

    def with_integers(self, sql: str, rows: Sequence[tuple[int, ...]], *parameters: Any) -> None:
        if rows:
            names = ", ".join(f"column{number + 1}" for number in range(len(rows[0])))
            table = (
                f"(SELECT * FROM unnest({', '.join(['?::bigint[]'] * len(rows[0]))}) AS numbers ({names}))"
            )
            self.execute(sql.replace("(VALUES ?)", table), *parameters, *map(_array, zip(*rows, strict=True)))

    def insert_rows(self, table: str, columns: list[str], rows: Iterable[Row], count: int) -> None:
        with self.driver.cursor().copy(f"COPY {table} ({', '.join(columns)}) FROM STDIN") as copy:
            for row in rows:
                copy.write_row(row)

    def put_blobs(self, table: str, column: str, blobs: list[bytes], **key: Sequence[int]) -> None:
        # One binary value, cut up by the server.
        names, sizes = ", ".join(key), list(map(len, blobs))
        self.execute(
            f"INSERT INTO {table} ({names}, {column}) SELECT {names}, substring(?::bytea FROM start FOR size)"
            f" FROM unnest(?::int[], ?::int[]{', ?::bigint[]' * len(key)}) AS given (start, size, {names})"
            f" ON CONFLICT ({names}) DO UPDATE SET {column} = excluded.{column}",
            b"".join(blobs),
            *map(_array, (list(accumulate(sizes, initial=1))[:-1], sizes, *key.values())),
        )

    def encode_counts(self, pages: Any) -> list[bytes]:
        return pages.astype("<i4").view(f"V{4 * pages.shape[1]}").ravel().tolist()

    @staticmethod
    def quote_item(item: str) -> bytes:
        return _quote(item).encode()

    def basket_literals(self, baskets: list[list[str]]) -> list[str]:
        escaped = (
            "\0".join(basket).replace("\\", "\\\\").replace('"', '\\"').replace("\0", '","')
            for basket in baskets
        )
        return [f'{{"{items}"}}' if basket else "{}" for basket, items in zip(baskets, escaped, strict=True)]

    def parse_items(self, values: Iterable[Any]) -> Iterator[Items]:
        return map(tuple, values)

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
        self.memo["schema"], self.memo["path"] = (
            schema,
            ", ".join(filter(None, [quoted(schema), path.strip('" ') and path])),
        )

    def _prepare(self, mode: Mode, start: str) -> None:
        self.schema = self.memo["schema"]
        statements = [start, *(f"SET LOCAL {name} = '{value}'" for name, value in _SETTINGS.items())]
        statements.append(f"SET LOCAL search_path = {self.memo['path']}")
        source = self.memo.get("source")
        if mode not in ("read", "edit"):
            statements += ["LOCK TABLE fpstore_lock IN EXCLUSIVE MODE"] if source else []
            statements += [f"SET LOCAL lock_timeout = '{_LOCK_TIMEOUT}'"]
        if source and mode in ("sync", "write"):
            # TRUNCATE would show a snapshot an empty table.
            statements += [f"LOCK TABLE {postgresql_source.table_name(source)} IN ACCESS SHARE MODE"]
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
        self._prepare(mode, f"{start} ISOLATION LEVEL REPEATABLE READ{' READ ONLY' * (mode == 'read')}")

    def finish(self, commit: bool) -> None:
        if commit:
            self.driver.commit()
        elif self.driver.closed:
            self.connection.invalidate()
        else:
            self.driver.rollback()

    def join(self, mode: Mode) -> None:
        names = [*_SETTINGS, "search_path", "transaction_isolation"]
        self._callers = dict(
            zip(
                names,
                self.rows(f"SELECT {', '.join(f'current_setting({n!r})' for n in names)}")[0],
                strict=True,
            )
        )
        if self.driver.autocommit or self._callers.pop("transaction_isolation") == "serializable":
            raise InputError("the connection must be in a READ COMMITTED or REPEATABLE READ transaction")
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
        listed = psycopg.sql.Literal(_array(keys)).as_string(self.driver)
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
        rows = self.rows(
            "WITH fpstore_keys AS"
            f" ({f'DELETE {queued} RETURNING basket' if consume else f'SELECT basket {queued}'})"
            f" SELECT *, false FROM ({baskets}) AS baskets UNION ALL"
            " SELECT"
            ""
            ""
            f" basket::{postgresql_source.stored_key_type(health.key_type)}{', NULL' * 2 * len(filters)}, true"
            " FROM fpstore_keys GROUP BY basket"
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
