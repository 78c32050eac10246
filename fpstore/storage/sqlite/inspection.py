"""What SQLite's system tables say of the source's tables."""

from fpstore.model.errors import InputError
from fpstore.model.source import Source
from fpstore.storage.session import Session, quoted
from fpstore.storage.source.layout import Layout
from fpstore.storage.source.tables import Column, Index, Table

# In the order in which SQLite looks for these in a declared type.
_AFFINITIES = {
    "INTEGER": ["INT"],
    "TEXT": ["CHAR", "CLOB", "TEXT"],
    "BLOB": ["BLOB"],
    "REAL": ["REAL", "FLOA", "DOUB"],
}


def find_table(session: Session, name: str) -> tuple[None, str] | None:
    found = session.value(
        "SELECT name FROM sqlite_master WHERE type IN ('table', 'view') AND name = ? COLLATE NOCASE", name
    )
    return None if found is None else (None, found)


def layout_of(session: Session, source: Source) -> Layout:
    names = [(source.table, source.alias), *((join.table, join.alias) for join in source.joins)]
    tables = [describe(session, name, alias or name) for name, alias in names]
    for table in tables:
        if not definition(session, table.name).upper().startswith("CREATE TABLE"):
            raise InputError(
                f"{table.name!r} is not an ordinary table, so it cannot have fpstore's triggers;"
                " name the tables that it reads, with `table` and `join`"
            )
    return Layout(source, tables, "sqlite")


def definition(session: Session, table: str) -> str:
    query = "SELECT sql FROM sqlite_master WHERE type IN ('table', 'view') AND name = ? COLLATE NOCASE"
    return session.value(query, table) or ""


def describe(session: Session, name: str, alias: str) -> Table:
    found = session.rows("SELECT name, upper(type), dflt_value FROM pragma_table_xinfo(?)", name)
    if not found:
        raise InputError(f"there is no table {name!r}")
    has_collations = "COLLATE" in definition(session, name).upper()
    columns = {
        column: Column(
            alias,
            column,
            "any",
            _affinity(declared),
            _collation(session, name, column) if has_collations else None,
            default or "",
        )
        for column, declared, default in found
    }
    return Table(None, name, alias, columns, tuple(_indexes(session, name)))


def _affinity(declared: str) -> str:
    matching = (
        affinity for affinity, words in _AFFINITIES.items() if any(word in declared for word in words)
    )
    # A strict table's ANY converts nothing.
    return next(matching, "BLOB" if declared in ("", "ANY") else "NUMERIC")


def _collation(session: Session, table: str, column: str) -> str | None:
    """No pragma names it, but a compound SELECT's column inherits it."""
    try:
        ignores_case, ignores_spaces = session.rows(
            f"SELECT x = 'A', x = 'a ' FROM (SELECT {quoted(column)} AS x FROM {quoted(table)} WHERE 0"
            " UNION ALL SELECT 'a')"
        )[0]
    except session.driver_error as error:
        if not str(error).startswith("no such collation sequence: "):
            raise
        return str(error).partition(": ")[2]
    return "NOCASE" if ignores_case else "RTRIM" if ignores_spaces else None


def row_id_alias(session: Session, table: str) -> str | None:
    """The INTEGER PRIMARY KEY, which has no index of its own."""
    if session.value("SELECT 1 FROM pragma_index_list(?) WHERE origin = 'pk'", table):
        return None
    return session.value("SELECT name FROM pragma_table_info(?) WHERE pk", table)


def _indexes(session: Session, table: str) -> list[Index]:
    indexes = [Index((alias,), True)] if (alias := row_id_alias(session, table)) else []
    for name, is_unique in session.rows(
        'SELECT name, "unique" FROM pragma_index_list(?) WHERE NOT partial', table
    ):
        columns = session.rows("SELECT name FROM pragma_index_info(?) ORDER BY seqno", name)
        indexes.append(Index(tuple(column for (column,) in columns), bool(is_unique)))
    return indexes
