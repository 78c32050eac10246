"""Growing a tree on a Dask cluster, from baskets that lie in parts on its workers.

Each partition of first items receives only the baskets that hold one of them, cut down to the items
that its subtrees can use, and then grows exactly as a local thread's would.
"""

from collections import deque
from collections.abc import Sequence
from functools import partial
from itertools import islice
from typing import Any

import numpy as np

from fpstore.engine.allowance import Allowance
from fpstore.engine.arrays import Batch, BatchBuilder, Itemsets
from fpstore.engine.build import Census, Grown, LocalGrowth, Partition, dealt, grow_partition, projected
from fpstore.engine.data import Indexed
from fpstore.engine.kernels.layout import Array
from fpstore.engine.levels import Levels

_CELLS_IN_A_PARTITION = 10_000_000


def _census(part: Batch, item_count: int, seed: Array) -> Census:
    return Census(item_count, np.array(seed)).add(_own(part))


def _own(part: Batch) -> Batch:
    """Arrays that came over the network may be read-only."""
    items, offsets, slots = (np.require(array, requirements="W") for array in part.arrays())
    return Batch(Itemsets(items, offsets), slots)


def _project(part: Batch, code_of: Array, codes: Array) -> Batch:
    return projected(_own(part), code_of, codes)


def _grow(shards: list[Batch], codes: Array, seed: Array, levels: Levels, allowance: Allowance) -> Partition:
    data = Indexed.of_codes(BatchBuilder.joining(shards), int(codes.max()) + 1, np.array(seed))
    return grow_partition(data, codes, levels, allowance)


def grow_on_cluster(
    client: Any, parts: Sequence[Any], item_count: int, seed: Array, levels: Levels, allowance: Allowance
) -> Grown:
    """`parts` are futures of batches. Dask computes again whatever a lost worker held."""
    if levels.lean:
        # It is kept up from the baskets themselves, so this process needs them all anyway.
        return LocalGrowth(BatchBuilder.joining(part.result() for part in parts), item_count, seed)(
            levels, allowance
        )
    submit = partial(client.submit, pure=False)
    census = Census(item_count, seed)
    for counting in [submit(partial(_census, item_count=item_count, seed=seed), part) for part in parts]:
        census.merge(counting.result())
    order, frequent = census.order(), census.counts[census.counts >= levels.min_count]

    # A basket is sent once for each partition that it meets, and then about half of it.
    threads = sum(client.nthreads().values())
    wanted = max(4 * threads, 4 * int(frequent.sum()) // _CELLS_IN_A_PARTITION, 4)
    code_of, holders = submit(np.array, order.codes), client.who_has(parts)

    def beside(part: Any) -> dict[str, Any]:
        """Left to itself, Dask would in time copy every part to every worker."""
        return {"workers": holders[part.key], "allow_other_workers": True} if holders.get(part.key) else {}

    def start(codes: Array) -> Any:
        shards = [submit(_project, part, code_of, codes, **beside(part)) for part in parts]
        return submit(partial(_grow, codes=codes, seed=seed, levels=levels, allowance=allowance), shards)

    # Few at a time, or the workers would make every partition's shards first: several times all the baskets.
    waiting = map(start, dealt(np.arange(len(frequent)), wanted))
    growing, partitions = deque(islice(waiting, threads + 1)), list[Partition]()
    try:
        while growing:
            grown = Partition(*(np.require(array, requirements="W") for array in growing[0].result()))
            allowance.check(len(partitions), grown.nodes, len(grown.entries))
            partitions.append(grown)
            growing.popleft()
            growing += islice(waiting, 1)
    finally:
        client.cancel(list(growing))
    return census.grown(order, partitions)
