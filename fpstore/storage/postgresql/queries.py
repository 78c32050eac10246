"""How PostgreSQL spells the queries on the source."""

import re
from collections.abc import Sequence
from typing import Any

from fpstore.storage.postgresql.encoding import array_literal
from fpstore.storage.source.layout import Columns, Layout
from fpstore.storage.source.queries import Queries, listed, numbered
from fpstore.storage.source.tables import Column


def literal(value: str | int | float) -> str:
    """The same whatever standard_conforming_strings says."""
    return "E'" + str(value).replace("\\", "\\\\").replace("'", "''") + "'"


def _type(column: Column) -> str:
    return "bigint" if column.kind == "integer" else column.type


class PostgresqlQueries(Queries):
    def __init__(self, layout: Layout, server_encoding: str) -> None:
        super().__init__(layout)
        # These hold bytes that have no UTF-8, and converting one would fail the whole query.
        is_windows = server_encoding.startswith("WIN")
        self._codec = (
            f"cp{server_encoding[3:]}" if is_windows else {"SQL_ASCII": "utf-8"}.get(server_encoding)
        )

    @property
    def has_integer_keys(self) -> bool:
        return [column.kind for column in self.key] == ["integer"]

    def literal(self, value: str | int | float) -> str:
        return literal(value)

    def text(self, column: Column) -> str:
        if column.kind == "array":
            return f"array_to_json({column.sql}::text[])::text"
        return f"({column.sql} #>> '{{}}')" if column.kind == "json" else f"{column.sql}::text"

    def exact(self, text: str) -> str:
        return f'{text} COLLATE "C"'

    def raw(self, text: str) -> str:
        return f"convert_to({text}, 'SQL_ASCII')" if self._codec else text

    def fetched(self, rows: list[Any]) -> list[Any]:
        if not self._codec:
            return rows
        return [(self.fetched_text(key), self._as_utf8(text), *rest) for key, text, *rest in rows]

    def fetched_text(self, value: Any) -> Any:
        return value.decode(self._codec or "utf-8", "backslashreplace") if type(value) is bytes else value

    def fetched_key(self, key: Any) -> Any:
        return self.fetched_text(key)

    def _as_utf8(self, text: bytes | None) -> bytes | None:
        """A bad byte stays bad, so that its basket is set aside."""
        return text and text.decode(self._codec or "", "surrogateescape").encode(errors="surrogatepass")

    def number(self, value: str) -> str:
        return value

    def json_text(self, text: str) -> str:
        return f"coalesce(to_json({text})::text, 'null')"

    def gathered(self, text: str, separator: str | None = None) -> str:
        return f"string_agg({text}, '{separator}')" if separator else f"json_agg({text})::text"

    def key_part(self, column: Column, value: str) -> str:
        return value if column.kind == "integer" else self.exact(f"{value}::text")

    def whole_key(self, parts: Sequence[str]) -> str:
        if self.has_integer_keys:
            return f"{parts[0]}::bigint"
        as_json = f"array_to_json(ARRAY[{', '.join(f'to_json({part})' for part in parts)}])::text"
        return parts[0] if len(parts) == 1 else self.exact(as_json)

    def fetchable_key(self, key: str) -> str:
        return key if self.has_integer_keys else self.raw(key)

    def moment(self, column: Column, value: str) -> str:
        # Microseconds of a far date would overflow, and fail every sync.
        return f"CASE WHEN {value} >= '0001-01-02' AND {value} < '9999-12-31' THEN {value} END"

    def micros(self, moment: str) -> str:
        """A time with no offset is in the transaction's zone, which is the source's."""
        return f"(date_part('epoch', ({moment})::timestamptz) * 1e6)::bigint"

    def passed(self, conditions: Sequence[str]) -> tuple[str, str, str]:
        tests = ", ".join(f"{condition} IS TRUE" for condition in conditions)
        return f"unnest(array_positions(ARRAY[{tests}], true)) - 1", "", "passed"

    def queued_value(self, column: Column, name: str) -> str:
        return f"CAST({name} AS {_type(column)})"

    def among(self, columns: Columns, relation: str, like: Columns) -> str:
        keys = numbered("key", len(columns))
        keys = [
            f"{key} COLLATE {c.collation}" if c.collation else key for key, c in zip(keys, like, strict=True)
        ]
        given = f"FROM {relation} AS fpstore_given"
        if not self.layout.is_indexed(columns):
            return f"({listed(columns)}) IN (SELECT {', '.join(keys)} {given})"
        # The planner takes an array to be short, whereas its figures for the queue are always stale.
        if len(columns) == 1:
            return f"{columns[0].sql} = ANY (ARRAY(SELECT {keys[0]} {given}))"
        arrays = ", ".join(f"unnest(array_agg({key}))" for key in keys)
        return f"({listed(columns)}) IN (SELECT {arrays} {given})"

    def key_rows(self, keys: Sequence[Sequence[Any]]) -> str:
        columns = (
            f"unnest(CAST({self._array(values)} AS {_type(column)}[])) AS key{number}"
            for number, (column, values) in enumerate(zip(self.key, zip(*keys, strict=True), strict=True))
        )
        return f"(SELECT {', '.join(columns)})"

    def _array(self, values: Sequence[Any]) -> str:
        text = literal(array_literal(map(str, values)))
        # Gives back the bytes that `fetched_key` spelled as escapes.
        return re.sub(r"\\{4}(x[89a-f][0-9a-f])", r"\\\1", text) if self._codec else text
