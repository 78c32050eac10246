"""Many itemsets as array literals, without a Python object for each item."""

from collections.abc import Callable

import numpy as np

from fpstore.engine.arrays import Itemsets, offsets_of
from fpstore.engine.kernels.itemsets import write_itemsets


def literals(
    itemsets: Itemsets,
    names_of: Callable[[list[int]], list[str]],
    quote: Callable[[str], bytes],
    brackets: str,
) -> list[str]:
    """Each itemset's quoted names, sorted by code point, between two brackets."""
    uses = np.bincount(itemsets.items)
    ids = np.flatnonzero(uses)
    names = names_of(ids.tolist())
    by_name = sorted(range(len(names)), key=names.__getitem__)
    quoted = [quote(names[position]) for position in by_name]
    sizes = np.fromiter(map(len, quoted), np.int64, len(quoted)) + 1
    ids, ranks = ids[by_name], np.zeros(len(uses), np.int32)
    ranks[ids] = np.arange(len(ids))
    out = np.empty(int(uses[ids] @ sizes) + 3 * len(itemsets.offsets), np.uint8)
    text, marks = (
        np.frombuffer(part, np.uint8) for part in (b",".join(quoted) + b",", f"{brackets}\0".encode())
    )
    end = write_itemsets(
        Itemsets(ranks[itemsets.items], itemsets.offsets.copy()).sorted(), text, offsets_of(sizes), marks, out
    )
    return str(out.data[:end], "utf-8").split("\0")[:-1]
