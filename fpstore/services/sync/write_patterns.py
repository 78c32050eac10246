"""Writing one update's difference to the pattern tables, and nothing else."""

import numpy as np
from pyroaring import BitMap

from fpstore.engine.arrays import Batch, distinct, offsets_of, resized
from fpstore.engine.difference import Difference
from fpstore.engine.kernels.layout import Array
from fpstore.engine.rules import classes_with_new_rules, rules_of
from fpstore.model.changes import CHANGE_CODES
from fpstore.model.settings import Settings
from fpstore.services.state.item_ids import ItemIds
from fpstore.services.state.live_space import LiveSpace
from fpstore.storage.session import PAGE, ROWS_AT_A_TIME, Session
from fpstore.storage.tables import patterns
from fpstore.storage.tables.spaces import Space, clear_tables
from fpstore.storage.tables.tidlists import EVERY_BASKET, TidLists

_SPLIT = CHANGE_CODES.index(("split", "data"))
# Smaller than an item's chunks, because a class's blob is rewritten at once.
_CLASS_CHUNK_BITS = 16


def _parts(length: int) -> list[slice]:
    return [slice(start, start + ROWS_AT_A_TIME) for start in range(0, length, ROWS_AT_A_TIME)]


def _numbers_within(owners: Array) -> list[int]:
    """0, 1, 2, ... along each run of equal owners."""
    places = np.arange(len(owners))
    return (places - np.maximum.accumulate(places * (np.diff(owners, prepend=-1) != 0))).tolist()


