"""How SQLite spells the queries on the source."""

import math
from collections.abc import Sequence
from datetime import timedelta
from functools import lru_cache
from typing import Any

from fpstore.model.times import MICROSECOND, from_micros
from fpstore.storage.session import quoted
from fpstore.storage.source.layout import Columns
from fpstore.storage.source.queries import Queries, concatenated, listed, numbered
from fpstore.storage.source.tables import Column

_NUMERIC = ("INTEGER", "REAL", "NUMERIC")
# The Julian days of the years 1 and 10,000.
_FIRST_DAY, _LAST_DAY = 1721425.5, 5373484.5


@lru_cache(maxsize=1024)
def local_to_utc(micros: int | None, zone: str) -> int | None:
    """The SQL function fpstore_utc, since SQLite knows no time zones."""
    from zoneinfo import ZoneInfo

    if micros is None:
        return None
    offset = from_micros(micros).replace(tzinfo=ZoneInfo(zone)).utcoffset() or timedelta()
    return micros - offset // MICROSECOND


def literal(value: Any) -> str:
    if isinstance(value, bytes):
        return f"x'{value.hex()}'"
    if isinstance(value, str):
        return (
            f"CAST(x'{value.encode().hex()}' AS TEXT)"
            if "\0" in value
            else "'" + value.replace("'", "''") + "'"
        )
    if isinstance(value, int | float):
        return (
            repr(value)
            if math.isfinite(value)
            else repr(value).replace("inf", "9e999").replace("nan", "NULL")
        )
    return "NULL"


def _julian_micros(value: str) -> str:
    return f"CAST(round((julianday({value}) - 2440587.5) * 86400000) AS INTEGER) * 1000"


class SqliteQueries(Queries):
    def literal(self, value: str | int | float) -> str:
        return literal(value)

    def text(self, column: Column) -> str:
        return f"CAST({column.sql} AS TEXT)"

    def exact(self, text: str) -> str:
        return f"{text} COLLATE BINARY"

    def raw(self, text: str) -> str:
        return f"CAST({text} AS BLOB)"

    def number(self, value: str) -> str:
        return f"({value} + 0)"

    def json_text(self, text: str) -> str:
        return f"json_quote({text})"

    def gathered(self, text: str, separator: str | None = None) -> str:
        return f"group_concat({text}, '{separator}')" if separator else f"json_group_array({text})"

    def key_part(self, column: Column, value: str) -> str:
        return self.exact(value) if column.collation else value

    def whole_key(self, parts: Sequence[str]) -> str:
        if len(parts) == 1:
            return parts[0]
        # JSON has no blobs, so one is spelled ["its hex digits"].
        values = (
            f"CASE typeof({part}) WHEN 'blob' THEN json_array(hex({part})) ELSE {part} END" for part in parts
        )
        return f"json_array({', '.join(values)})"

    def moment(self, column: Column, value: str) -> str:
        """ISO text, a Julian day, 20240131, 20240131235959, or Unix seconds or milliseconds."""
        iso, number = _julian_micros(value), f"({value} + 0)"
        parts = ((1, 4), (5, 2), (7, 2), (9, 2), (11, 2), (13, 2))
        fields = ", ".join(f"substr(CAST({value} AS INTEGER), {start}, {size})" for start, size in parts)
        digits = _julian_micros(f"printf('%s-%s-%s %02d:%02d:%02d', {fields})")
        if self.has_local_times:
            zone = literal(self.source.time_zone)
            has_offset = f"substr({value}, 11) GLOB '*[Zz+-]*'"
            iso = f"CASE WHEN {has_offset} THEN {iso} ELSE fpstore_utc({iso}, {zone}) END"
            digits = f"fpstore_utc({digits}, {zone})"
        return (
            f"CASE WHEN {value} LIKE '____-%' AND {value} NOT LIKE '0000%' THEN {iso}"
            f" WHEN typeof({value}) NOT IN ('integer', 'real') AND {value} GLOB '*[^0-9.]*' THEN NULL"
            f" WHEN {number} >= 1e8 AND {number} < 1e11 THEN CAST(round({number} * 1000000) AS INTEGER)"
            f" WHEN {number} >= 1e11 AND {number} < 1e13 THEN CAST({number} * 1000 AS INTEGER)"
            f" WHEN {number} >= 1e7 AND {number} < 1e14 THEN {digits}"
            f" WHEN {number} >= {_FIRST_DAY} AND {number} < {_LAST_DAY} THEN {_julian_micros(number)} END"
        )

    @property
    def has_local_times(self) -> bool:
        """fpstore's own table has its times in UTC, whatever the zone."""
        return self.source.is_attached and self.source.time_zone not in (None, "UTC")

    def micros(self, moment: str) -> str:
        return moment

    def passed(self, conditions: Sequence[str]) -> tuple[str, str, str]:
        numbers = [f"CASE WHEN {test} THEN ',{number}' ELSE '' END" for number, test in enumerate(conditions)]
        return f"'[' || substr({concatenated(numbers)}, 2) || ']'", " CROSS JOIN json_each(passed)", "value"

    def queued_value(self, column: Column, name: str) -> str:
        return name

    def among(self, columns: Columns, relation: str, like: Columns) -> str:
        first, keys = columns[0].table, numbered("fpstore_given.key", len(columns))
        pairs = list(zip(columns, like, keys, strict=True))
        values = [self._compared(column, other, column.sql) for column, other, _ in pairs]
        given = f"{relation} AS fpstore_given"
        if len(columns) == 1 and values[0] == columns[0].sql:
            return f"{values[0]} IN (SELECT {keys[0]} FROM {given})"
        if any(column.table != first for column in columns) or values != [column.sql for column in columns]:
            wanted = ", ".join(self._compared(column, other, key) for column, other, key in pairs)
            return f"({', '.join(values)}) IN (SELECT {wanted} FROM {given})"
        # An index serves all columns of an IN only if both sides have their affinities.
        equal = " AND ".join(f"{column.sql} = {key}" for column, _, key in pairs)
        table = self.layout.tables[first].aliased
        return (
            f"({listed(columns)}) IN (SELECT {listed(columns)} FROM {given} CROSS JOIN {table} WHERE {equal})"
        )

    @staticmethod
    def _compared(column: Column, other: Column, value: str) -> str:
        """A value in a form that is equal wherever a join of the two columns would find it so."""
        if other.type in _NUMERIC and column.type not in _NUMERIC:
            return f"CAST({value} AS NUMERIC)"
        if other.collation and other.collation != column.collation:
            return f"{value} COLLATE {quoted(other.collation)}"
        return value

    def key_rows(self, keys: Sequence[Sequence[Any]]) -> str:
        rows = [f"({', '.join(map(self._key_literal, parts))})" for parts in keys]
        # A key of bytes may also be text that is not UTF-8.
        rows += [f"(CAST({literal(parts[0])} AS TEXT))" for parts in keys if isinstance(parts[0], bytes)]
        columns = ", ".join(f"column{number + 1} AS key{number}" for number in range(len(self.key)))
        return f"(SELECT {columns} FROM (VALUES {', '.join(rows)}))"

    @staticmethod
    def _key_literal(part: Any) -> str:
        match part:
            case [str(digits)] if len(digits) % 2 == 0 and not digits.strip("0123456789ABCDEF"):
                return f"x'{digits}'"
        return literal(part)
