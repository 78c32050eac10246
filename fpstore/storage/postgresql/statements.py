"""PostgreSQL: sending statements and rows, with no prepared statement left on the server."""

import re
from collections.abc import Iterable, Iterator, Sequence
from functools import lru_cache
from itertools import accumulate, count
from typing import Any

import psycopg

from fpstore.model.patterns import Items
from fpstore.storage.session import ROWS_AT_A_TIME, Row, Session

_cursor_numbers = count()


@lru_cache(maxsize=256)
def _numbered(sql: str) -> str:
    numbers = count(1)
    return re.sub(r"\?", lambda _: f"${next(numbers)}", sql.replace("IN (?)", "= ANY (?)"))


def array_literal(values: Iterable[Any]) -> str:
    """An array literal, whose type the server infers. The driver's own takes ten times as long."""
    return "{" + ",".join(str(v) if isinstance(v, int) else _quote(v) for v in values) + "}"


def _quote(text: str) -> str:
    return '"' + text.replace("\\", "\\\\").replace('"', '\\"') + '"'


class PostgresqlStatements(Session):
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
        cursor = self.execute(sql, *parameters, array_literal(values), binary=True)
        return cursor.fetchall() if cursor.pgresult.nfields else []

    def with_integers(self, sql: str, rows: Sequence[tuple[int, ...]], *parameters: Any) -> None:
        if rows:
            names = ", ".join(f"column{number + 1}" for number in range(len(rows[0])))
            table = (
                f"(SELECT * FROM unnest({', '.join(['?::bigint[]'] * len(rows[0]))}) AS numbers ({names}))"
            )
            self.execute(
                sql.replace("(VALUES ?)", table), *parameters, *map(array_literal, zip(*rows, strict=True))
            )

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
            *map(array_literal, (list(accumulate(sizes, initial=1))[:-1], sizes, *key.values())),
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

    def literal(self, value: Any) -> str:
        return psycopg.sql.Literal(value).as_string(self.driver)