class PatternWriter:
    """`space` is at its new version, and its copy and journal are written."""

    def __init__(self, session: Session, space: Space, live: LiveSpace, item_ids: ItemIds) -> None:
        self.session, self.space, self.live, self.item_ids = session, space, live, item_ids
        self.engine, self.catalog = live.engine, live.engine.classes

    def _class_ids(self, records: Array) -> list[int]:
        return (self.live.classes.cells[records] + self.space.first_id).tolist()

    def classes(self, difference: Difference, pages: Array) -> None:
        session, catalog = self.session, self.catalog
        if len(catalog.removed):
            _, old, new, codes = difference.removed
            removed = self._class_ids(catalog.removed)
            rows = list(zip(removed, codes.tolist(), old.tolist(), new.tolist(), strict=True))
            patterns.retire_classes(session, self.space, rows)
        outdated = self._class_ids(np.concatenate([catalog.removed, catalog.reshaped]))
        patterns.delete_by_class(session, "generators", outdated)
        for part in _parts(len(catalog.added)):
            itemsets, old, new, codes = difference.added
            closed = itemsets.taken(part)
            session.insert(
                "fpstore_classes",
                class_id=self._class_ids(catalog.added[part]),
                space_id=self.space.space_id,
                items=self.item_ids.literals(session, closed),
                size=closed.sizes.tolist(),
                born=self.space.version,
                born_as=codes[part].tolist(),
                born_old_support=old[part].tolist(),
                born_new_support=new[part].tolist(),
            )
        described = np.concatenate([catalog.added, catalog.reshaped])
        for part in _parts(len(described)):
            self._generators(described[part])
        patterns.write_counts(session, self.space, "class_counts", pages, self.live.classes.counts)

    def _generators(self, records: Array) -> None:
        owners = np.repeat(records, self.engine.generator_counts(records))
        generators = self.engine.spell(self.engine.generator_nodes(records))
        smaller = generators.sizes < self.catalog.registry.patterns["size"][owners]
        if smaller.any():
            owners, generators = owners[smaller], generators.taken(smaller)
            self.session.insert(
                "fpstore_generators",
                class_id=self._class_ids(owners),
                number=_numbers_within(owners),
                items=self.item_ids.literals(self.session, generators),
                size=generators.sizes.tolist(),
            )

    def border(self, removed_cells: Array, pages: Array) -> None:
        session, row_ids, first_id = self.session, self.live.border, self.space.first_id
        patterns.delete_border(session, (removed_cells + first_id).tolist())
        for part in _parts(len(row_ids.catalog.added)):
            records = row_ids.catalog.added[part]
            itemsets = row_ids.catalog.itemsets(records)
            session.insert(
                "fpstore_border",
                border_id=(row_ids.cells[records] + first_id).tolist(),
                space_id=self.space.space_id,
                items=self.item_ids.literals(session, itemsets),
                size=itemsets.sizes.tolist(),
            )
        patterns.write_counts(session, self.space, "border_counts", pages, row_ids.counts)

    def rules(self, difference: Difference, before: Settings) -> None:
        session, catalog = self.session, self.catalog
        if self.space.settings.min_confidence is None:
            if before.min_confidence is not None:
                clear_tables(session, self.space, "rules", "item_counts")
                self.live.item_counts = None
            return
        if before.min_confidence is None or len(catalog.added) == len(catalog):
            clear_tables(session, self.space, "rules")
            records = catalog.listed()
        else:
            splits = catalog.added[difference.added.codes == _SPLIT] if len(catalog.added) else catalog.added
            records = classes_with_new_rules(self.engine, splits)
            kept = np.setdiff1d(records, catalog.added, assume_unique=True)
            patterns.delete_by_class(
                session, "rules", self._class_ids(np.concatenate([catalog.removed, kept]))
            )
        for part in _parts(len(records)):
            rules = rules_of(self.engine, records[part])
            session.insert(
                "fpstore_rules",
                class_id=self._class_ids(rules.classes),
                number=_numbers_within(rules.classes),
                antecedent_class_id=self._class_ids(rules.antecedent_classes),
                antecedent=self.item_ids.literals(session, rules.antecedents),
                item_id=rules.consequents.tolist(),
            )
        self._item_counts()

    def _item_counts(self) -> None:
        """Only frequent items are consequents."""
        counts = self.engine.item_counts()[self.engine.order.codes]
        counts = resized(counts * (counts >= self.space.min_count), (len(counts) // PAGE + 1) * PAGE)
        written, self.live.item_counts = self.live.item_counts, counts
        if written is None or len(written) != len(counts):
            written = np.zeros_like(counts)
        pages = np.flatnonzero((counts != written).reshape(-1, PAGE).any(axis=1))
        patterns.write_counts(self.session, self.space, "item_counts", pages, counts)

    def class_tidlists(self, batch: Batch, before: Settings) -> None:
        session, catalog = self.session, self.catalog
        if not self.space.settings.class_tidlists:
            if before.class_tidlists:
                clear_tables(session, self.space, "class_tidlists")
            return
        patterns.delete_by_class(session, "class_tidlists", self._class_ids(catalog.removed))
        tidlists = TidLists(session, self.space)
        new = catalog.added if before.class_tidlists else catalog.listed()
        recounted = distinct(catalog.recounted[catalog.supports[catalog.recounted] > 0])
        touched = set(distinct(batch.slots >> _CLASS_CHUNK_BITS).tolist()) if before.class_tidlists else set()
        item_slots: dict[int, BitMap] = {}
        for chunk in range((self.live.slots.count >> _CLASS_CHUNK_BITS) + 1):
            records = np.concatenate([new, recounted]) if chunk in touched else new
            span = BitMap(range(chunk << _CLASS_CHUNK_BITS, chunk + 1 << _CLASS_CHUNK_BITS))
            for part in _parts(len(records)):
                firsts = offsets_of(self.engine.generator_counts(records[part]))[:-1]
                generators = self.engine.spell(self.engine.generator_nodes(records[part])[firsts]).tolist()
                for item in {EVERY_BASKET}.union(*generators) - item_slots.keys():
                    item_slots[item] = tidlists.of_item(item)
                slots = (
                    span.intersection(*(item_slots[i] for i in items or [EVERY_BASKET]))
                    for items in generators
                )
                patterns.put_class_chunks(
                    session, chunk, dict(zip(self._class_ids(records[part]), slots, strict=True))
                )
