"""The store's item ids, read as they are needed."""

from collections.abc import Collection, Sequence
from itertools import chain

import numpy as np

from fpstore.engine.arrays import Itemsets, distinct
from fpstore.engine.numbering import Numbering
from fpstore.engine.text import literals
from fpstore.model.baskets import item_text
from fpstore.model.patterns import Items
from fpstore.storage import items as item_rows
from fpstore.storage.session import Session


class Dictionary:
    """Ids from `saved` up belong to items that are not in the database yet."""

    def __init__(self, session: Session | None) -> None:
        """With no session it starts empty, and its ids are its own."""
        self.saved = self.size = item_rows.item_count(session) if session else 0
        self._ids: dict[str, int] = {}
        self._names: dict[int, str] = {}

    def encode(self, session: Session, baskets: Sequence[Collection[object]]) -> Itemsets:
        """Sorted, distinct ids. Raises InputError or TypeError unless every item is fit to store."""
        local = Numbering()
        numbered = local.encode(baskets)
        # 1, 1.0 and True are one key of a dict.
        if (0 in local or 1 in local) and not {str, int}.issuperset(map(type, chain.from_iterable(baskets))):
            raise TypeError("an item is neither text nor an integer")
        ids = self.ids_of(session, [name if name in self._ids else item_text(name) for name in local.names])
        return Itemsets(np.array(ids, np.int32)[numbered.items], numbered.offsets).sorted()

    def ids_of(self, session: Session, names: list[str]) -> list[int]:
        """Gives new items the next ids."""
        if unknown := list(dict.fromkeys(name for name in names if name not in self._ids)):
            found = item_rows.ids_of(session, unknown) if self.saved else {}
            for name in unknown:
                if name not in found:
                    found[name], self.size = self.size, self.size + 1
            self._ids.update(found)
            self._names.update(zip(found.values(), found, strict=True))
        return list(map(self._ids.__getitem__, names))

    def names_of(self, session: Session, ids: list[int]) -> list[str]:
        if unknown := [item for item in ids if item not in self._names]:
            self._names.update(item_rows.names_of(session, unknown))
        return list(map(self._names.__getitem__, ids))

    def knows(self, itemsets: Itemsets) -> bool:
        return all(map(self._names.__contains__, distinct(itemsets.items).tolist()))

    def learn(self, session: Session, itemsets: Itemsets) -> None:
        self.names_of(session, distinct(itemsets.items).tolist())

    def decode(self, itemsets: Itemsets) -> list[Items]:
        """For itemsets whose items it knows."""
        name = self._names.__getitem__
        return [tuple(sorted(map(name, ids))) for ids in itemsets.tolist()]

    def literals(self, session: Session, itemsets: Itemsets) -> list[str]:
        return literals(
            itemsets, lambda ids: self.names_of(session, ids), session.quote_item, session.brackets
        )

    def save(self, session: Session) -> None:
        item_rows.add_items(session, self.saved, [self._names[item] for item in range(self.saved, self.size)])
        self.saved = self.size

    def without_unsaved(self) -> "Dictionary":
        """A dictionary to go on with, while this one still names hypothetical items."""
        if self.saved == self.size:
            return self
        kept = Dictionary(None)
        kept.saved = kept.size = self.saved
        kept._ids, kept._names = self._ids.copy(), self._names.copy()
        for item in range(self.saved, self.size):
            del kept._ids[kept._names.pop(item)]
        return kept
