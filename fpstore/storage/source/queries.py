"""The queries on the source. A subclass for each database spells what differs.

None takes parameters, since the user's SQL and names may hold a `?` of their own.
"""

from abc import ABC, abstractmethod
from collections.abc import Collection, Iterator, Sequence
from typing import Any, NamedTuple

import orjson

from fpstore.model.source import Key
from fpstore.storage.source.cells import Cell
from fpstore.storage.source.layout import Columns, Layout, Watch
from fpstore.storage.source.queue import KEY_COLUMNS
from fpstore.storage.source.tables import Column

_KEYS_IN_A_QUERY = 5000


class Scope(NamedTuple):
    """Which lines to read: those that meet `condition`, which is on the table `start`.

    If they `are_few`, the user's conditions must not lure the planner to another index.
    """

    condition: str | None = None
    start: str | None = None
    are_few: bool = False


def concatenated(parts: Sequence[str]) -> str:
    """As a balanced tree, since both databases limit an expression's depth."""
    half = len(parts) // 2
    return f"({concatenated(parts[:half])} || {concatenated(parts[half:])})" if half else parts[0]


def listed(columns: Columns) -> str:
    return ", ".join(column.sql for column in columns)


def numbered(name: str, count: int) -> list[str]:
    return [f"{name}{number}" for number in range(count)]


