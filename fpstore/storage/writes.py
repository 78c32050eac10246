"""Writing rows, at once or later.

A sync prepares all its rows as `Writes` while it only reads. So SQLite's write lock is held for the
writing alone, and PostgreSQL gets a small sync's statements in one round trip.
"""

from abc import ABC, abstractmethod
from collections import deque
from collections.abc import Callable, Iterable, Sequence
from itertools import repeat
from typing import Any

Row = tuple[Any, ...]


class Writer(ABC):
    @abstractmethod
    def write(self, sql: str, *parameters: Any) -> None:
        """Run a statement with `?` parameters, for its effect. A datetime must be in UTC."""

    @abstractmethod
    def write_among(self, sql: str, values: Sequence[Any], *parameters: Any) -> None:
        """The same for one whose last parameter is `IN (?)`. With no values, nothing runs."""

    @abstractmethod
    def write_integers(self, sql: str, rows: Sequence[tuple[int, ...]], *parameters: Any) -> None:
        """The same for one whose last parameter is `(VALUES ?)`, with columns column1, column2, ..."""

    @abstractmethod
    def insert_rows(self, table: str, columns: list[str], rows: Iterable[Row], count: int) -> None: ...

    @abstractmethod
    def put_blobs(self, table: str, column: str, blobs: list[bytes], **key: Sequence[int]) -> None:
        """Insert or overwrite rows that are an integer key and one blob."""

    def insert(self, table: str, **columns: Any) -> None:
        """Add rows, given a list or range for each column that varies and one value for each other."""
        varying = [column for column in columns.values() if isinstance(column, list | range)]
        if not varying or varying[0]:
            values = (
                column if isinstance(column, list | range) else repeat(column) for column in columns.values()
            )
            rows = zip(*values, strict=False) if varying else [tuple(columns.values())]
            self.insert_rows(table, list(columns), rows, len(varying[0]) if varying else 1)


class Writes(Writer):
    """Statements for `Session.apply`. What they are given must not change until then."""

    def __init__(self) -> None:
        self._steps: deque[Callable[[Writer], None]] = deque()

    def write(self, sql: str, *parameters: Any) -> None:
        self._steps.append(lambda writer: writer.write(sql, *parameters))

    def write_among(self, sql: str, values: Sequence[Any], *parameters: Any) -> None:
        if len(values):
            self._steps.append(lambda writer: writer.write_among(sql, values, *parameters))

    def write_integers(self, sql: str, rows: Sequence[tuple[int, ...]], *parameters: Any) -> None:
        if rows:
            self._steps.append(lambda writer: writer.write_integers(sql, rows, *parameters))

    def insert_rows(self, table: str, columns: list[str], rows: Iterable[Row], count: int) -> None:
        self._steps.append(lambda writer: writer.insert_rows(table, columns, rows, count))

    def put_blobs(self, table: str, column: str, blobs: list[bytes], **key: Sequence[int]) -> None:
        if blobs:
            self._steps.append(lambda writer: writer.put_blobs(table, column, blobs, **key))

    def extend(self, later: "Writes") -> None:
        self._steps += later._steps

    def replay(self, writer: Writer) -> None:
        """Each step's rows are freed as soon as they are written."""
        while self._steps:
            self._steps.popleft()(writer)
