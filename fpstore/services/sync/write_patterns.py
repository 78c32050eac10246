"""Writing one update's difference to the pattern tables, and nothing else."""

import numpy as np
from pyroaring import BitMap

from fpstore.engine.arrays import Batch, distinct, offsets_of
from fpstore.engine.difference import Difference
from fpstore.engine.kernels.layout import Array
from fpstore.model.settings import Settings
from fpstore.services.state.item_ids import ItemIds
from fpstore.services.sync.psm import Update
from fpstore.storage.session import ROWS_AT_A_TIME, Session
from fpstore.storage.tables import patterns
from fpstore.storage.tables.spaces import clear_tables
from fpstore.storage.tables.tidlists import EVERY_BASKET
from fpstore.storage.writes import Writer

# Smaller than an item's chunks, because a class's blob is rewritten at once.
_CLASS_CHUNK_BITS = 16


def parts_of(length: int) -> list[slice]:
    return [slice(start, start + ROWS_AT_A_TIME) for start in range(0, length, ROWS_AT_A_TIME)]


def numbers_within(owners: Array) -> list[int]:
    """0, 1, 2, ... along each run of equal owners."""
    places = np.arange(len(owners))
    return (places - np.maximum.accumulate(places * (np.diff(owners, prepend=-1) != 0))).tolist()


class PatternWriter:
    def __init__(self, session: Session, writes: Writer, item_ids: ItemIds, update: Update) -> None:
        self.session, self.writes, self.item_ids, self.update = session, writes, item_ids, update
        self.space, self.live = update.space, update.live
        self.engine, self.classes = update.live.engine, update.live.engine.classes

    def write(self) -> None:
        self._classes(self.update.difference, self.update.class_rows.pages)
        self._border(*self.update.border_rows)
        self._class_tidlists(self.update.batch, self.update.old.settings)

    def _class_ids(self, records: Array) -> list[int]:
        return (self.live.classes.cells[records] + self.space.first_id).tolist()

    def _classes(self, difference: Difference, pages: Array) -> None:
        session, classes = self.session, self.classes
        if len(classes.removed):
            _, old, new, codes = difference.removed
            removed = self._class_ids(classes.removed)
            rows = list(zip(removed, codes.tolist(), old.tolist(), new.tolist(), strict=True))
            patterns.retire_classes(self.writes, self.space, rows)
        outdated = self._class_ids(np.concatenate([classes.removed, classes.reshaped]))
        patterns.delete_by_class(self.writes, "generators", outdated)
        for part in parts_of(len(classes.added)):
            itemsets, old, new, codes = difference.added
            closed = itemsets.taken(part)
            self.writes.insert(
                "fpstore_classes",
                class_id=self._class_ids(classes.added[part]),
                space_id=self.space.space_id,
                items=self.item_ids.literals(session, closed),
                size=closed.sizes.tolist(),
                born=self.space.version,
                born_as=codes[part].tolist(),
                born_old_support=old[part].tolist(),
                born_new_support=new[part].tolist(),
            )
        described = np.concatenate([classes.added, classes.reshaped])
        for part in parts_of(len(described)):
            self._generators(described[part])
        patterns.write_counts(
            self.writes, session.encoding, self.space, "class_counts", pages, self.live.classes.counts
        )

    def _generators(self, records: Array) -> None:
        owners = np.repeat(records, self.engine.generator_counts(records))
        generators = self.engine.spell(self.engine.generator_nodes(records))
        smaller = generators.sizes < self.classes.arrays.patterns["size"][owners]
        if smaller.any():
            owners, generators = owners[smaller], generators.taken(smaller)
            self.writes.insert(
                "fpstore_generators",
                class_id=self._class_ids(owners),
                number=numbers_within(owners),
                items=self.item_ids.literals(self.session, generators),
                size=generators.sizes.tolist(),
            )

    def _border(self, removed_cells: Array, pages: Array) -> None:
        session, row_ids, first_id = self.session, self.live.border, self.space.first_id
        patterns.delete_border(self.writes, (removed_cells + first_id).tolist())
        for part in parts_of(len(row_ids.registry.added)):
            records = row_ids.registry.added[part]
            itemsets = row_ids.registry.itemsets(records)
            self.writes.insert(
                "fpstore_border",
                border_id=(row_ids.cells[records] + first_id).tolist(),
                space_id=self.space.space_id,
                items=self.item_ids.literals(session, itemsets),
                size=itemsets.sizes.tolist(),
            )
        patterns.write_counts(
            self.writes, session.encoding, self.space, "border_counts", pages, row_ids.counts
        )

    def _class_tidlists(self, batch: Batch, before: Settings) -> None:
        classes = self.classes
        if not self.space.settings.class_tidlists:
            if before.class_tidlists:
                clear_tables(self.writes, self.space, "class_tidlists")
            return
        patterns.delete_by_class(self.writes, "class_tidlists", self._class_ids(classes.removed))
        tidlists = self.update.baskets.tidlists
        new = classes.added if before.class_tidlists else classes.listed()
        recounted = distinct(classes.recounted[classes.supports[classes.recounted] > 0])
        touched = set(distinct(batch.slots >> _CLASS_CHUNK_BITS).tolist()) if before.class_tidlists else set()
        item_slots: dict[int, BitMap] = {}
        for chunk in sorted({*range((self.update.baskets.slot_count >> _CLASS_CHUNK_BITS) + 1), *touched}):
            records = np.concatenate([new, recounted]) if chunk in touched else new
            span = BitMap(range(chunk << _CLASS_CHUNK_BITS, chunk + 1 << _CLASS_CHUNK_BITS))
            for part in parts_of(len(records)):
                firsts = offsets_of(self.engine.generator_counts(records[part]))[:-1]
                generators = self.engine.spell(self.engine.generator_nodes(records[part])[firsts]).tolist()
                for item in {EVERY_BASKET}.union(*generators) - item_slots.keys():
                    item_slots[item] = tidlists.of_item(item)
                slots = (
                    span.intersection(*(item_slots[i] for i in items or [EVERY_BASKET]))
                    for items in generators
                )
                patterns.put_class_chunks(
                    self.writes, chunk, dict(zip(self._class_ids(records[part]), slots, strict=True))
                )
