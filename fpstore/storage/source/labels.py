"""Item names, read once from one of the user's tables."""

from fpstore.storage.session import Session
from fpstore.storage.source.queries import Queries, Scope
from fpstore.storage.source.tables import Column, Table, find_column


def counts_in_source(session: Session, queries: Queries, item: str, label: str) -> dict[tuple[str, str], int]:
    """How many lines give each item each label."""
    column = queries.layout.column
    return _counts(session, column(item), column(label), queries.lines(Scope()))


def counts_in_table(session: Session, table: Table, item: str, label: str) -> dict[tuple[str, str], int]:
    codes, names = (find_column([table], name) for name in (item, label))
    return _counts(session, codes, names, f"FROM {table.aliased} WHERE true")


def _counts(session: Session, item: Column, label: Column, rows: str) -> dict[tuple[str, str], int]:
    exactly = "BINARY" if session.dialect == "sqlite" else '"C"'
    code, text = (f"CAST({column.sql} AS TEXT) COLLATE {exactly}" for column in (item, label))
    found = session.rows(
        f"SELECT {code}, trim({text}), count(*) {rows}"
        f" AND {code} IS NOT NULL AND trim({text}) <> '' GROUP BY 1, 2"
    )
    return {(code, text): count for code, text, count in found}
