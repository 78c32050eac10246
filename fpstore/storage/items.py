"""The items' ids, which all spaces share, and their display labels."""

from collections.abc import Mapping, Sequence

from fpstore.storage.session import Session


def item_count(session: Session) -> int:
    return int(session.value("SELECT coalesce(max(item_id) + 1, 0) FROM fpstore_items"))


def ids_of(session: Session, items: Sequence[str]) -> dict[str, int]:
    return dict(session.among("SELECT item, item_id FROM fpstore_items WHERE item IN (?)", items))


def names_of(session: Session, ids: Sequence[int]) -> dict[int, str]:
    return dict(session.among("SELECT item_id, item FROM fpstore_items WHERE item_id IN (?)", ids))


def all_names(session: Session) -> list[str]:
    return [item for (item,) in session.rows("SELECT item FROM fpstore_items")]


def add_items(session: Session, first_id: int, items: list[str]) -> None:
    session.insert("fpstore_items", item_id=range(first_id, first_id + len(items)), item=items)


def read_labels(session: Session) -> dict[str, str]:
    return dict(session.rows("SELECT item, label FROM fpstore_labels"))


def save_labels(session: Session, labels: Mapping[str, str]) -> None:
    session.among("DELETE FROM fpstore_labels WHERE item IN (?)", list(labels))
    session.insert("fpstore_labels", item=list(labels), label=list(labels.values()))
