"""Writing the pattern tables. Itemsets arrive as literals in the database's own spelling."""

from collections.abc import Iterator, Sequence
from typing import Any

from fpstore.storage.encoding import Encoding
from fpstore.storage.session import PAGE, Session
from fpstore.storage.tables.spaces import Space
from fpstore.storage.writes import Row, Writer

_PAGES_AT_A_TIME = 1 << 13


def write_counts(
    writer: Writer, encoding: Encoding, space: Space, table: str, pages: Any, counts: Any
) -> None:
    """Write these pages of a flat array of supports."""
    by_page = counts.reshape(-1, PAGE)
    for start in range(0, len(pages), _PAGES_AT_A_TIME):
        part = pages[start : start + _PAGES_AT_A_TIME]
        blobs = encoding.encode_counts(by_page[part])
        writer.put_blobs(f"fpstore_{table}", "counts", blobs, page=(part + space.first_id // PAGE).tolist())


def delete_by_class(writer: Writer, table: str, class_ids: Sequence[int]) -> None:
    writer.write_among(f"DELETE FROM fpstore_{table} WHERE class_id IN (?)", class_ids)


def delete_border(writer: Writer, border_ids: Sequence[int]) -> None:
    writer.write_among("DELETE FROM fpstore_border WHERE border_id IN (?)", border_ids)


def retire_classes(writer: Writer, space: Space, rows: list[tuple[int, int, int, int]]) -> None:
    """Move classes to the history. A row is (class id, change code, old support, new support)."""
    writer.write_integers(
        "INSERT INTO fpstore_retired (space_id, version, class_id, items, retired_as,"
        " old_support, new_support,"
        " born, born_as, born_old_support, born_new_support)"
        " SELECT space_id, ?, class_id, items, column2, column3, column4, born, born_as, born_old_support,"
        " born_new_support FROM (VALUES ?) AS given CROSS JOIN fpstore_classes WHERE class_id = column1",
        rows,
        space.version,
    )
    delete_by_class(writer, "classes", [row[0] for row in rows])


def listed(session: Session, space: Space, table: str) -> Iterator[list[Row]]:
    """(id, items as JSON, None) of the rows of "classes" or "border"."""
    key = "class_id" if table == "classes" else "border_id"
    items = "CAST(items AS BLOB)" if session.dialect == "sqlite" else "array_to_json(items)::text"
    return session.stream(
        f"SELECT {key}, {items}, NULL FROM fpstore_{table} WHERE {key} BETWEEN ? AND ?", *space.id_range
    )


def put_class_chunks(writer: Writer, chunk: int, slots: dict[int, Any]) -> None:
    """Write one chunk of these classes' TID-lists, given as bitmaps."""
    empty = [class_id for class_id, bitmap in slots.items() if not bitmap]
    writer.write_among("DELETE FROM fpstore_class_tidlists WHERE chunk = ? AND class_id IN (?)", empty, chunk)
    blobs = {class_id: bitmap.serialize() for class_id, bitmap in slots.items() if bitmap}
    writer.put_blobs(
        "fpstore_class_tidlists", "slots", [*blobs.values()], class_id=[*blobs], chunk=[chunk] * len(blobs)
    )


def class_tidlists(session: Session, space: Space) -> Iterator[list[Row]]:
    query = (
        "SELECT class_id, slots FROM fpstore_class_tidlists WHERE class_id BETWEEN ? AND ? ORDER BY class_id"
    )
    return session.stream(query, *space.id_range)
