"""What the source says about stored baskets, as arrays beside them: customers, segments and money."""

from collections import defaultdict
from collections.abc import Iterable, Mapping
from functools import cached_property
from itertools import repeat
from operator import itemgetter

import numpy as np

from fpstore.analysis.chance import Floats, Integers
from fpstore.model.source import Key
from fpstore.services.findings.sample import Sample
from fpstore.services.state.keyed_baskets import Baskets
from fpstore.storage.session import Session
from fpstore.storage.source.facts import facts_of
from fpstore.storage.tables.spaces import Space


class StoredFacts:
    """The source is read as it is now. A basket that has left it since the last sync has no facts."""

    def __init__(self, session: Session, space: Space, stored: Baskets) -> None:
        self._source, self._stored = facts_of(session, space), stored
        self.has_values = self._source.has_values

    @cached_property
    def _place_of(self) -> dict[Key, int]:
        return {key: place for place, key in enumerate(self._stored.keys.tolist())}

    def _places(self, keys: Iterable[Key]) -> Integers:
        """-1 for a basket that is not among the stored ones."""
        return np.fromiter(map(self._place_of.get, keys, repeat(-1)), np.int64)

    def sample(self) -> Sample:
        if not self._source.has_customers:
            return Sample(self._stored.itemsets)
        rows, numbers = self._source.customers(), dict[str, int]()
        customers = np.full(len(self._stored.keys) + 1, -1, np.int32)
        customers[self._places(key for key, _ in rows)] = [
            numbers.setdefault(name, len(numbers)) for _, name in rows
        ]
        return Sample(self._stored.itemsets, customers[:-1])

    def segments(self, column: str) -> dict[str, list[int]]:
        """The places of the baskets that have each value. One whose lines disagree has several values."""
        places = defaultdict(list)
        for key, value in self._source.column_values(column):
            if key in self._place_of:
                places[value].append(self._place_of[key])
        return dict(places)

    def line_values(self, ids: Mapping[str, int]) -> Floats:
        """Beside the stored items; 0 for all but these."""
        rows, stored = self._source.item_values(ids), self._stored.itemsets
        keys, names, amounts = (map(itemgetter(column), rows) for column in range(3))
        lines = np.repeat(np.arange(len(stored.sizes)) << 32, stored.sizes) | stored.items
        wanted = self._places(keys) << 32 | np.fromiter(map(ids.__getitem__, names), np.int64)
        places = np.minimum(np.searchsorted(lines, wanted), len(lines) - 1)
        found, values = lines[places] == wanted, np.zeros(len(lines))
        values[places[found]] = np.fromiter(amounts, np.float64)[found]
        return np.nan_to_num(values, copy=False, posinf=np.inf, neginf=-np.inf)
