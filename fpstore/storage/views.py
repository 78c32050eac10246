"""Reading a space's public views, as any client would."""

from collections.abc import Iterator
from itertools import groupby
from operator import itemgetter
from typing import Any

from fpstore.model.patterns import EquivalenceClass
from fpstore.storage.session import Row, Session
from fpstore.storage.spaces import Space


def read_view(
    session: Session, space: Space, view: str, columns: str, rest: str = "", *parameters: Any
) -> Iterator[Row]:
    """Rows of a view whose first column is an itemset, which comes as a tuple. `rest` follows the WHERE."""
    for rows in session.stream(
        f"SELECT {columns} FROM {view} WHERE space = ? {rest}", space.name, *parameters
    ):
        itemsets, *others = zip(*rows, strict=True)
        yield from zip(session.parse_items(itemsets), *others, strict=True)


def read_classes(session: Session, space: Space) -> list[EquivalenceClass]:
    """Commonest first."""
    generators = {}
    query = "SELECT class_id, items FROM fpstore_generators WHERE class_id BETWEEN ? AND ? ORDER BY class_id"
    rows = session.binary_rows(query, *space.id_range)
    owned = zip(map(itemgetter(0), rows), session.parse_items(map(itemgetter(1), rows)), strict=True)
    for class_id, group in groupby(owned, itemgetter(0)):
        generators[class_id] = tuple(sorted(map(itemgetter(1), group)))
    classes = [
        EquivalenceClass(items, generators.get(class_id) or (items,), support)
        for items, class_id, support in read_view(session, space, "fp_classes", "items, class_id, support")
    ]
    return sorted(classes, key=lambda found: -found.support)
