"""Turning baskets into each item's list of slots.

Invariants: every item id is below len(starts) - 2, and `out` has room for all the items.
"""

from fpstore.engine.kernels.bits import U
from fpstore.engine.kernels.compiler import kernel
from fpstore.engine.kernels.layout import Ragged
from fpstore.engine.kernels.types import Int64s, UInt32s


@kernel
def list_slots(baskets: Ragged, slots: Int64s, starts: Int64s, out: UInt32s) -> None:
    """Item n's slots become out[starts[n]:starts[n + 1]], in the baskets' order. `starts` is zeroed room."""
    items = baskets.items
    for cell in range(len(items)):
        starts[U(items[cell] + 2)] += 1
    for item in range(2, len(starts)):
        starts[item] += starts[item - 1]
    # Until the slots are placed, starts[n + 1] is where item n's next one goes.
    for row in range(len(slots)):
        for cell in range(U(baskets.offsets[row]), U(baskets.offsets[row + 1])):
            cursor = U(items[cell] + 1)
            out[U(starts[cursor])] = slots[row]
            starts[cursor] += 1
