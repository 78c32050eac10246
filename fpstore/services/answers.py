"""Questions that the stored tables answer, with no engine."""

from collections.abc import Iterable
from functools import partial
from typing import TYPE_CHECKING

from fpstore.model.baskets import text_basket
from fpstore.model.changes import Changes
from fpstore.model.differential import ClosedPatterns
from fpstore.model.errors import OutdatedError
from fpstore.model.source import Key
from fpstore.services.handle import Handle
from fpstore.storage import baskets, items, views
from fpstore.storage.session import Session
from fpstore.storage.spaces import Space

if TYPE_CHECKING:
    from pyroaring import BitMap


def closed_patterns(handle: Handle, space_name: str, version: int) -> ClosedPatterns:
    def read(session: Session) -> ClosedPatterns:
        space = handle.head(session).space(space_name)
        if space.version != version:
            raise OutdatedError
        return list(views.read_view(session, space, "fp_classes", "items, support"))

    return handle.database.run("read", read)


def unchanged(handle: Handle, space: Space) -> Changes:
    listed = partial(closed_patterns, handle, space.name, space.version)
    changes = Changes(space.transactions, space.min_count, space.classes, listed)
    changes.version = space.version
    return changes


def slots_of(session: Session, space: Space, itemset: Iterable[object]) -> "BitMap":
    """The TID-list of any itemset, frequent or not."""
    from pyroaring import BitMap

    from fpstore.storage.tidlists import TidLists

    names = text_basket(itemset)
    ids = items.ids_of(session, names)
    return TidLists(session, space).of_itemset(ids.values()) if len(ids) == len(names) else BitMap()


def keys_of(session: Session, space: Space, itemset: Iterable[object]) -> list[Key]:
    keys = baskets.keys_in_slots(session, space, list(slots_of(session, space, itemset)))
    return sorted(keys, key=lambda key: (type(key) is bytes, type(key) is str, key))
