"""Reading the baskets that a space counts."""

from pyroaring import BitMap

from fpstore.services.state.keyed_baskets import Baskets
from fpstore.services.state.stored_baskets import read_baskets
from fpstore.storage.session import Session
from fpstore.storage.tables.blocks import counted_slots
from fpstore.storage.tables.items import item_count
from fpstore.storage.tables.spaces import Space


def counted_baskets(session: Session, space: Space, slots: BitMap | None = None) -> Baskets:
    """By default, all that the space counts."""
    wanted = counted_slots(session, space) if slots is None else slots
    return read_baskets(session, space, wanted, item_count(session))
