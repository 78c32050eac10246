"""Which groups contain an item or a narrower group, at any distance. They come from `level` columns."""

from collections import defaultdict
from collections.abc import Iterable

from sqlalchemy import select

from fpstore.storage.session import Session
from fpstore.storage.tables import schema
from fpstore.storage.tables.spaces import STORES_HIERARCHY, Space


def read_groups(session: Session, space: Space) -> dict[str, set[str]]:
    table, groups = schema.groups.c, defaultdict(set)
    for item, group in session.run(
        select(table.item, table.group_item).where(table.hierarchy == space.hierarchy)
    ):
        groups[item].add(group)
    return dict(groups)


def add_pairs(session: Session, pairs: Iterable[tuple[str, str]]) -> None:
    """Add (item, group) pairs to the hierarchy of the store's own items."""
    table = schema.groups.c
    known = session.run(select(table.item, table.group_item).where(table.hierarchy == STORES_HIERARCHY))
    if new := set(pairs) - set(map(tuple, known)):
        items, groups = map(list, zip(*new, strict=True))
        session.insert("fpstore_groups", hierarchy=STORES_HIERARCHY, item=items, group_item=groups)
