"""SQLite: sending statements and rows."""

import sqlite3
import time
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import suppress
from datetime import datetime
from itertools import chain, islice
from typing import Any

from fpstore.model.errors import StoreError
from fpstore.model.times import sql_time
from fpstore.storage.session import ROWS_AT_A_TIME, Busy, Session
from fpstore.storage.sqlite.encoding import SqliteEncoding
from fpstore.storage.writes import Row

# Few statement shapes, so that the driver's cache holds them all.
_LIST_SIZES = (1, 8, 32, 128, 512)
_ROWS_IN_A_STATEMENT = 64


def require_version() -> None:
    """RETURNING came in 3.35."""
    if sqlite3.sqlite_version_info < (3, 35):
        raise StoreError(f"fpstore needs SQLite 3.35 or later, and this Python has {sqlite3.sqlite_version}")


def _text_or_bytes(data: bytes) -> str | bytes:
    try:
        return data.decode()
    except UnicodeDecodeError:
        return data


class SqliteSession(Session):
    dialect, encoding, driver_error = "sqlite", SqliteEncoding(), sqlite3.Error

    locked_at: float | None = None

    def execute(self, sql: str, *parameters: Any) -> sqlite3.Cursor:
        return self.driver.execute(sql, parameters)

    def rows(self, sql: str, *parameters: Any) -> list[Row]:
        return self._fetch(self.execute(sql, *parameters).fetchall)

    def _fetch(self, fetch: Callable[..., list[Row]], *size: int) -> list[Row]:
        """A key that is not UTF-8 must not fail every sync. It restarts the work with a slower decoder."""
        usual = self.driver.text_factory
        if self.known.has_bad_text:
            self.driver.text_factory = _text_or_bytes
        try:
            return fetch(*size)
        except sqlite3.OperationalError as error:
            if not str(error).startswith("Could not decode"):
                raise
            self.known.has_bad_text = True
            raise Busy from None
        finally:
            self.driver.text_factory = usual

    def stream(self, sql: str, *parameters: Any) -> Iterator[list[Row]]:
        cursor = self.execute(sql, *parameters)
        try:
            while rows := self._fetch(cursor.fetchmany, ROWS_AT_A_TIME):
                yield rows
        finally:
            # An abandoned stream can outlive its connection.
            with suppress(sqlite3.ProgrammingError):
                cursor.close()

    def among(self, sql: str, values: Sequence[Any], *parameters: Any) -> list[Row]:
        found = []
        for start in range(0, len(values), _LIST_SIZES[-1]):
            part = list(values[start : start + _LIST_SIZES[-1]])
            size = next(size for size in _LIST_SIZES if size >= len(part))
            statement = sql.replace("IN (?)", f"IN ({'?,' * (size - 1)}?)", 1)
            found += self.rows(statement, *parameters, *part, *part[-1:] * (size - len(part)))
        return found

    def write(self, sql: str, *parameters: Any) -> None:
        self.execute(sql, *[sql_time(value) if type(value) is datetime else value for value in parameters])

    def write_among(self, sql: str, values: Sequence[Any], *parameters: Any) -> None:
        self.among(sql, values, *parameters)

    def write_integers(self, sql: str, rows: Sequence[tuple[int, ...]], *parameters: Any) -> None:
        if rows:
            statement = sql.replace("(VALUES ?)", f"(VALUES ({'?,' * (len(rows[0]) - 1)}?))")
            self.driver.executemany(statement, (parameters + row for row in rows))

    def insert_rows(
        self, table: str, columns: list[str], rows: Iterable[Row], count: int, verb: str | None = None
    ) -> None:
        # OR FAIL spares the journal that could undo one statement, which doubles the cost of an indexed row.
        # An error rolls back all our work anyway. But it would overrule the clauses in a user's triggers.
        verb = verb or ("INSERT OR FAIL" if table.startswith("fpstore_") else "INSERT")
        # Many rows in a statement go twice as fast as one.
        start, row = f"{verb} INTO {table} ({', '.join(columns)}) VALUES ", f"({'?,' * (len(columns) - 1)}?)"
        rows = iter(rows)
        if count >= _ROWS_IN_A_STATEMENT:
            values = chain.from_iterable(islice(rows, count - count % _ROWS_IN_A_STATEMENT))
            groups = zip(*[values] * (_ROWS_IN_A_STATEMENT * len(columns)), strict=True)
            self.driver.executemany(start + ",".join([row] * _ROWS_IN_A_STATEMENT), groups)
        self.driver.executemany(start + row, rows)

    def put_blobs(self, table: str, column: str, blobs: list[bytes], **key: Sequence[int]) -> None:
        self.insert_rows(table, [*key, column], zip(*key.values(), blobs, strict=True), len(blobs), "REPLACE")

    def columns_of(self, table: str) -> list[str]:
        return [name for (name,) in self.rows("SELECT name FROM pragma_table_xinfo(?)", table)]

    def own_objects(self) -> list[tuple[str, str]]:
        return self.rows("SELECT upper(type), name FROM sqlite_master WHERE type IN ('table', 'view')")

    def literal(self, value: Any) -> str:
        # Older versions leave a number a number.
        return self.value("SELECT CAST(quote(?) AS TEXT)", value)

    def lock(self) -> None:
        self.execute("BEGIN IMMEDIATE")
        self.locked_at = time.monotonic()

    def start_writing(self) -> bool:
        if self.is_joined or self.locked_at is not None:
            return False
        self.execute("COMMIT")
        self.lock()
        return True

    @staticmethod
    def is_busy(error: BaseException) -> bool:
        return getattr(error, "sqlite_errorcode", 0) & 0xFF == sqlite3.SQLITE_BUSY
