"""Which row of a pattern table holds which of the engine's records."""

from typing import NamedTuple

import numpy as np

from fpstore.engine.arrays import positions_of, resized
from fpstore.engine.kernels.layout import Array
from fpstore.engine.kernels.registry import copy_supports
from fpstore.engine.live_registry import LiveRegistry
from fpstore.storage.session import PAGE


class RowChanges(NamedTuple):
    """The cells of the rows to remove, and the pages of supports to write."""

    removed: Array
    pages: Array


class RowIds:
    """A row's *cell* is its id within its space, and its place in the pages of supports.

    Cells are reused, so that the pages stay full.
    """

    def __init__(self, registry: LiveRegistry) -> None:
        self.registry = registry
        self.cells = np.zeros(0, np.int64)  # by record
        self.counts = np.zeros(0, np.int32)  # by cell
        self._free = np.zeros(0, np.int64)

    def row_keys(self, records: Array) -> Array:
        """A *row key* is the 128 bits that identify a record's items, with its cell."""
        row_keys = self.registry.keys(records)
        row_keys["id"] = self.cells[records]
        return row_keys

    def _take_cells(self, records: Array, row_keys: Array) -> Array:
        """Give records the cells that the row keys name. Returns the records that have none."""
        self._fit_records()
        found = positions_of(self.registry.keys(records), row_keys)
        self.cells[records[found >= 0]] = row_keys["id"][found[found >= 0]]
        return records[found < 0]

    def adopt(self, row_keys: Array) -> Array:
        """Start from rows that exist. Returns the listed records that have none, which get new cells."""
        listed = self.registry.listed()
        without_a_row = self._take_cells(listed, row_keys)
        with_a_row = np.setdiff1d(listed, without_a_row, assume_unique=True) if len(without_a_row) else listed
        self.counts = np.zeros((int(self.cells[with_a_row].max(initial=-1)) // PAGE + 1) * PAGE, np.int32)
        self.counts[self.cells[with_a_row]] = self.registry.supports[with_a_row]
        self._free = np.flatnonzero(self.counts == 0)
        self._assign(without_a_row)
        return without_a_row

    def follow(self, row_keys: Array | None = None) -> RowChanges:
        """Take in the engine's last update.

        After a first build, `row_keys` lets classes have the cells that they had before a repair.
        """
        registry = self.registry
        if row_keys is not None:
            self.adopt(row_keys)
            return RowChanges(self.cells[:0], np.arange(len(self.counts) // PAGE))
        self._fit_records()
        removed, recounted = self.cells[registry.removed], registry.recounted
        self._assign(registry.added)
        changed = np.zeros(len(self.counts) // PAGE, np.bool_)
        changed[self.cells[registry.added] // PAGE] = True
        copy_supports(
            registry.arrays.tallies, recounted, self.cells, self.counts, changed, PAGE.bit_length() - 1
        )
        if len(removed):
            self.counts[removed] = 0
            self._free = np.concatenate([np.sort(removed), self._free])
        return RowChanges(removed, changed.nonzero()[0])

    def _fit_records(self) -> None:
        if len(self.cells) < len(self.registry.supports):
            self.cells = resized(self.cells, len(self.registry.supports))

    def _assign(self, records: Array) -> None:
        if not len(records):
            return
        if (short := len(records) - len(self._free)) > 0:
            old_size = len(self.counts)
            self.counts = resized(self.counts, old_size + (short // PAGE + 1) * PAGE)
            self._free = np.concatenate([self._free, np.arange(old_size, len(self.counts))])
        cells, self._free = self._free[: len(records)], self._free[len(records) :]
        self.cells[records], self.counts[cells] = cells, self.registry.supports[records]
