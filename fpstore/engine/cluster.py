"""Growing a tree on a Dask cluster, from baskets that lie in parts on its workers.

Each partition of first items receives only the baskets that hold one of them, cut down to the items
that its subtrees can use, and then grows exactly as a local thread's would.
"""

from collections.abc import Sequence
from functools import partial
from typing import Any

import numpy as np

from fpstore.engine.allowance import Allowance
from fpstore.engine.arrays import Batch, Itemsets, offsets_of
from fpstore.engine.build import Grown, LocalGrowth, Partition, census, grow_partition, partition_codes
from fpstore.engine.data import Resident
from fpstore.engine.kernels.layout import Array
from fpstore.engine.levels import Levels
from fpstore.engine.order import Order

_CELLS_IN_A_PARTITION = 10_000_000


def _project(part: Batch, code_of: Array, own_codes: Array) -> Batch:
    """The baskets that hold one of these codes, as codes, up to the highest such."""
    part = part.taken(part.baskets.sizes > 0)
    codes, starts = code_of[part.baskets.items].astype(np.int32), part.baskets.offsets[:-1]
    if not len(starts):
        return part
    highest = np.maximum.reduceat(np.where(np.isin(codes, own_codes, kind="table"), codes, -1), starts)
    kept = codes <= np.repeat(highest, part.baskets.sizes)
    sizes = np.add.reduceat(kept, starts, dtype=np.int64)
    return Batch(Itemsets(codes[kept], offsets_of(sizes[sizes > 0])), part.slots[sizes > 0])


def _grow(shards: list[Batch], codes: Array, seed: Array, levels: Levels, allowance: Allowance) -> Partition:
    code_count = int(codes.max()) + 1
    data = Resident(Batch.joined(shards), Order(np.arange(code_count), seed, code_count))
    return grow_partition(data, codes, levels, allowance)


def grow_on_cluster(
    client: Any, parts: Sequence[Any], item_count: int, seed: Array, levels: Levels, allowance: Allowance
) -> Grown:
    """`parts` are futures of batches. Dask computes again whatever a lost worker held."""
    if levels.lean:
        # It is kept up from the baskets themselves, so this process needs them all anyway.
        return LocalGrowth(Batch.joined(client.gather(list(parts))), item_count, seed)(levels, allowance)
    submit = partial(client.submit, pure=False)
    counts, low, high = np.zeros(item_count, np.int64), 0, 0
    for counting in [submit(partial(census, item_count=item_count, seed=seed), part) for part in parts]:
        part_counts, signature = counting.result()
        counts += part_counts
        low, high = (low + signature[0]) % 2**64, (high + signature[1]) % 2**64
    order = Order.commonest_first(counts, seed)
    frequent = counts[counts >= levels.min_count]

    # A basket is sent once for each partition that it meets, and then about half of it.
    wanted = max(4 * sum(client.nthreads().values()), 4 * int(frequent.sum()) // _CELLS_IN_A_PARTITION, 4)
    code_of = submit(np.array, order.codes)
    growing = []
    for codes in partition_codes(len(frequent), wanted):
        shards = [submit(_project, part, code_of, codes) for part in parts]
        growing.append(
            submit(partial(_grow, codes=codes, seed=seed, levels=levels, allowance=allowance), shards)
        )
        del shards
    partitions = []
    try:
        for number, future in enumerate(growing):
            partitions.append(future.result())
            allowance.check(number, partitions[-1].nodes, len(partitions[-1].entries))
    finally:
        client.cancel(growing)
    by_code = np.zeros(order.room, np.int32)
    by_code[order.codes[:item_count]] = counts
    return Grown(order, by_code, partitions, (low, high), None)
