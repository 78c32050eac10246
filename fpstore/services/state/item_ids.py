"""The store's item ids, read as they are needed."""

from collections import ChainMap
from collections.abc import Callable, Iterable, Mapping
from contextlib import suppress
from functools import partial
from itertools import filterfalse
from typing import Any

import numpy as np

from fpstore.engine.arrays import Itemsets, distinct
from fpstore.engine.difference import Namer
from fpstore.engine.text import literals
from fpstore.model.baskets import check_texts, item_text
from fpstore.model.patterns import Items
from fpstore.storage.session import Session
from fpstore.storage.tables import items as item_rows
from fpstore.storage.writes import Writer

_FEWEST_TO_COLLECT = 1024


def _decode(names: Mapping[int, str], itemsets: Itemsets) -> list[Items]:
    name = {item: names[item] for item in distinct(itemsets.items).tolist()}.__getitem__
    return [tuple(sorted(map(name, ids))) for ids in itemsets.tolist()]


class ItemIds:
    """Ids are below `size`. A new item takes the id of a forgotten one if there is any."""

    def __init__(self, session: Session | None) -> None:
        """With no session it starts empty, and its ids are its own."""
        self._saved_size = self.size = item_rows.item_count(session) if session else 0
        self._ids: dict[str, int] = {}
        self._names: dict[int, str] = {}
        # Items that are not in the database yet.
        self._unsaved: dict[int, str] = {}
        self.is_due_a_collection = False

    def encode(self, session: Session, numbered: Itemsets, values: list[Any]) -> Itemsets:
        """From places in `values` to sorted, distinct ids. Raises InputError unless each value is an item."""
        names = [value if type(value) is str else item_text(value) for value in values]
        ids = np.array(self.ids_of(session, names), np.int32)
        return Itemsets(ids[numbered.items], numbered.offsets).sorted()

    def ids_of(self, session: Session, names: list[str]) -> list[int]:
        """Gives new items their ids."""
        with suppress(KeyError):
            return list(map(self._ids.__getitem__, names))
        unknown = list(dict.fromkeys(filterfalse(self._ids.__contains__, names)))
        check_texts(unknown)
        found = item_rows.ids_of(session, unknown) if self._saved_size else {}
        self._ids.update(found)
        self._names.update(zip(found.values(), found, strict=True))
        if new := [name for name in unknown if name not in found]:
            ids = self._new_ids(session, len(new))
            self._ids.update(zip(new, ids, strict=True))
            self._unsaved.update(zip(ids, new, strict=True))
        return list(map(self._ids.__getitem__, names))

    def _new_ids(self, session: Session, count: int) -> list[int]:
        ids = []
        if 0 < self._saved_size == self.size:
            ids = item_rows.free_ids(session, count, after=next(reversed(self._unsaved), -1))
        first, self.size = self.size, self.size + count - len(ids)
        return [*ids, *range(first, self.size)]

    def _learn(self, session: Session, ids: Iterable[int]) -> None:
        if unknown := [item for item in ids if item not in self._names and item not in self._unsaved]:
            self._names.update(item_rows.names_of(session, unknown))

    def names_of(self, session: Session, ids: list[int]) -> list[str]:
        self._learn(session, ids)
        names, unsaved = self._names, self._unsaved
        return [unsaved[item] if item in unsaved else names[item] for item in ids]

    def decoder(self, session: Session, wanted: Callable[[], list[Itemsets]]) -> Namer:
        """What names the items of the wanted itemsets, also after their ids have passed to others."""
        if len(self._ids) < self.size:
            self._learn(session, {item for each in wanted() for item in distinct(each.items).tolist()})
        return partial(_decode, ChainMap(self._unsaved, self._names))

    def decode(self, session: Session, itemsets: Itemsets) -> list[Items]:
        return self.decoder(session, lambda: [itemsets])(itemsets)

    def literals(self, session: Session, itemsets: Itemsets) -> list[str]:
        return literals(
            itemsets,
            lambda ids: self.names_of(session, ids),
            session.encoding.quote_item,
            session.encoding.brackets,
        )

    def save(self, session: Session, writer: Writer) -> None:
        """Garbage collection is due when the ids have doubled, or the free ones have run out."""
        if not self._unsaved:
            return
        reused = [item for item in self._unsaved if item < self._saved_size]
        item_rows.add_items(writer, list(self._unsaved), list(self._unsaved.values()), reused)
        doubled = 0 < self._saved_size.bit_length() < self.size.bit_length()
        ran_out = bool(reused) and not item_rows.free_ids(session, 1, after=reused[-1])
        self.is_due_a_collection = self.size >= _FEWEST_TO_COLLECT and (doubled or ran_out)
        self._names.update(self._unsaved)
        self._saved_size, self._unsaved = self.size, {}

    def forget_unsaved(self) -> None:
        for name in self._unsaved.values():
            del self._ids[name]
        self.size, self._unsaved = self._saved_size, {}
