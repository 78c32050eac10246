"""Many itemsets to and from array literals, without a Python object for each item."""

import secrets
from collections.abc import Callable
from typing import Any

import numpy as np
import orjson

from fpstore.engine.arrays import Itemsets, offsets_of, power_of_two
from fpstore.engine.kernels.itemsets import write_itemsets
from fpstore.engine.kernels.numbering import number_values

HASH_SEED = secrets.randbits(62)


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


def numbered_values(arrays: bytes, count: int) -> tuple[Itemsets, list[Any]] | None:
    """Flat JSON arrays between NULs, as places in a list of their values. None if one is anything else."""
    joined = arrays + b"\0"
    most = joined.count(b",") + count
    bins, starts = np.zeros(power_of_two(most + most // 8), np.int32), np.empty(most + 1, np.int64)
    items, offsets = np.empty(most, np.int32), np.empty(count + 1, np.int64)
    text, spelled = np.frombuffer(joined, np.uint8), np.empty(len(joined), np.uint8)
    distinct = number_values(text, HASH_SEED, bins, spelled, starts, items, offsets)
    if distinct < 0:
        return None
    try:
        values = orjson.loads(b"[%b]" % spelled[: max(0, starts[distinct] - 1)].tobytes())
    except orjson.JSONDecodeError:
        return None
    return (Itemsets(items[: offsets[-1]], offsets), values) if len(values) == distinct else None
