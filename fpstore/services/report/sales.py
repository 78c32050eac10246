"""A space's baskets in memory, counted by the items' names."""

from collections.abc import Sequence

import numpy as np

from fpstore.engine.kernels.layout import Array
from fpstore.engine.sums import TidSums, as_itemsets
from fpstore.reports.report_data import Names
from fpstore.services.findings.counted import counted_baskets
from fpstore.storage.session import Session
from fpstore.storage.tables import items
from fpstore.storage.tables.groups import read_groups
from fpstore.storage.tables.spaces import Space


class Sales:
    def __init__(self, session: Session, space: Space) -> None:
        counted = counted_baskets(session, space)
        self.baskets, self.stored = counted.itemsets, counted.to_stored()
        self._sums = TidSums(self.baskets)
        self.supports: list[int] = self._sums.supports.tolist()
        self.names = items.names_of(session, np.flatnonzero(self._sums.supports).tolist())
        # Commonest first.
        self.ids = {
            self.names[item]: item
            for item in sorted(self.names, key=lambda item: (-self.supports[item], self.names[item]))
        }
        self.groups_of = read_groups(session, space)
        self.groups: set[str] = set().union(*self.groups_of.values())

    def count(self, itemsets: Sequence[Names], parts: Array | None = None, part_count: int = 1) -> Array:
        """[itemset, part]: how many baskets hold it. `parts` says which part each basket is in."""
        wanted = as_itemsets([[self.ids[item] for item in names] for names in itemsets])
        return self._sums.by_group(wanted, parts, part_count).astype(np.int64)
