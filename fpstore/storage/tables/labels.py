"""The items' display names, which all spaces share."""

from collections.abc import Mapping

from sqlalchemy import select

from fpstore.storage.session import Session
from fpstore.storage.tables import schema
from fpstore.storage.writes import Writer


def read_labels(session: Session) -> dict[str, str]:
    return {row.item: row.label for row in session.run(select(schema.labels))}


def save_labels(writer: Writer, labels: Mapping[str, str]) -> None:
    writer.write_among("DELETE FROM fpstore_labels WHERE hierarchy = -1 AND item IN (?)", list(labels))
    writer.insert("fpstore_labels", hierarchy=-1, item=list(labels), label=list(labels.values()))
