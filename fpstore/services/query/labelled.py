"""Giving a listing the display names that its frames and exports show."""

from typing import TypeVar

from fpstore.model.listing import Listing
from fpstore.storage.session import Session
from fpstore.storage.tables.labels import read_labels
from fpstore.storage.tables.spaces import Space

Rows = TypeVar("Rows", bound=Listing[object])


def labelled(session: Session, space: Space, listing: Rows) -> Rows:
    """They are read now, so that the listing outlives its store."""
    listing.labels = read_labels(session)
    return listing
