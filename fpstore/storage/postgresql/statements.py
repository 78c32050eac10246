"""PostgreSQL: sending statements and rows.

A statement whose result nobody reads can be *held back*, to travel with the next one.
"""

import re
from collections.abc import Callable, Iterable, Iterator, Sequence
from concurrent.futures import Future, ThreadPoolExecutor, wait
from functools import lru_cache
from itertools import accumulate, chain, count
from typing import Any

import psycopg
from sqlalchemy import Connection, CursorResult, Executable

from fpstore.storage.postgresql.encoding import PostgresqlEncoding, array_literal
from fpstore.storage.postgresql.prepared import PreparedStatements
from fpstore.storage.session import ROWS_AT_A_TIME, Busy, Known, Session, quoted
from fpstore.storage.writes import Row, Writes

_BUSY = frozenset(["40001", "40P01", "55P03"])
# Past these, a round trip costs less than spelling the values out.
_LONGEST_HELD_BLOB, _MOST_HELD_ROWS = 1 << 14, 24
_CAN_BE_PREPARED = ("SELECT", "WITH", "INSERT", "UPDATE", "DELETE")

_cursor_numbers = count()


@lru_cache(maxsize=256)
def _between_parameters(sql: str) -> list[str]:
    return sql.replace("IN (?)", "= ANY (?)").split("?")


@lru_cache(maxsize=256)
def _numbered(sql: str) -> str:
    numbers = count(1)
    return re.sub(r"\?", lambda _: f"${next(numbers)}", "?".join(_between_parameters(sql)))


def _is_short(value: Any) -> bool:
    return not isinstance(value, bytes | memoryview) or len(value) <= _LONGEST_HELD_BLOB


