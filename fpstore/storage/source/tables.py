"""The user's tables, as the database describes them."""

from collections.abc import Collection, Sequence
from typing import Literal, NamedTuple

from fpstore.model.errors import InputError
from fpstore.model.source import unquoted
from fpstore.storage.session import quoted

# Equal values of a "scalar" have one text, and those of a "spelled" type, such as citext, may have several.
# SQLite's columns hold anything, so all are "any".
Kind = Literal["integer", "text", "number", "time", "array", "json", "scalar", "spelled", "other", "any"]


def qualified(schema: str | None, table: str) -> str:
    return ".".join(map(quoted, filter(None, (schema, table))))


class Column(NamedTuple):
    """`table` is the table's alias, and `type` its type on PostgreSQL or its affinity on SQLite.

    Only a column that takes different texts for equal has a `collation`. `inputs` are the columns from
    which one is computed that triggers cannot see.
    """

    table: str
    name: str
    kind: Kind
    type: str
    collation: str | None = None
    default: str = ""
    inputs: tuple[str, ...] | None = None

    @property
    def sql(self) -> str:
        # Unqualified, SQLite would read a quoted name that is no column as a string.
        return f"{quoted(self.table)}.{quoted(self.name)}"

    @property
    def full_name(self) -> str:
        return f"{self.table}.{self.name}"

    def is_twin_of(self, other: "Column") -> bool:
        """Whether equal values of the two are also spelled alike, so that one can stand for the other."""
        if self.collation or other.collation or self.kind != other.kind:
            return False
        return self.kind in ("integer", "text") or (
            self.kind in ("scalar", "any") and self.type == other.type
        )


class Index(NamedTuple):
    """One that covers all rows. An expression among its columns is None."""

    columns: tuple[str | None, ...]
    is_unique: bool


class Table(NamedTuple):
    schema: str | None
    name: str
    alias: str
    columns: dict[str, Column]
    indexes: tuple[Index, ...]
    is_partitioned: bool = False

    @property
    def sql(self) -> str:
        return qualified(self.schema, self.name)

    @property
    def aliased(self) -> str:
        return self.sql if self.alias == self.name else f"{self.sql} AS {quoted(self.alias)}"

    def is_unique_by(self, names: Collection[str]) -> bool:
        return any(index.is_unique and set(index.columns) <= set(names) for index in self.indexes)

    def is_indexed_by(self, names: Sequence[str]) -> bool:
        """Of several columns, the last usually tells most, as in (tenant, order)."""
        return any(
            index.columns[0] == names[-1] or set(index.columns[: len(names)]) == set(names)
            for index in self.indexes
        )


def find_column(tables: Sequence[Table], name: str) -> Column:
    """By `column` or `table.column`, in any letter case. The first table's bare names come first."""
    if name in tables[0].columns:
        return tables[0].columns[name]
    columns = [column for table in tables for column in table.columns.values()]
    for fold in (str, str.lower):
        for wanted in map(fold, (name, unquoted(name))):
            found = [column for column in columns if wanted in (fold(column.name), fold(column.full_name))]
            found = [column for column in found if column.table == tables[0].alias] or found
            if len(found) == 1:
                return found[0]
            if found:
                raise InputError(f"the column {name!r} could be {' or '.join(c.full_name for c in found)}")
    named = [table for table in tables if name.lower().startswith(f"{table.alias.lower()}.")] or tables
    if len(named) == 1:
        raise InputError(
            f"{named[0].name} has no column {name!r}; its columns are {', '.join(named[0].columns)}"
        )
    listed = "; ".join(f"{table.alias} has {', '.join(table.columns)}" for table in tables)
    raise InputError(f"there is no column {name!r}: {listed}")
