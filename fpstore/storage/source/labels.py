"""Item names, read from one of the user's tables."""

from fpstore.model.source import Source
from fpstore.storage.session import Session, quoted, table_name
from fpstore.storage.source.reader import reader_of


def label_counts(session: Session, table: str, item: str, label: str) -> dict[tuple[str, str], int]:
    """How many rows give each item each label."""
    found = reader_of(session, Source(table, basket=item, item=label, time=None)).resolved()
    exactly = "BINARY" if session.dialect == "sqlite" else '"C"'
    code, text = (f"CAST({quoted(column)} AS TEXT) COLLATE {exactly}" for column in found.columns)
    rows = session.rows(
        f"SELECT {code}, trim({text}), count(*) FROM {table_name(found)}"
        f" WHERE {code} IS NOT NULL AND trim({text}) <> '' GROUP BY 1, 2"
    )
    return {(code, text): count for code, text, count in rows}
