"""The store's item ids, read as they are needed."""

from typing import Any

import numpy as np

from fpstore.engine.arrays import Itemsets, distinct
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

    def encode(self, session: Session, numbered: Itemsets, values: list[Any]) -> Itemsets:
        """From places in `values` to sorted, distinct ids. Raises InputError unless each value is an item."""
        known = self._ids
        names = [value if type(value) is str and value in known else item_text(value) for value in values]
        ids = np.array(self.ids_of(session, names), np.int32)
        return Itemsets(ids[numbered.items], numbered.offsets).sorted()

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
