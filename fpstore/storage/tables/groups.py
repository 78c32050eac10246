"""Which groups contain an item or a narrower group, at any distance. They come from `level` columns."""

from collections import defaultdict
from collections.abc import Mapping, Sequence

from sqlalchemy import select

from fpstore.storage.session import Session
from fpstore.storage.tables import schema
from fpstore.storage.tables.labels import catalogue_rows
from fpstore.storage.tables.spaces import Space
from fpstore.storage.writes import Writer


def read_groups(session: Session, space: Space) -> dict[str, set[str]]:
    table, groups = schema.groups.c, defaultdict(set)
    for item, group in session.run(
        select(table.item, table.group_item).where(table.hierarchy == space.hierarchy)
    ):
        groups[item].add(group)
    return dict(groups)


def relatives_of(session: Session, space: Space, item: str) -> list[str]:
    """The groups that contain it, and what it contains."""
    query = "SELECT item, group_item FROM fpstore_groups WHERE hierarchy = ? AND ? IN (item, group_item)"
    return [
        group if member == item else member for member, group in session.rows(query, space.hierarchy, item)
    ]


def witnesses(
    session: Session, hierarchy: int, items: Sequence[str] | None = None, witnessed_by: Sequence[int] = ()
) -> dict[tuple[str, str], int | None]:
    """The witness of each (item, group), which services/sync/catalogue.py explains."""
    select = "SELECT item, group_item, witness FROM fpstore_groups"
    return {
        (item, group): by
        for item, group, by in catalogue_rows(session, select, hierarchy, items, witnessed_by)
    }


def replace(
    writer: Writer,
    hierarchy: int,
    old: Mapping[tuple[str, str], int | None],
    new: Mapping[tuple[str, str], int | None],
) -> set[tuple[str, str]]:
    """Write the difference between some stored pairs and their new ones. Returns those that came or went."""
    members: dict[str, list[str]] = defaultdict(list)
    for (item, group), _ in old.items() - new.items():
        members[group].append(item)
    for group, items in members.items():
        delete = "DELETE FROM fpstore_groups WHERE hierarchy = ? AND group_item = ? AND item IN (?)"
        writer.write_among(delete, items, hierarchy, group)
    if rows := [(hierarchy, *pair, witness) for pair, witness in new.items() - old.items()]:
        writer.insert_rows("fpstore_groups", ["hierarchy", "item", "group_item", "witness"], rows, len(rows))
    return old.keys() ^ new.keys()
