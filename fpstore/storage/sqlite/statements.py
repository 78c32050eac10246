"""SQLite: compute on a WAL snapshot with no lock held, then write under BEGIN IMMEDIATE."""

import sqlite3
import time
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import suppress
from itertools import chain, islice
from typing import Any

import orjson

from fpstore.model.errors import StoreError
from fpstore.model.patterns import Items
from fpstore.model.source import Key, Source
from fpstore.storage.session import ROWS_AT_A_TIME, Busy, Mode, Row, Session, SourceHealth
from fpstore.storage.sqlite import source as sqlite_source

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
    dialect, brackets, driver_error = "sqlite", "[]", sqlite3.Error

    _writing = False
    _claimed: int | None = None
    _locked_at: float | None = None

    def execute(self, sql: str, *parameters: Any) -> sqlite3.Cursor:
        return self.driver.execute(sql, parameters)

    def rows(self, sql: str, *parameters: Any) -> list[Row]:
        return self._fetch(self.execute(sql, *parameters).fetchall)

    def _fetch(self, fetch: Callable[..., list[Row]], *size: int) -> list[Row]:
        """A key that is not UTF-8 must not fail every sync. It restarts the work with a slower decoder."""
        usual = self.driver.text_factory
        if "bad_text" in self.memo:
            self.driver.text_factory = _text_or_bytes
        try:
            return fetch(*size)
        except sqlite3.OperationalError as error:
            if not str(error).startswith("Could not decode"):
                raise
            self.memo["bad_text"] = True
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

    def with_integers(self, sql: str, rows: Sequence[tuple[int, ...]], *parameters: Any) -> None:
        if rows:
            statement = sql.replace("(VALUES ?)", f"(VALUES ({'?,' * (len(rows[0]) - 1)}?))")
            self.driver.executemany(statement, (parameters + row for row in rows))

    def insert_rows(
        self, table: str, columns: list[str], rows: Iterable[Row], count: int, verb: str = "INSERT"
    ) -> None:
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

    def encode_counts(self, pages: Any) -> list[bytes]:
        import numpy as np

        width = len(str(pages.max()))
        digits = np.empty((*pages.shape, width), np.uint8)
        for place in range(width - 1, -1, -1):
            tens = pages // 10
            digits[..., place] = pages - tens * 10 + ord("0")
            pages = tens
        return digits.reshape(len(digits), -1).view(f"V{digits[0].size}").ravel().tolist()

    @staticmethod
    def quote_item(item: str) -> bytes:
        return orjson.dumps(item)

    def basket_literals(self, baskets: list[list[str]]) -> list[str]:
        return list(map(bytes.decode, map(orjson.dumps, baskets)))

    def parse_items(self, values: Iterable[Any]) -> Iterator[Items]:
        return map(tuple, map(orjson.loads, values))

    def has_table(self, name: str) -> bool:
        return bool(self.columns_of(name))

    def columns_of(self, table: str) -> list[str]:
        return [name for (name,) in self.rows("SELECT name FROM pragma_table_xinfo(?)", table)]

    def own_objects(self) -> list[tuple[str, str]]:
        return self.rows("SELECT upper(type), name FROM sqlite_master WHERE type IN ('table', 'view')")

    def literal(self, value: Any) -> str:
        # Older versions leave a number a number.
        return self.value("SELECT CAST(quote(?) AS TEXT)", value)

    def _lock(self) -> None:
        self.execute("BEGIN IMMEDIATE")
        self._writing, self._locked_at = True, time.monotonic()

    def begin(self, mode: Mode) -> None:
        # An application's engine may begin by itself, but not IMMEDIATE.
        self._was_begun = self.driver.in_transaction
        if self._was_begun:
            self.execute("ROLLBACK")
        if mode in ("read", "sync"):
            self.execute("BEGIN")
        else:
            self._lock()

    def finish(self, commit: bool) -> None:
        if self.driver.in_transaction:
            self.execute("COMMIT" if commit else "ROLLBACK")
        if self._locked_at is not None:
            self.memo["writers_turn_ends"] = 2 * time.monotonic() - self._locked_at
        if self._was_begun:
            self.execute("BEGIN")

    def prepare_to_join(self, mode: Mode) -> None:
        if not self.driver.in_transaction:
            self._lock()

    def join(self, mode: Mode) -> None:
        self._writing = True
        self.execute("SAVEPOINT fpstore")

    def start_writing(self) -> None:
        if not self._writing:
            self.execute("COMMIT")
            self._lock()
        if self._claimed is not None:
            self.execute("DELETE FROM fpstore_queue WHERE rowid <= ?", self._claimed)
            self._claimed = None

    @staticmethod
    def is_busy(error: BaseException) -> bool:
        return getattr(error, "sqlite_errorcode", 0) & 0xFF == sqlite3.SQLITE_BUSY

    def resolve(self, source: Source) -> Source:
        return sqlite_source.resolve(self, source)

    def inspect(self, source: Source) -> SourceHealth:
        return sqlite_source.inspect(self, source)

    def trigger_statements(self, source: Source) -> list[str]:
        return [*sqlite_source.trigger_drops(self), *sqlite_source.triggers(self, source)]

    def drop_triggers(self) -> None:
        for statement in sqlite_source.trigger_drops(self):
            self.execute(statement)

    def basket_query(
        self, source: Source, filters: Sequence[str | None], condition: str | None = None
    ) -> str:
        return sqlite_source.basket_query(source, tuple(filters), condition)

    def source_baskets(self, source: Source, keys: Sequence[Key]) -> list[Row]:
        return self.among(self.basket_query(source, [None], "IN (?)"), keys)

    def queued_baskets(
        self, source: Source, health: SourceHealth, filters: Sequence[str | None], consume: bool
    ) -> tuple[list[Key], list[Row]]:
        if consume:
            self.claim_queue()
        keys = [
            key for (key,) in self.rows("SELECT DISTINCT basket FROM fpstore_queue WHERE basket IS NOT NULL")
        ]
        return keys, self.rows(self.basket_query(source, filters, "IN (SELECT basket FROM fpstore_queue)"))

    def claim_queue(self) -> None:
        # Writers take turns, so later commits have higher row ids.
        self._claimed = self.value("SELECT max(rowid) FROM fpstore_queue")

    def reserve_tids(self, count: int) -> Sequence[int]:
        last = self.value(
            "SELECT max(coalesce((SELECT max(tid) FROM transactions), 0),"
            " coalesce((SELECT seq FROM sqlite_sequence WHERE name = 'transactions'), 0))"
        )
        return range(last + 1, last + 1 + count)