class PostgresqlSession(Session):
    dialect, encoding, driver_error = "postgresql", PostgresqlEncoding(), psycopg.Error

    def __init__(self, connection: Connection, known: Known, is_joined: bool = False) -> None:
        super().__init__(connection, known, is_joined)
        self.held: list[str] = []
        # Is told if the next statement finds no table.
        self.on_missing_table: Callable[[psycopg.Error], None] | None = None
        self._holds_writes = self._has_answered = False
        self._ahead: Future[Any] | None = None
        self.prepared: PreparedStatements | None = None

    def wait_until_idle(self) -> None:
        """For the fetch that a stream has sent ahead."""
        if self._ahead:
            wait([self._ahead])
            self._ahead = None

    def _cursor(self) -> psycopg.RawCursor[Row]:
        self.wait_until_idle()
        return psycopg.RawCursor(self.driver, row_factory=psycopg.rows.tuple_row)

    def execute(self, sql: str, *parameters: Any, binary: bool = False) -> Any:
        if self.held and (binary or not all(map(_is_short, parameters))):
            self.send_held()
        cursor = self._cursor()
        if not (parameters or binary):
            sql = self._prepared_call(sql, ()) or sql
        if self.held:
            sql, parameters, self.held = ";\n".join([*self.held, self._bound(sql, parameters)]), (), []
        explain, self.on_missing_table = self.on_missing_table, None
        try:
            cursor.execute(
                _numbered(sql) if parameters else sql, parameters or None, prepare=False, binary=binary
            )
        except psycopg.Error as error:
            if self.prepared:
                self.prepared.forget()
                if isinstance(error, psycopg.errors.InvalidSqlStatementName):
                    self.known.owns_sessions = False
                    raise Busy from error
            if explain and isinstance(
                error, psycopg.errors.UndefinedTable | psycopg.errors.InvalidSchemaName
            ):
                explain(error)
            # It died while it lay in the pool. Finding that out beforehand would cost a round trip.
            if self.driver.closed and not (self._has_answered or self.is_joined):
                raise Busy from error
            raise
        self._has_answered = True
        while cursor.nextset():
            pass
        return cursor

    def _bound(self, sql: str, parameters: Sequence[Any]) -> str:
        if not parameters:
            return sql
        pieces = zip(_between_parameters(sql), [*map(self.literal, parameters), ""], strict=True)
        return "".join(chain.from_iterable(pieces))

    def _prepared_call(self, sql: str, parameters: Sequence[Any]) -> str | None:
        if not (self.prepared and sql.startswith(_CAN_BE_PREPARED)) or ";" in sql:
            return None
        return self.prepared.call(_numbered(sql) if parameters else sql, parameters, self.literal)

    def send_held(self) -> None:
        self.wait_until_idle()
        if self.held:
            self.execute(self.held.pop())

    def run(self, statement: Executable) -> "CursorResult[*tuple[Any, ...]]":
        self.send_held()
        return super().run(statement)

    def binary_rows(self, sql: str, *parameters: Any) -> list[Row]:
        return self.execute(sql, *parameters, binary=True).fetchall()

    def stream(self, sql: str, *parameters: Any) -> Iterator[list[Row]]:
        name = f"fpstore_{next(_cursor_numbers)}"
        self.held.append("SET LOCAL cursor_tuple_fraction = 1")
        self.execute(f"DECLARE {name} NO SCROLL CURSOR FOR {sql}", *parameters)
        fetch = f"FETCH {ROWS_AT_A_TIME} FROM {name}"
        rows = self.binary_rows(fetch)
        # The server reads the next part while the caller works on this one.
        with ThreadPoolExecutor(1, "fpstore") as fetcher:
            while len(rows) == ROWS_AT_A_TIME:
                self._ahead = ahead = fetcher.submit(
                    self._cursor().execute, fetch, prepare=False, binary=True
                )
                yield rows
                rows = ahead.result().fetchall()
        if rows:
            yield rows
        self.execute(f"CLOSE {name}")

    def among(self, sql: str, values: Sequence[Any], *parameters: Any) -> list[Row]:
        if not len(values):
            return []
        cursor = self.execute(sql, *parameters, array_literal(values), binary=not self.held)
        return cursor.fetchall() if cursor.pgresult.nfields else []

    def apply(self, writes: Writes) -> None:
        self._holds_writes = True
        # Our rows are found by their keys, but with no statistics yet the planner would read whole tables.
        self.held.append("SET LOCAL enable_seqscan = off")
        try:
            super().apply(writes)
            self.held.append("SET LOCAL enable_seqscan TO DEFAULT")
        finally:
            self._holds_writes = False

    def write(self, sql: str, *parameters: Any) -> None:
        if self._holds_writes and all(map(_is_short, parameters)):
            self.held.append(self._prepared_call(sql, parameters) or self._bound(sql, parameters))
        else:
            self.execute(sql, *parameters)

    def write_among(self, sql: str, values: Sequence[Any], *parameters: Any) -> None:
        if len(values):
            self.write(sql, *parameters, array_literal(values))

    def write_integers(self, sql: str, rows: Sequence[tuple[int, ...]], *parameters: Any) -> None:
        if rows:
            names = ", ".join(f"column{number + 1}" for number in range(len(rows[0])))
            table = (
                f"(SELECT * FROM unnest({', '.join(['?::bigint[]'] * len(rows[0]))}) AS numbers ({names}))"
            )
            self.write(
                sql.replace("(VALUES ?)", table), *parameters, *map(array_literal, zip(*rows, strict=True))
            )

    def insert_rows(self, table: str, columns: list[str], rows: Iterable[Row], count: int) -> None:
        if self._holds_writes and count <= _MOST_HELD_ROWS:
            values = ",".join([f"({','.join('?' * len(columns))})"] * count)
            self.write(f"INSERT INTO {table} ({', '.join(columns)}) VALUES {values}", *chain(*rows))
            return
        self.send_held()
        with self.driver.cursor().copy(f"COPY {table} ({', '.join(columns)}) FROM STDIN") as copy:
            for row in rows:
                copy.write_row(row)

    def put_blobs(self, table: str, column: str, blobs: list[bytes], **key: Sequence[int]) -> None:
        # One binary value, cut up by the server.
        names, sizes = ", ".join(key), list(map(len, blobs))
        self.write(
            f"INSERT INTO {table} ({names}, {column}) SELECT {names}, substring(?::bytea FROM start FOR size)"
            f" FROM unnest(?::int[], ?::int[]{', ?::bigint[]' * len(key)}) AS given (start, size, {names})"
            f" ON CONFLICT ({names}) DO UPDATE SET {column} = excluded.{column}",
            b"".join(blobs),
            *map(array_literal, (list(accumulate(sizes, initial=1))[:-1], sizes, *key.values())),
        )

    @staticmethod
    def is_busy(error: BaseException) -> bool:
        return getattr(error, "sqlstate", None) in _BUSY

    def literal(self, value: Any) -> str:
        if type(value) is int and value >= 0:
            return str(value)
        if isinstance(value, bytes | memoryview):
            return f"decode('{value.hex()}', 'hex')"
        return psycopg.sql.Literal(value).as_string(self.driver)

    def columns_of(self, table: str) -> list[str]:
        return columns_of(self, self.qualified(table))

    def own_objects(self) -> list[tuple[str, str]]:
        return self.rows(
            "SELECT CASE relkind WHEN 'v' THEN 'VIEW' ELSE 'TABLE' END, relname::text FROM pg_class"
            " WHERE relkind IN ('r', 'v') AND relnamespace = to_regnamespace(?)"
            " UNION SELECT 'FUNCTION', proname::text FROM pg_proc WHERE pronamespace = to_regnamespace(?)",
            *[quoted(self.schema or "")] * 2,
        )

    def schema_statements(self) -> list[str]:
        name = quoted(self.schema or "")
        # IF NOT EXISTS would need the right to create schemas even when this one is there.
        return [] if self.value("SELECT to_regnamespace(?) IS NOT NULL", name) else [f"CREATE SCHEMA {name}"]


def columns_of(session: Session, table: str) -> list[str]:
    found = session.rows(
        "SELECT attname FROM pg_attribute WHERE attrelid = to_regclass(?) AND attnum > 0 AND NOT attisdropped"
        " ORDER BY attnum",
        table,
    )
    return [name for (name,) in found]
