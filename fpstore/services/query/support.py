"""Questions that the stored tables answer, with no engine."""

from collections.abc import Iterable
from datetime import datetime
from functools import partial
from typing import TYPE_CHECKING, NamedTuple

from fpstore.model.baskets import text_basket
from fpstore.model.changes import Changes
from fpstore.model.differential import ClosedPatterns
from fpstore.model.errors import OutdatedError
from fpstore.model.patterns import Items, Itemset
from fpstore.model.source import Key, Source
from fpstore.services.state.context import Context
from fpstore.storage.session import Session
from fpstore.storage.source import transactions
from fpstore.storage.tables import items, views
from fpstore.storage.tables.spaces import Space

if TYPE_CHECKING:
    from pyroaring import BitMap


class StoredBasket(NamedTuple):
    """`source_key` is the basket's key in the file that it was loaded from."""

    tid: Key
    source_key: str | None
    occurred_at: datetime | None
    items: Items


def closed_patterns(context: Context, space_name: str, version: int) -> ClosedPatterns:
    def read(session: Session) -> ClosedPatterns:
        space = context.head(session).space(space_name)
        if space.version != version:
            raise OutdatedError
        return list(views.read_view(session, space, "fp_classes", "items, support"))

    return context.database.run("read", read)


def unchanged(context: Context, space: Space) -> Changes:
    listed = partial(closed_patterns, context, space.name, space.version)
    changes = Changes(space.transactions, space.min_count, space.classes, listed)
    changes.version, changes.max_size = space.version, space.settings.max_size
    return changes


def slots_of(session: Session, space: Space, itemset: Iterable[object]) -> "BitMap":
    """The TID-list of any itemset, frequent or not."""
    from pyroaring import BitMap

    from fpstore.storage.tables.tidlists import TidLists

    names = text_basket(itemset)
    ids = items.ids_of(session, names)
    return TidLists(session, space).of_itemset(ids.values()) if len(ids) == len(names) else BitMap()


def keys_of(session: Session, space: Space, itemset: Iterable[object]) -> list[Key]:
    from fpstore.storage.tables import blocks
    from fpstore.storage.tables.block_format import key_order

    parts = blocks.parts(session, space, slots_of(session, space, itemset))
    keys = [key for part in parts for key in part.keys.tolist()]
    return sorted(keys, key=None if {int}.issuperset(map(type, keys)) else key_order)


def baskets_with(
    session: Session, space: Space, source: Source, itemset: Iterable[object], top: int | None
) -> list[StoredBasket]:
    """The first baskets by key that hold the itemset, as the last sync saw them."""
    import numpy as np

    from fpstore.storage.tables import blocks
    from fpstore.storage.tables.block_format import by_age
    from fpstore.storage.tables.chronology import moment_of

    stored = blocks.read(session, space, slots_of(session, space, itemset))
    first, ends = by_age(np.zeros_like(stored.times), stored.keys)[:top], stored.sizes.cumsum()
    keys, starts = stored.keys[first].tolist(), ends - stored.sizes
    ids = [stored.items[start:end].tolist() for start, end in zip(starts[first], ends[first], strict=True)]
    names = items.names_of(session, list(set().union(*ids)))
    source_keys = {} if source.is_attached else transactions.source_keys(session, keys)
    return [
        StoredBasket(
            key, source_keys.get(key), moment_of(time), tuple(sorted(map(names.__getitem__, basket)))
        )
        for key, time, basket in zip(keys, stored.times[first].tolist(), ids, strict=True)
    ]


def commonest_item(session: Session, space: Space) -> Itemset | None:
    for pattern, _, support, _ in list(
        views.read_patterns(session, space, views.Selection("closed", (), None, None), top=1)
    ):
        return Itemset(pattern[:1], support)

    from fpstore.storage.tables.tidlists import EVERY_BASKET, TidLists

    lists = TidLists(session, space)
    stored = [item for item in lists.stored_items() if item != EVERY_BASKET]
    counts = {item: len(slots) for item, slots in lists.of_items(stored) if slots}
    if not counts:
        return None
    commonest = max(counts, key=counts.__getitem__)
    return Itemset((items.names_of(session, [commonest])[commonest],), counts[commonest])


def unknown_items(session: Session, space: Space, itemset: Iterable[object]) -> dict[str, str | None]:
    """The items that the store has never seen, each with the one whose name or label is most like it."""
    names = text_basket(itemset)
    known = items.ids_of(session, names)
    if len(known) == len(names):
        return {}

    from difflib import get_close_matches

    spellings = {label.casefold(): item for item, label in views.read_labels(session, space).items()}
    spellings |= {item.casefold(): item for item in items.all_names(session)}
    alike = {
        name: get_close_matches(name.casefold(), spellings, 1, 0.8) for name in names if name not in known
    }
    return {name: spellings[found[0]] if found else None for name, found in alike.items()}
