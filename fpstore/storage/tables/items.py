"""The items' ids, which all spaces share."""

from collections.abc import Sequence

from sqlalchemy import select

from fpstore.storage.session import Session
from fpstore.storage.tables import schema
from fpstore.storage.writes import Writer


def item_count(session: Session) -> int:
    """One more than the highest id, in use or free."""
    last = "(SELECT coalesce(max(item_id), -1) FROM fpstore_{})".format
    return int(max(session.rows(f"SELECT {last('items')}, {last('free_items')}")[0])) + 1


def ids_of(session: Session, items: Sequence[str]) -> dict[str, int]:
    return dict(session.among("SELECT item, item_id FROM fpstore_items WHERE item IN (?)", items))


def names_of(session: Session, ids: Sequence[int]) -> dict[int, str]:
    return dict(session.among("SELECT item_id, item FROM fpstore_items WHERE item_id IN (?)", ids))


def all_names(session: Session) -> list[str]:
    return list(session.run(select(schema.items.c.item)).scalars())


def free_ids(session: Session, count: int, after: int) -> list[int]:
    query = "SELECT item_id FROM fpstore_free_items WHERE item_id > ? ORDER BY item_id LIMIT ?"
    return [item for (item,) in session.rows(query, after, count)]


def add_items(writer: Writer, ids: list[int], items: list[str], reused: list[int]) -> None:
    writer.write_among("DELETE FROM fpstore_free_items WHERE item_id IN (?)", reused)
    writer.insert("fpstore_items", item_id=ids, item=items)


def free(session: Session, ids: list[int]) -> None:
    """Make these the free ids."""
    session.among("DELETE FROM fpstore_items WHERE item_id IN (?)", ids)
    session.execute("DELETE FROM fpstore_free_items")
    session.insert("fpstore_free_items", item_id=ids)
