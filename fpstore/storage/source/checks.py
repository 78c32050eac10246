"""Checks on a source that both databases share."""

import re
from collections.abc import Callable
from dataclasses import replace

from fpstore.model.errors import InputError
from fpstore.model.source import Join, Source, unquoted
from fpstore.storage.source.layout import Layout
from fpstore.storage.source.tables import qualified


def with_real_tables(source: Source, find: Callable[[str], tuple[str | None, str] | None]) -> Source:
    """`find` gives the schema and name of a table as the database spells them."""

    def found(name: str) -> tuple[str | None, str]:
        if table := find(name) or find(unquoted(name)):
            return table
        raise InputError(f"there is no table {name!r}")

    name, alias = source.table, source.alias
    if (
        not find(name)
        and (aliased := re.fullmatch(r"(.+?)\s+(?:AS\s+)?(\w+)", name, re.I))
        and find(aliased[1])
    ):
        name, alias = aliased.groups()
    joins = []
    for join in source.joins:
        schema, table = found(join.table)
        joins.append(replace(join, schema=schema, table=table))
    schema, table = found(name)
    return replace(source, schema=schema, table=table, alias=alias, joins=tuple(joins))


def with_real_columns(layout: Layout) -> Source:
    """The layout's source with each column's full name. Refuses what is checked only when attaching."""
    source, joins = layout.source, list[Join]()
    for join, (alias, equality) in zip(source.joins, layout.joins.items(), strict=True):
        names = [column.name for column in equality.key]
        if not layout.tables[alias].is_unique_by(names):
            raise InputError(
                f"the join to {alias} can multiply rows, because {join.table} has no primary key or unique"
                f" index on {', '.join(names)}; give the lines as `table`, and join by unique keys"
            )
        pairs = zip(*equality, strict=True)
        joins.append(replace(join, on=tuple((key.full_name, other.full_name) for key, other in pairs)))
    if source.label and len(source.item) != 1:
        raise InputError("`label` names the items of one `item` column, so there must be just one")

    def spelled(*names: str) -> tuple[str, ...]:
        return tuple(dict.fromkeys(layout.name_of(layout.column(name)) for name in names))

    def optional(name: str | None) -> str | None:
        return name and spelled(name)[0]

    return replace(
        source,
        joins=tuple(joins),
        basket=spelled(*source.basket),
        item=spelled(*source.item),
        attribute=spelled(*source.attribute),
        level=spelled(*source.level),
        time=optional(source.time),
        quantity=optional(source.quantity),
        label=optional(source.label),
        customer=optional(source.customer),
    )


def qualified_tables(source: Source, stores_schema: str | None = None) -> list[str]:
    """The lines and each joined table, as SQL. The store's schema is also the first on the search path."""
    tables = [(source.schema, source.table), *((join.schema, join.table) for join in source.joins)]
    return [qualified(schema or stores_schema, name) for schema, name in tables]


def is_time_zone(name: str) -> bool:
    from zoneinfo import ZoneInfo

    try:
        ZoneInfo(name)
    except (KeyError, ValueError, OSError):
        return False
    # The zone of whichever machine reads it.
    return name != "localtime"


def ask_for_time_zone(column: str, why: str, example: str = "Europe/Berlin") -> InputError:
    return InputError(
        f"the times in {column} have no offset, and {why}; name their zone,"
        f" as in `time_zone={example!r}` or `time_zone='UTC'`"
    )


def missing_source(source: Source, cause: str | None = None) -> str:
    tables = ", ".join([source.table, *(join.table for join in source.joins)])
    remedy = "restore it, or attach again with the new names" if source.is_attached else "restore it"
    return f"part of the source ({tables}) is gone or renamed{f': {cause}' if cause else ''}; {remedy}"


def remedy(error: BaseException) -> str:
    """What to add to a sync's error if one row of the source can cause it."""
    state = getattr(error, "sqlstate", None) or ""
    # SQLite has no class of data errors; these are the ones that its functions raise.
    if state.startswith("22") or (not state and re.search("JSON|integer overflow", str(error))):
        return (
            "; a where condition may fail on some row: correct or delete that row,"
            " or change the condition, then sync"
        )
    return ""
