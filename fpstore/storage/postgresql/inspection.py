"""What PostgreSQL's system tables say of the source's tables."""

import hashlib
from collections.abc import Sequence
from typing import Any, NamedTuple

from fpstore.model.errors import InputError
from fpstore.model.source import Source
from fpstore.storage.postgresql.encoding import array_literal
from fpstore.storage.session import Session, quoted
from fpstore.storage.source.checks import qualified_tables
from fpstore.storage.source.layout import Layout
from fpstore.storage.source.tables import Column, Index, Kind, Table
from fpstore.storage.source.tokens import words_of
from fpstore.storage.templates import sql_text

_KINDS: dict[Kind, tuple[str, ...]] = {
    "integer": ("smallint", "integer", "bigint"),
    "text": ("text", "character varying"),
    "number": ("numeric", "real", "double precision"),
    "time": ("date", "timestamp without time zone", "timestamp with time zone"),
    "json": ("json", "jsonb"),
    "scalar": ("uuid", "boolean"),
}
_KIND_OF = {name: kind for kind, names in _KINDS.items() for name in names}
# Strings and network addresses. The text of most other types depends on the writer's settings.
_STABLE_CATEGORIES = "SI"


class _Attribute(NamedTuple):
    number: int
    name: str
    type_id: int
    type: str
    type_kind: str
    category: str
    collation: str | None
    expression: str
    generated: str
    enum: list[Any] | None  # its values, if the type is one


class Member(NamedTuple):
    """A row of inspect.sql: one of the source's tables, which has this `number`, or a table under it."""

    number: int
    oid: int
    schema: str
    name: str
    kind: str
    is_partition: bool
    state: str
    is_unlogged: bool
    attributes: list[Any]
    indexes: list[Any] | None

    @property
    def sql(self) -> str:
        return f"{quoted(self.schema)}.{quoted(self.name)}"

    @property
    def columns(self) -> list[_Attribute]:
        return list(map(_Attribute._make, self.attributes or ()))

    def named_indexes(self) -> list[Index]:
        names = {column.number: column.name for column in self.columns}
        return [Index(tuple(map(names.get, numbers)), is_unique) for numbers, is_unique in self.indexes or ()]


def table_names(session: Session, source: Source) -> list[str]:
    return qualified_tables(source, session.schema)


def find_table(session: Session, name: str) -> tuple[str | None, str] | None:
    """With no schema if it is the store's, so that the store follows when that is renamed."""
    query = (
        "SELECT nspname, relname FROM pg_class c JOIN pg_namespace n ON n.oid = relnamespace"
        " WHERE c.oid = to_regclass(?)"
    )
    as_typed = ".".join(map(quoted, name.split(".", 1)))
    for spelling in (quoted(name), as_typed, as_typed.lower()):
        for schema, table in session.rows(query, spelling) if name.strip(".") == name else ():
            return None if schema == session.schema else schema, table
    return None


def members_of(session: Session, names: Sequence[str]) -> list[Member]:
    members = list(map(Member._make, session.rows(sql_text("postgresql/inspect.sql"), array_literal(names))))
    for number in set(range(len(names))) - {member.number for member in members}:
        raise InputError(f"there is no table {names[number]}")
    return members


def table_of(family: Sequence[Member], alias: str | None) -> Table:
    root, alias = family[0], alias or family[0].name
    attributes = root.columns
    columns = {column.name: _column(alias, column, attributes) for column in attributes}
    # A look-up needs an index on every table that has rows. A key is unique only if the root says so.
    stored = [set(member.named_indexes()) for member in family if member.kind != "p"] or [set()]
    everywhere = set.intersection(*({Index(index.columns, False) for index in each} for each in stored))
    own = root.named_indexes() if root.kind == "p" or len(family) == 1 else []
    unique = [index for index in root.named_indexes() if index.is_unique]
    return Table(root.schema, root.name, alias, columns, (*own, *unique, *everywhere), root.kind == "p")


def _column(alias: str, attribute: _Attribute, others: Sequence[_Attribute]) -> Column:
    kind: Kind = _KIND_OF.get(attribute.type, "other")
    if attribute.category == "A":
        kind = "array"
    elif attribute.type_kind == "e":
        kind = "scalar"
    elif kind == "other" and attribute.category in _STABLE_CATEGORIES:
        kind = "spelled"
    inputs = None
    if attribute.generated == "v":
        words = words_of(attribute.expression, "postgresql")
        inputs = tuple(other.name for other in others if other.name.lower() in words)
    return Column(
        alias, attribute.name, kind, attribute.type, attribute.collation, attribute.expression, inputs
    )


