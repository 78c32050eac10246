"""A source's names, bound to the columns that its tables have now.

Each table has triggers that queue a few columns of a changed row, old and new, and read nothing.
A table that holds the basket's key queues that. Any other queues its side of a join, a *link*, and the
sync follows the link in its own snapshot:

- A table between the lines and the key's table queues its reference to the next one.
- Every other table queues the key by which it is joined.

That finds every basket that differs between two snapshots. Take one of its joined rows that is in only one
of them. If a row on the way from the line to the key changed, the last such row was queued, and the rows
after it still lead to the basket. If none did, the first other row that changed was queued, and the
unchanged rows before it still refer to it.
"""

from collections.abc import Iterable, Sequence
from functools import cached_property
from typing import NamedTuple

from fpstore.model.errors import InputError
from fpstore.model.source import MAX_KEY_COLUMNS, ItemColumns, Join, Source
from fpstore.storage.source.cells import Cell
from fpstore.storage.source.tables import Column, Table, find_column
from fpstore.storage.source.tokens import columns_in

Columns = tuple[Column, ...]


class Equality(NamedTuple):
    """A join: the joined table's unique key, and the earlier tables' columns that refer to it."""

    key: Columns
    references: Columns


class Watch(NamedTuple):
    """What one table's triggers do. `number` is 0 for the lines, and counts the joins from 1.

    They queue `queued` when a row comes or goes, or one of `columns` changes; None stands for all.
    The sync looks for those values in `matched`, which is empty if they are the basket's key.
    """

    number: int
    table: Table
    queued: Columns
    matched: Columns
    columns: Columns | None

    @property
    def link(self) -> int | None:
        return self.number if self.matched else None