class Queries(ABC):
    def __init__(self, layout: Layout) -> None:
        self.layout, self.source = layout, layout.source
        # Starting from the header, a condition on it spares the lines, and its time is read once.
        header = layout.header_key
        self.key = header if header and layout.is_indexed(layout.key) else layout.key

    @abstractmethod
    def literal(self, value: str | int | float) -> str: ...

    @abstractmethod
    def text(self, column: Column) -> str:
        """Its value as text, and an array as JSON text."""

    @abstractmethod
    def exact(self, text: str) -> str:
        """Text that compares byte by byte."""

    @abstractmethod
    def raw(self, text: str) -> str:
        """Text in a form that can be fetched even if it is badly encoded."""

    @abstractmethod
    def number(self, value: str) -> str: ...

    @abstractmethod
    def json_text(self, text: str) -> str:
        """Text or NULL, spelled as JSON."""

    @abstractmethod
    def gathered(self, text: str, separator: str | None = None) -> str:
        """The aggregate that joins texts, or with no separator, makes a JSON array of them."""

    @abstractmethod
    def key_part(self, column: Column, value: str) -> str:
        """A value of one of the key's columns, in the form by which lines are grouped."""

    @abstractmethod
    def whole_key(self, parts: Sequence[str]) -> str: ...

    @abstractmethod
    def moment(self, column: Column, value: str) -> str:
        """A value of the time column in a form that sorts, or NULL if it is no time."""

    @abstractmethod
    def micros(self, moment: str) -> str: ...

    @abstractmethod
    def passed(self, conditions: Sequence[str]) -> tuple[str, str, str]:
        """How to repeat each line for each condition that it meets.

        A column `passed` for the lines, what follows them in FROM, and the condition's number there.
        """

    @abstractmethod
    def queued_value(self, column: Column, name: str) -> str:
        """The value of one of the user's columns, from a column of the queue."""

    @abstractmethod
    def among(self, columns: Columns, relation: str, like: Columns) -> str:
        """Whether the columns are in a relation of key0, key1, ..., with values of those `like` them."""

    @abstractmethod
    def key_rows(self, keys: Sequence[Sequence[Any]]) -> str:
        """A relation of key0, key1, ... with these parts of keys."""

    def fetchable_key(self, key: str) -> str:
        return key

    def fetched(self, rows: list[Any]) -> list[Any]:
        """Undoes `raw` for rows that start with a key and JSON text, as far as their readers need."""
        return rows

    def fetched_key(self, key: Any) -> Key:
        return key

    def fetched_text(self, value: Any) -> Any:
        return value.decode(errors="backslashreplace") if isinstance(value, bytes) else value

    def cell(self, cell: Cell) -> str:
        text = self.text(cell.column)
        return f"({self.literal(cell.prefix)} || {text})" if cell.is_named else text

    def json_values(self, texts: Sequence[str]) -> str:
        """What stands between the brackets of a JSON array."""
        return concatenated([part for text in texts for part in ("','", self.json_text(text))][1:])

    def key_parts(self) -> list[str]:
        return [self.key_part(column, column.sql) for column in self.key]

    def lines(self, scope: Scope, *conditions: str | None) -> str:
        """FROM and WHERE, for the joined lines that count."""
        tables, equalities = self._joined(scope.start or self.key[0].table, self.layout.tables)
        tests = [*equalities, *(f"{column.sql} IS NOT NULL" for column in self.key)]
        tests += [f"({scope.condition})"] if scope.condition else []
        for condition in filter(None, (self.source.where, *conditions)):
            tests.append(f"({condition}\n){' IS TRUE' * scope.are_few}")
        return f"FROM {tables} WHERE {' AND '.join(tests)}"

    def _joined(self, start: str, aliases: Collection[str]) -> tuple[str, list[str]]:
        """SQLite keeps the order of a CROSS JOIN, so each table follows one that it is joined to."""
        pairs = [
            (key, reference)
            for join in self.layout.joins.values()
            for key, reference in zip(*join, strict=True)
            if key.table in aliases and reference.table in aliases
        ]
        order = [start]
        while len(order) < len(aliases):
            order.append(
                next(
                    (key if reference.table in order else reference).table
                    for key, reference in pairs
                    if (key.table in order) != (reference.table in order)
                )
            )
        tables = " CROSS JOIN ".join(self.layout.tables[alias].aliased for alias in order)
        return tables, [f"{key.sql} = {reference.sql}" for key, reference in pairs]

    def baskets(
        self,
        cells: Sequence[Cell],
        conditions: Sequence[str | None],
        scope: Scope,
        since: int | None = None,
        first_number: int | None = None,
    ) -> str:
        """Each basket's key, cells and time, and with a quantity column, what `cells.finished` needs of it.

        Several conditions need `first_number`. A basket then has a row for each that some line meets,
        which ends in the condition's number. Baskets that are older than `since` may be left out.
        """
        layout, time = self.layout, self.layout.time
        keys, values = numbered("key", len(self.key)), numbered("cell", len(cells))
        inner = dict(zip(keys + values, [*self.key_parts(), *map(self.cell, cells)], strict=True))
        earliest, recent, having = self.micros("NULL"), None, ""
        if time and not self.source.is_attached:
            inner["moment"], earliest = self.moment(time, time.sql), self.micros("moment")
        elif time and self.key == layout.header_key and time.table == self.key[0].table:
            inner["moment"], earliest = time.sql, self.micros(self.moment(time, "min(moment)"))
            if since is not None:
                recent = f"coalesce({self.micros(self.moment(time, time.sql))} >= {since:d}, true)"
        elif time:
            inner["moment"], earliest = self.moment(time, time.sql), self.micros("min(moment)")
            having = "" if since is None else f" HAVING coalesce({earliest} >= {since:d}, true)"
        outer = [self.fetchable_key(self.whole_key(keys)), self.raw(self._all_cells(values)), earliest]
        if layout.quantity:
            inner["quantity"] = f"coalesce({self.number(layout.quantity.sql)}, 0)"
            quantities = self.gathered("CAST(quantity AS text)", " ")
            outer.append(f"CASE WHEN min(quantity) <= 0 OR count(cell0) < count(*) THEN {quantities} END")
        repeats, groups = "", keys
        if len(conditions) > 1:
            inner["passed"], repeats, number = self.passed([f"({each or 'true'}\n)" for each in conditions])
            outer.append(f"{number} + {first_number:d}")
            groups, conditions = [*keys, number], []
        elif first_number is not None:
            outer.append(f"{first_number:d}")
        columns = ", ".join(f"{value} AS {name}" for name, value in inner.items())
        lines = f"SELECT {columns} {self.lines(scope, recent, *conditions)}"
        query = f"SELECT {', '.join(outer)} FROM ({lines}) AS fpstore_lines{repeats}"
        return f"{query} GROUP BY {', '.join(groups)}{having}" if self.source.is_attached else query

    def _all_cells(self, values: Sequence[str]) -> str:
        if not self.source.is_attached:
            return values[0]
        if len(values) == 1:
            return self.gathered(values[0])
        return f"'[' || {self.gathered(self.json_values(values), ',')} || ']'"

    def queued_keys(self, queue: str, links: Collection[int]) -> str:
        """A query of key0, key1, ... for the baskets that rows of the queue name or link to."""
        found = [self._queued(queue, self.key, "link IS NULL")]
        found += [self._linked_keys(queue, watch) for watch in self.layout.watches if watch.link in links]
        return " UNION ALL ".join(found)

    def _queued(self, queue: str, columns: Columns, condition: str) -> str:
        values = ", ".join(
            f"{self.queued_value(column, name)} AS key{number}"
            for number, (column, name) in enumerate(zip(columns, KEY_COLUMNS, strict=False))
        )
        return f"SELECT {values} FROM {queue} WHERE basket IS NOT NULL AND {condition}"

    def _linked_keys(self, queue: str, watch: Watch) -> str:
        key, aliases = self.layout.route(watch.matched)
        tables, tests = self._joined(watch.matched[0].table, aliases)
        queued = f"({self._queued(queue, watch.queued, f'link = {watch.link}')})"
        tests.append(self.among(watch.matched, queued, watch.queued))
        tests += [f"{column.sql} IS NOT NULL" for column in key]
        return f"SELECT {listed(key)} FROM {tables} WHERE {' AND '.join(tests)}"

    def keys_in(self) -> str:
        """The distinct baskets' keys in a relation of key0, key1, ..., as the first column of a SELECT."""
        parts = [self.key_part(column, f"key{number}") for number, column in enumerate(self.key)]
        return f"DISTINCT {self.fetchable_key(self.whole_key(parts))}"

    def scope_in(self, relation: str) -> Scope:
        return Scope(self.among(self.key, relation, self.key), are_few=True)

    def scopes_of(self, keys: Sequence[Key]) -> Iterator[Scope]:
        """That together hold the lines of these baskets."""
        parts = [found for key in keys if (found := self._parts_of(key))]
        for start in range(0, len(parts), _KEYS_IN_A_QUERY):
            yield self.scope_in(self.key_rows(parts[start : start + _KEYS_IN_A_QUERY]))

    def _parts_of(self, key: Key) -> list[Any] | None:
        if len(self.key) == 1:
            return [key]
        try:
            parts = orjson.loads(key)
        except orjson.JSONDecodeError:
            return None
        return parts if isinstance(parts, list) and len(parts) == len(self.key) else None

    def scope_holding(self, cells: Sequence[Cell], items: Collection[str]) -> Scope:
        """The lines in which one of the cells gives one of the items, and those with arrays."""
        tests, tables = [], set()
        for cell in cells:
            values = [item[len(cell.prefix) :] for item in items if item.startswith(cell.prefix)]
            if values:
                text = self.exact(self.text(cell.column))
                tests.append(f"{text} IN ({', '.join(map(self.literal, values))}) OR {text} LIKE '[%'")
                tables.add(cell.column.table)
        return Scope(" OR ".join(tests) or "false", tables.pop() if len(tables) == 1 else None)
