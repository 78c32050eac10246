"""The baskets that a space cannot read, with the reasons."""

from collections.abc import Mapping, Sequence

from fpstore.model.source import Key
from fpstore.storage.session import Session
from fpstore.storage.tables.spaces import Space
from fpstore.storage.writes import Writer


def read(session: Session, space: Space, top: int | None = None) -> dict[Key, str]:
    query = "SELECT basket, reason FROM fp_set_aside WHERE space = ? ORDER BY 1"
    return dict(session.rows(query + ("" if top is None else f" LIMIT {top:d}"), space.name))


def forget(writer: Writer, keys: Sequence[Key]) -> None:
    """In every space."""
    writer.write_among("DELETE FROM fpstore_set_aside WHERE basket IN (?)", keys)


def add(writer: Writer, space: Space, reasons: Mapping[Key, str]) -> None:
    writer.insert("fpstore_set_aside", space_id=space.space_id, basket=[*reasons], reason=[*reasons.values()])