def layout_of(source: Source, members: Sequence[Member]) -> Layout:
    for member in members:
        if member.kind not in "rp":
            raise InputError(
                f"{member.name!r} is not an ordinary or partitioned table of this database, so it cannot have"
                " fpstore's triggers"
                + "; name the tables that it reads, with `table` and `join`"
                * (member.kind in "vm")
            )
    aliases = [source.alias, *(join.alias for join in source.joins)]
    tables = [
        table_of([m for m in members if m.number == number], alias) for number, alias in enumerate(aliases)
    ]
    layout = Layout(source, tables, "postgresql")
    _check_types(layout)
    return layout


def _check_types(layout: Layout) -> None:
    for watch in layout.watches:
        for column in watch.queued:
            role = "a join" if watch.matched else "the basket"
            if column.inputs is not None:
                raise InputError(f"{column.full_name} is virtual, so triggers cannot see it; make it STORED")
            is_lone_time = column.kind == "time" and len(watch.queued) == 1 and not watch.matched
            if is_lone_time or (
                column.kind in ("array", "json", "other", "number") and column.type != "numeric"
            ):
                raise InputError(f"{role} column must hold integers or text, not {column.type}")
    if layout.time and layout.time.kind != "time":
        raise InputError(f"the time column must be a date or a timestamp, not {layout.time.type}")
    if layout.quantity and layout.quantity.kind not in ("integer", "number"):
        raise InputError(f"the quantity column must hold numbers, not {layout.quantity.type}")


def fingerprint_of(members: Sequence[Member], others: Sequence[object]) -> str:
    # A new default changes no row, unlike a virtual column's new expression.
    columns = ([(*c[:7], c.expression * (c.generated == "v"), c.enum) for c in m.columns] for m in members)
    state = ([member.state for member in members], list(columns), others)
    return hashlib.sha256(repr(state).encode()).hexdigest()[:32]


def stamp_query(
    session: Session, names: Sequence[str], members: Sequence[Member], functions: Sequence[int]
) -> str:
    """The versions of the system tables' rows that an inspection read. Every sync runs it, so it is flat."""
    names = [session.qualified("fpstore_queue"), *names]
    queue = session.value("SELECT coalesce(to_regclass(?)::oid, 0)::bigint", names[0])
    ids = [str(member.oid) for member in members]
    tables = f"ANY ('{{{','.join(ids)}}}')"
    enums = {value[0] for member in members for column in member.columns for value in column.enum or ()}
    schemas = session.literal(array_literal(sorted({session.schema or "", *(m.schema for m in members)})))
    versions = [
        f"pg_class WHERE oid = ANY ('{{{','.join(ids)},{queue}}}')",
        f"pg_attribute WHERE attrelid = {tables} AND attnum > 0",
        f"pg_trigger WHERE tgrelid = {tables}",
        f"pg_index WHERE indrelid = {tables}",
        f"pg_inherits WHERE inhparent = {tables}",
        f"pg_namespace WHERE nspname = ANY ({schemas})",
        *([f"pg_attrdef WHERE adrelid = {tables}"] if _has_virtual_columns(members) else []),
        *([f"pg_enum WHERE enumtypid = ANY ('{array_literal(map(int, sorted(enums)))}')"] if enums else []),
    ]
    parts = [f"ARRAY(SELECT xmin FROM {rows})" for rows in versions]
    parts.append(
        f"ARRAY(SELECT (xmin, has_table_privilege(proowner, {queue}::oid, 'INSERT')) FROM pg_proc"
        f" WHERE oid = ANY ('{array_literal(functions)}'))"
    )
    parts.append(f"ARRAY[{', '.join(f'to_regclass({session.literal(name)})' for name in names)}]::oid[]")
    if any(member.is_unlogged for member in members):
        parts.append("(SELECT stats_reset FROM pg_stat_bgwriter)")
    return f"concat({', '.join(parts)})"


def _has_virtual_columns(members: Sequence[Member]) -> bool:
    return any(column.generated == "v" for member in members for column in member.columns)
