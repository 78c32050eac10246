"""Preparing the statements that every sync repeats, since planning them takes longer than running them.

It is done in SQL, so that they still travel together, and only on a connection that fpstore has to itself.
"""

import time
from collections import Counter
from collections.abc import Callable, Sequence
from datetime import datetime
from itertools import count
from typing import Any

_USES_BEFORE_PREPARING, _MOST_STATEMENTS = 2, 200
# A plan is for the tables' sizes when it was made, and autovacuum may be off.
_SECONDS_KEPT = 60
_TYPES = {bool: "boolean", float: "float8", bytes: "bytea", memoryview: "bytea", datetime: "timestamptz"}

_numbers = count()


def _type_of(value: Any) -> str:
    if type(value) is int:
        return "integer" if abs(value) < 2**31 else "bigint"
    return _TYPES.get(type(value), "unknown")


class PreparedStatements:
    """Those of one connection."""

    def __init__(self) -> None:
        self._names: dict[tuple[str, ...], str] = {}
        self._uses = Counter[tuple[str, ...]]()
        self._zone: str | None = None
        self._expiry = time.monotonic() + _SECONDS_KEPT

    def forget(self) -> None:
        """After an error, when it is not known which of them the server got."""
        self._expiry = 0

    def follow_zone(self, zone: str | None) -> None:
        """A time in a statement is read in the zone in which it was prepared."""
        if zone != self._zone:
            self._zone = zone
            self.forget()

    def call(self, sql: str, parameters: Sequence[Any], literal: Callable[[Any], str]) -> str | None:
        """What runs a statement with $1, $2, ... None if it is not worth preparing."""
        before, key, now = "", (sql, *map(_type_of, parameters)), time.monotonic()
        if key not in self._names:
            if len(self._uses) >= _MOST_STATEMENTS:
                self._uses.clear()
            self._uses[key] += 1
            is_full = len(self._names) >= _MOST_STATEMENTS and now <= self._expiry
            if self._uses[key] <= _USES_BEFORE_PREPARING or is_full:
                return None
        if now > self._expiry:
            before, self._names, self._expiry = "DEALLOCATE ALL;\n", {}, now + _SECONDS_KEPT
        if key not in self._names:
            self._names[key] = f"fpstore_{next(_numbers)}"
            before += f"PREPARE {self._names[key]}{_listed(key[1:])} AS {sql}\n;\n"
        return f"{before}EXECUTE {self._names[key]}{_listed(list(map(literal, parameters)))}"


def _listed(parts: Sequence[str]) -> str:
    return f" ({', '.join(parts)})" if parts else ""
