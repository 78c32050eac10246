"""The items' display names. Like groups, they hold for the spaces of one hierarchy."""

from collections.abc import Mapping, Sequence
from typing import NamedTuple

from fpstore.storage.session import Session
from fpstore.storage.tables.spaces import STORES_HIERARCHY, Space
from fpstore.storage.writes import Row, Writer


class Label(NamedTuple):
    """Only one that syncs keep current has the last two, which services/sync/catalogue.py explains."""

    name: str
    witness: int | None = None
    margin: int | None = None


def read_labels(session: Session, space: Space | None = None) -> dict[str, str]:
    rows = read_rows(session, space.hierarchy if space else STORES_HIERARCHY)
    return {item: label.name for item, label in rows.items()}


def catalogue_rows(
    session: Session, select: str, hierarchy: int, items: Sequence[str] | None, witnesses: Sequence[int]
) -> list[Row]:
    """All of a hierarchy's rows, or those of these items and those with these witnesses."""
    if items is None:
        return session.rows(f"{select} WHERE hierarchy = ?", hierarchy)
    # The plus keeps the planner to the index of witnesses.
    by_witness = session.among(f"{select} WHERE hierarchy + 0 = ? AND witness IN (?)", witnesses, hierarchy)
    return by_witness + session.among(f"{select} WHERE hierarchy = ? AND item IN (?)", items, hierarchy)


def read_rows(
    session: Session, hierarchy: int, items: Sequence[str] | None = None, witnesses: Sequence[int] = ()
) -> dict[str, Label]:
    select = "SELECT item, label, witness, margin FROM fpstore_labels"
    return {
        item: Label(*rest) for item, *rest in catalogue_rows(session, select, hierarchy, items, witnesses)
    }


def replace(writer: Writer, hierarchy: int, old: Mapping[str, Label], new: Mapping[str, Label]) -> None:
    """Write the difference between the stored rows of some items and their new ones."""
    gone = [item for item, label in old.items() if new.get(item) != label]
    writer.write_among("DELETE FROM fpstore_labels WHERE hierarchy = ? AND item IN (?)", gone, hierarchy)
    if rows := [(hierarchy, item, *label) for item, label in new.items() if old.get(item) != label]:
        writer.insert_rows(
            "fpstore_labels", ["hierarchy", "item", "label", "witness", "margin"], rows, len(rows)
        )


def save_labels(writer: Writer, labels: Mapping[str, str], hierarchy: int = STORES_HIERARCHY) -> None:
    writer.write_among(
        "DELETE FROM fpstore_labels WHERE hierarchy = ? AND item IN (?)", list(labels), hierarchy
    )
    writer.insert("fpstore_labels", hierarchy=hierarchy, item=list(labels), label=list(labels.values()))
