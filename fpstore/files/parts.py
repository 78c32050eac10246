"""Parts of baskets, as arrays. Parts with one key, from any rows of any sources, make one basket."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace

import numpy as np

from fpstore.files.cells import Column
from fpstore.files.dating import NO_TIME

# Follows a group or attribute, before the items of its line: each is netted with those, not on its own.
OWNER_MARK = "\0"


class Vocabulary(dict[str, int]):
    """Gives each item the next id when it is first met."""

    def __missing__(self, item: str) -> int:
        return self.setdefault(item, len(self))

    def ids(self, items: Column) -> np.ndarray:
        return np.fromiter(map(self.__getitem__, items.values), np.int32)[items.codes]


@dataclass(frozen=True, slots=True)
class Parts:
    """An entry is one item of one part. Numbers and times have a row for each way to read them."""

    count: int
    owners: np.ndarray  # each entry's part
    items: np.ndarray  # each entry's id in the vocabulary
    amounts: dict[str, np.ndarray] = field(default_factory=dict)  # by entry; they add up
    keys: list[str] | None = None
    times: np.ndarray | None = None  # by part, as `Dating.read` gives them; the least holds
    details: dict[str, np.ndarray] = field(default_factory=dict)  # texts by part; the first holds
    mixed: frozenset[str] = frozenset()  # the details in which parts of one basket differed

    def split(self, groups: np.ndarray) -> dict[int, "Parts"]:
        """The parts of each group, given each part's."""
        numbers, sizes = np.unique(groups, return_counts=True)
        if len(numbers) == 1:
            return {int(numbers[0]): self}
        places, entry_groups = np.empty(self.count, np.int32), groups[self.owners]
        entry_order = np.argsort(entry_groups, kind="stable")
        pieces = {}
        for number, parts, entries in zip(
            numbers.tolist(),
            np.split(np.argsort(groups, kind="stable"), np.cumsum(sizes)),
            np.split(entry_order, np.searchsorted(entry_groups[entry_order], numbers, "right")),
            strict=False,
        ):
            places[parts] = np.arange(len(parts))
            pieces[number] = Parts(
                len(parts),
                places[self.owners[entries]],
                self.items[entries],
                {name: amounts[:, entries] for name, amounts in self.amounts.items()},
                self.keys and list(map(self.keys.__getitem__, parts.tolist())),
                None if self.times is None else self.times[:, parts],
                {name: texts[parts] for name, texts in self.details.items()},
                self.mixed,
            )
        return pieces

    def by_key(self, keys: Column) -> "Parts":
        """One part for each key, given each part's."""
        count, times, mixed = len(keys.values), None, set(self.mixed)
        if self.times is not None:
            times = np.full((len(self.times), count), NO_TIME)
            for earliest, own in zip(times, self.times, strict=True):
                np.minimum.at(earliest, keys.codes, own)
        details = {}
        for name, texts in self.details.items():
            filled = np.flatnonzero(texts != "")
            baskets, firsts = np.unique(keys.codes[filled], return_index=True)
            details[name] = np.full(count, "", object)
            details[name][baskets] = texts[filled[firsts]]
            if (details[name][keys.codes[filled]] != texts[filled]).any():
                mixed.add(name)
        owners = keys.codes[self.owners].astype(np.int32)
        return Parts(count, owners, self.items, self.amounts, keys.values, times, details, frozenset(mixed))

    def summed(self) -> "Parts":
        """With each item once in a part, and entries in order of part, then of item."""
        pairs = self.owners.astype(np.int64) << 32 | self.items
        amounts = {}
        if self.amounts:
            pairs, places = np.unique(pairs, return_inverse=True)
            for name, rows in self.amounts.items():
                amounts[name] = np.array([np.bincount(places, row, len(pairs)) for row in rows])
        else:
            pairs.sort()
            pairs = np.delete(pairs, np.flatnonzero(pairs[1:] == pairs[:-1]))
        return replace(
            self, owners=(pairs >> 32).astype(np.int32), items=pairs.astype(np.int32), amounts=amounts
        )


def merged(pieces: Sequence[Parts]) -> Parts:
    """Keyed parts of one reading, with each key once."""
    first = pieces[0]
    starts = np.cumsum([0, *(piece.count for piece in pieces)])
    together = Parts(
        int(starts[-1]),
        np.concatenate([piece.owners + start for piece, start in zip(pieces, starts, strict=False)]),
        np.concatenate([piece.items for piece in pieces]),
        {name: np.hstack([piece.amounts[name] for piece in pieces]) for name in first.amounts},
        None,
        None if first.times is None else np.hstack([p.times for p in pieces if p.times is not None]),
        {name: np.concatenate([piece.details[name] for piece in pieces]) for name in first.details},
        frozenset().union(*(piece.mixed for piece in pieces)),
    )
    keys = Column.stacked([Column(np.arange(piece.count), piece.keys or []) for piece in pieces])
    return together.by_key(keys)