class Layout:
    """Raises InputError if the source does not fit the tables, which are the lines and then each join's."""

    def __init__(self, source: Source, tables: Sequence[Table], dialect: str) -> None:
        self.source, self.dialect = source, dialect
        self.tables = {table.alias: table for table in tables}
        self.lines, self._found = tables[0], dict[str, Column]()
        if len({alias.lower() for alias in self.tables}) < len(tables):
            raise InputError('a table that is joined twice needs an alias, as in "products p ON p.id = ..."')
        self.joins = {
            tables[number].alias: _equality(join, tables[: number + 1])
            for number, join in enumerate(source.joins, 1)
        }
        self.time, self.quantity, self.label = (
            self.column(name) if name else None for name in (source.time, source.quantity, source.label)
        )
        self._named_key = tuple(map(self.column, source.basket))
        self._own_keys = {alias: key for alias in self.tables if (key := self._key_in(alias))}
        if not self._own_keys:
            raise InputError("the `basket` columns must all be in one table, or be joined to its columns")
        self.key = next(iter(self._own_keys.values()))
        self._path = self._path_to(self.key[0].table)
        self.watches = self._watches()

    def column(self, name: str) -> Column:
        if name not in self._found:
            self._found[name] = find_column(list(self.tables.values()), name)
        return self._found[name]

    def name_of(self, column: Column) -> str:
        """The name under which a source stores it."""
        return column.full_name if self.joins else column.name

    def columns_in(self, sql: str) -> list[Column] | None:
        return columns_in(sql, self.dialect, list(self.tables.values()))

    def cells(self, items: ItemColumns | None) -> tuple[Cell, ...]:
        """Of a space with these items, or with the store's. With no item column, attributes are the items."""
        items = items or self.source.items
        if not (items.item or items.attribute):
            raise InputError("`level` needs the `item` or `attribute` that its groups hold")
        return (
            *(Cell(self.column(name), "item", False) for name in items.item),
            *(
                Cell(self.column(name), "attribute" if items.item else "item", True)
                for name in items.attribute
            ),
            *(Cell(self.column(name), "level", True) for name in items.level),
        )

    @cached_property
    def header_key(self) -> Columns | None:
        """The basket's key in a joined table that has one row for each basket, such as the orders."""
        for alias, key in self._own_keys.items():
            if alias in self.joins and self.tables[alias].is_unique_by([column.name for column in key]):
                return key
        return None

    def route(self, matched: Columns) -> tuple[Columns, set[str]]:
        """The key that rows found by these columns lead to, and the tables on the way."""
        aliases = {column.table for column in matched}
        if len(aliases) == 1 and (first := matched[0].table) in self._own_keys:
            return self._own_keys[first], aliases
        if aliases <= set(self._path):
            return self.key, set(self._path[min(map(self._path.index, aliases)) :])
        for alias in reversed(self.joins):
            if alias in aliases:
                aliases |= {column.table for column in self.joins[alias].references}
        return self.key, aliases | set(self._path)

    def is_indexed(self, columns: Columns) -> bool:
        first = columns[0].table
        return self.tables[first].is_indexed_by([column.name for column in columns if column.table == first])

    def missing_indexes(self) -> list[Columns]:
        """The columns by which syncs look rows up, and that have no index."""
        wanted = [self.key]
        for join in self.joins.values():
            wanted.append(tuple(c for c in join.references if c.table == join.references[0].table))
        distinct = {frozenset(columns): columns for columns in reversed(wanted)}
        return [columns for columns in reversed(distinct.values()) if not self.is_indexed(columns)]

    def used_columns(self) -> list[Column]:
        """Those that the source's own options name."""
        joined = (column for join in self.joins.values() for column in (*join.key, *join.references))
        cells = (cell.column for cell in self.cells(None))
        return [*self._named_key, *joined, *cells, *filter(None, (self.time, self.quantity, self.label))]

    def _key_in(self, alias: str) -> Columns | None:
        found = [
            next((c for c in self._twins(column) if c.table == alias), None) for column in self._named_key
        ]
        return None if None in found else tuple(filter(None, found))

    def _twins(self, column: Column) -> list[Column]:
        """The columns that the joins make the same as this one."""
        pairs = [pair for join in self.joins.values() for pair in zip(*join, strict=True)]
        twins = [column]
        for known in twins:
            for pair in pairs:
                if known in pair and pair[0].is_twin_of(pair[1]):
                    twins += [other for other in pair if other not in twins]
        return twins

    def _path_to(self, alias: str) -> list[str]:
        if alias not in self.joins:
            return [alias]
        parent, *others = {column.table for column in self.joins[alias].references}
        if others:
            raise InputError(f"{alias} leads to the `basket` columns, so it must be joined to one table only")
        return [*self._path_to(parent), alias]

    def _watches(self) -> list[Watch]:
        watched, watches = self._watched(), []
        for number, (alias, table) in enumerate(self.tables.items()):
            matched: Columns = ()
            if alias in self._own_keys:
                queued = self._own_keys[alias]
            elif alias in self._path:
                matched, queued = self.joins[self._path[self._path.index(alias) + 1]]
            else:
                queued, matched = self.joins[alias]
            columns = None if watched is None else tuple(_with_inputs(table, watched))
            watches.append(Watch(number, table, queued, matched, columns))
        return watches

    def own_columns(self) -> set[Column]:
        """The same, and those of its condition."""
        return {*self.used_columns(), *(self.columns_in(self.source.where or "") or ())}

    def _watched(self) -> set[Column] | None:
        if self.source.watched is None or self.columns_in(self.source.where or "") is None:
            return None
        # A space that is gone may have read a column that is gone.
        columns = (column for table in self.tables.values() for column in table.columns.values())
        return self.own_columns() | {c for c in columns if self.name_of(c) in self.source.watched}


def _with_inputs(table: Table, watched: set[Column]) -> Iterable[Column]:
    own = [column for column in watched if column.table == table.alias]
    names = {name for column in own for name in ((column.name,) if column.inputs is None else column.inputs)}
    return (column for name, column in table.columns.items() if name in names)


def _equality(join: Join, tables: Sequence[Table]) -> Equality:
    alias, pairs = tables[-1].alias, []
    for names in join.on:
        key, reference = sorted((find_column(tables, name) for name in names), key=lambda c: c.table != alias)
        if key.table != alias or reference.table == alias:
            raise InputError(
                f"in the join to {alias}, {' = '.join(names)} must compare a column of {alias}"
                f" with one of an earlier table; write each as table.column"
            )
        pairs.append((key, reference))
    if len(pairs) > MAX_KEY_COLUMNS:
        raise InputError(f"the join to {alias} compares {len(pairs)} columns; the limit is {MAX_KEY_COLUMNS}")
    return Equality(*zip(*pairs, strict=True))
