"""Display names: taking them for items, and giving them to listings."""

from collections.abc import Iterable
from typing import Any, TypeVar

from fpstore.model.errors import InputError
from fpstore.model.listing import Listing
from fpstore.storage.session import Session
from fpstore.storage.tables import items as item_rows
from fpstore.storage.tables import views
from fpstore.storage.tables.spaces import Space

Rows = TypeVar("Rows", bound=Listing[Any])


def resolve_names(session: Session, names: Iterable[str], space: Space) -> list[str]:
    """The items that codes and display names stand for. A known code, or an unknown name, stays as it is."""
    names = list(names)
    if not (names and views.has_labels(session, space.name)):
        return names
    known = item_rows.ids_of(session, names)
    unknown = [name for name in names if name not in known]
    labels = views.read_labels_like(session, space.name, unknown) if unknown else {}

    def resolved(name: str) -> str:
        items = [item for item, label in labels.items() if label == name]
        items = sorted(items or (item for item, label in labels.items() if label.lower() == name.lower()))
        if len(items) > 1:
            codes = ", ".join(map(repr, items[:5])) + ", ..." * (len(items) > 5)
            raise InputError(f"{len(items):,} items are called {name!r}; give one of their codes: {codes}")
        return items[0] if items else name

    return [name if name in known else resolved(name) for name in names]


def named(session: Session, space_name: str, listing: Rows, items: Iterable[str]) -> Rows:
    """`items` is read only if the space has labels."""
    listing.labels = views.read_labels_of(session, space_name, items)
    return listing
