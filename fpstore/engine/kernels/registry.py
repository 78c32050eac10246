"""Records of listed itemsets, for classes and for the border alike.

Invariants:
- A record is listed just if its support is not 0. One that an update removes stays readable until the next.
- An *epoch* is one update. `previous` is saved before a support first changes in it.
- The caller has checked `has_record_room` before it writes to the pool or adds a record.
"""

from typing import Any

from fpstore.engine.kernels.bits import U
from fpstore.engine.kernels.compiler import kernel, step
from fpstore.engine.kernels.layout import Keys, Registry, Tallies
from fpstore.engine.kernels.types import Bools, Int32s, Int64s, Record, Records, UInt32s


@step
def start_epoch(registry: Registry) -> None:
    """Forget the last update's events. Its removed records could be read until now."""
    state = registry.state[0]
    for position in range(state.removed):
        registry.free[state.free + position] = registry.removed[position]
    state.free += state.removed
    state.epoch += 1
    state.added = state.removed = state.recounted = state.reshaped = state.groups = state.described = 0


@step
def has_record_room(registry: Registry, size: int) -> bool:
    state = registry.state[0]
    state.pool_needed = size
    return state.pool + size <= len(registry.pool) and (
        state.free > 0 or state.records < len(registry.patterns)
    )


@step
def pool_items(registry: Registry, items: Keys, codes: UInt32s, size: int) -> tuple[Any, Any]:
    """Write these codes' ids at the end of the pool, and return the itemset's key."""
    low, high, out = U(0), U(0), U(registry.state[0].pool)
    for position in range(U(size)):
        item = items[codes[position]]
        registry.pool[out + position] = item.id
        low, high = low + item.low, high + item.high
    return low, high


@step
def add_record(registry: Registry, low: int, high: int, size: int, support: int) -> int:
    """List the `size` items that were written at the end of the pool."""
    state = registry.state[0]
    if state.free:
        state.free -= 1
        index = int(registry.free[state.free])
    else:
        index = state.records
        state.records += 1
    pattern, tally = registry.patterns[U(index)], registry.tallies[U(index)]
    pattern.low, pattern.high, pattern.start, pattern.size, pattern.generators = (
        low,
        high,
        state.pool,
        size,
        0,
    )
    tally.support, tally.previous, tally.epoch = support, 0, state.epoch
    registry.added[state.added] = index
    state.pool += size
    state.added += 1
    state.listed += 1
    return index


@step
def first_visit(tally: Record, epoch: int) -> bool:
    if tally.epoch == epoch:
        return False
    tally.previous, tally.epoch = tally.support, epoch
    return True


@step
def note_recount(registry: Registry, index: int) -> None:
    registry.recounted[U(registry.state[0].recounted)] = index
    registry.state[0].recounted += 1


@step
def withdraw(registry: Registry, index: int) -> None:
    """Unlist a record. A class is listed again if its closed pattern turns up in the same update."""
    state, tally = registry.state[0], registry.tallies[U(index)]
    first_visit(tally, state.epoch)
    tally.support = 0
    registry.removed[state.removed] = index
    state.removed += 1
    state.listed -= 1
    state.generators -= registry.patterns[U(index)].generators


@step
def find_bin(bins: Int32s, mask: int, keys: Records, low: int, high: int) -> int:
    """The bin of an open hash table that holds this key's index plus one, or is empty."""
    probe = U(low) & U(mask)
    while bins[probe] and (keys[bins[probe] - 1].low != low or keys[bins[probe] - 1].high != high):
        probe = (probe + U(1)) & U(mask)
    return int(probe)


@kernel
def match_keys(known: Keys, sought: Keys, bins: Int32s, found: Int32s) -> None:
    """For each sought key, the last index at which it is known, or -1. `bins` is zeroed room."""
    mask = len(bins) - 1
    for index in range(len(known)):
        bins[find_bin(bins, mask, known, known[index].low, known[index].high)] = index + 1
    for index in range(len(sought)):
        found[index] = bins[find_bin(bins, mask, known, sought[index].low, sought[index].high)] - 1


@kernel
def copy_supports(
    tallies: Tallies, records: Int32s, cells: Int64s, counts: Int32s, changed: Bools, page_bits: int
) -> None:
    """Write listed records' supports to their cells, marking the pages that change."""
    for position in range(len(records)):
        support, cell = tallies[U(records[position])].support, U(cells[U(records[position])])
        if support and counts[cell] != support:
            counts[cell] = support
            changed[cell >> U(page_bits)] = True
