"""Which row of a pattern table holds which of the engine's records."""

import numpy as np

from fpstore.engine.arrays import positions_of, resized
from fpstore.engine.catalog import Catalog
from fpstore.engine.kernels.layout import Array
from fpstore.engine.kernels.registry import copy_supports
from fpstore.storage.session import PAGE


class RowIds:
    """A row's *cell* is its id within its space, and its place in the pages of supports.

    Cells are reused, so that the pages stay full.
    """

    def __init__(self, catalog: Catalog) -> None:
        self.catalog = catalog
        self.cells = np.zeros(0, np.int64)  # by record
        self.counts = np.zeros(0, np.int32)  # by cell
        self._free = np.zeros(0, np.int64)

    def labels(self, records: Array) -> Array:
        """These records' keys, each with its cell."""
        labels = self.catalog.keys(records)
        labels["id"] = self.cells[records]
        return labels

    def relabel(self, records: Array, labels: Array) -> Array:
        """Give records the cells that the labels name. Returns the records that have no label."""
        self._fit_records()
        found = positions_of(self.catalog.keys(records), labels)
        self.cells[records[found >= 0]] = labels["id"][found[found >= 0]]
        return records[found < 0]

    def adopt(self, labels: Array) -> Array:
        """Start from rows that exist. Returns the listed records that have none, which get new cells."""
        listed = self.catalog.listed()
        unlabelled = self.relabel(listed, labels)
        labelled = np.setdiff1d(listed, unlabelled, assume_unique=True) if len(unlabelled) else listed
        self.counts = np.zeros((int(self.cells[labelled].max(initial=-1)) // PAGE + 1) * PAGE, np.int32)
        self.counts[self.cells[labelled]] = self.catalog.supports[labelled]
        self._free = np.flatnonzero(self.counts == 0)
        self._assign(unlabelled)
        return unlabelled

    def follow(self, labels: Array | None = None) -> tuple[Array, Array]:
        """Take in the engine's last update. Returns the removed records' cells, and the pages to write.

        After a first build, `labels` lets classes have the cells that they had before a repair.
        """
        catalog = self.catalog
        if labels is not None:
            self.adopt(labels)
            return self.cells[:0], np.arange(len(self.counts) // PAGE)
        self._fit_records()
        removed, recounted = self.cells[catalog.removed], catalog.recounted
        self._assign(catalog.added)
        changed = np.zeros(len(self.counts) // PAGE, np.bool_)
        changed[self.cells[catalog.added] // PAGE] = True
        copy_supports(
            catalog.registry.tallies, recounted, self.cells, self.counts, changed, PAGE.bit_length() - 1
        )
        if len(removed):
            self.counts[removed] = 0
            self._free = np.concatenate([np.sort(removed), self._free])
        return removed, np.flatnonzero(changed)

    def _fit_records(self) -> None:
        if len(self.cells) < len(self.catalog.supports):
            self.cells = resized(self.cells, len(self.catalog.supports))

    def _assign(self, records: Array) -> None:
        if not len(records):
            return
        if (short := len(records) - len(self._free)) > 0:
            old_size = len(self.counts)
            self.counts = resized(self.counts, old_size + (short // PAGE + 1) * PAGE)
            self._free = np.concatenate([self._free, np.arange(old_size, len(self.counts))])
        cells, self._free = self._free[: len(records)], self._free[len(records) :]
        self.cells[records], self.counts[cells] = cells, self.catalog.supports[records]
