"""Equivalence classes as TRUM holds them, and their first discovery, which the thesis takes as given."""

from collections import defaultdict
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from itertools import combinations

from fpstore.model.patterns import Item, Items

Pattern = frozenset[Item]
TidList = frozenset[int]


@dataclass(frozen=True, slots=True)
class Borders:
    """The two borders of a class: its closed pattern above and its keys (generators) below."""

    closed: Pattern
    keys: frozenset[Pattern]

    def merged(self, other: "Borders") -> "Borders":
        """Algorithm 1, lines 11 to 20. One closed pattern contains the other, so both cases are a union."""
        keys = self.keys | other.keys
        minimal = frozenset(key for key in keys if not any(smaller < key for smaller in keys))
        return Borders(self.closed | other.closed, minimal)


def discover(transactions: Mapping[int, Items], min_count: int) -> dict[TidList, Borders]:
    """The frequent classes by TID-list.

    The empty set's class is always among them: deletions can merge other classes into it.
    """
    tids_of: defaultdict[Item, set[int]] = defaultdict(set)
    for tid, transaction in transactions.items():
        for item in transaction:
            tids_of[item].add(tid)

    keys_of: defaultdict[TidList, list[Pattern]] = defaultdict(list)
    for key, tids in _frequent_keys(frozenset(transactions), tids_of, min_count):
        keys_of[tids].append(key)

    def closure(tids: TidList) -> Pattern:
        return frozenset(item for item in transactions[min(tids)] if tids <= tids_of[item])

    return {tids: Borders(closure(tids), frozenset(keys)) for tids, keys in keys_of.items()}


def _frequent_keys(
    all_tids: TidList, tids_of: Mapping[Item, set[int]], min_count: int
) -> Iterator[tuple[Pattern, TidList]]:
    """Level by level: a key is rarer than each of its subsets, which are all keys."""
    if len(all_tids) < min_count:
        return
    yield frozenset(), all_tids

    items = [item for item, tids in tids_of.items() if min_count <= len(tids) < len(all_tids)]
    # Keys are sorted tuples of positions in `items`, as items themselves need not be comparable.
    level: dict[tuple[int, ...], TidList] = {(at,): frozenset(tids_of[item]) for at, item in enumerate(items)}
    while level:
        endings: defaultdict[tuple[int, ...], list[int]] = defaultdict(list)
        for key, tids in level.items():
            yield frozenset(items[at] for at in key), tids
            endings[key[:-1]].append(key[-1])

        longer = {}
        for prefix, lasts in endings.items():
            for first, second in combinations(lasts, 2):
                candidate = (*prefix, first, second)
                tids = level[*prefix, first] & level[*prefix, second]
                subsets = combinations(candidate, len(candidate) - 1)
                if len(tids) >= min_count and all(len(level.get(s, ())) > len(tids) for s in subsets):
                    longer[candidate] = tids
        level = longer
