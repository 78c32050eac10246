"""Builds on a Dask cluster. Workers read ranges in the sync's transaction; this process alone writes."""

import logging
from collections.abc import Iterator
from contextlib import contextmanager, nullcontext
from dataclasses import dataclass, replace
from functools import cached_property, partial
from importlib.metadata import PackageNotFoundError, version
from itertools import accumulate
from typing import Any, NamedTuple

import numpy as np
from pyroaring import BitMap

from fpstore.engine.arrays import Batch, Itemsets
from fpstore.engine.build import Allowance, Grown, Levels
from fpstore.engine.cluster import grow_on_cluster
from fpstore.engine.compilation import ensure_compiled, is_compiled
from fpstore.engine.kernels.layout import Array
from fpstore.model.errors import FpstoreError, InputError
from fpstore.model.source import Key, Source
from fpstore.services.state.context import Context, NotCompiled, Progress
from fpstore.services.state.item_ids import ItemIds
from fpstore.services.state.keyed_baskets import Admission, Baskets
from fpstore.services.state.live_space import LiveSpace
from fpstore.services.state.stored_baskets import StoredBaskets, read_baskets
from fpstore.services.sync.basket_diff import Extent
from fpstore.services.sync.first_build import FirstBuild, counted, extent_of, joined_extent, window_end
from fpstore.services.sync.pending import Pending, Task
from fpstore.services.sync.read_source import admission_of
from fpstore.services.sync.write_tidlists import write_tidlists
from fpstore.storage.postgresql.ranges import SharedTransaction, key_ranges
from fpstore.storage.session import Session
from fpstore.storage.source.reader import Selection, reader_of
from fpstore.storage.tables import blocks, tidlists
from fpstore.storage.tables.block_format import SLOTS, encode
from fpstore.storage.tables.spaces import Space
from fpstore.storage.writes import Writes

_SLOTS_IN_A_RANGE = 1 << 18

log = logging.getLogger("fpstore")


class Cluster:
    """One sync's use of the cluster, which it reaches only if it has something to build."""

    def __init__(self, scheduler: Any, pending: Pending, transaction: SharedTransaction) -> None:
        self._scheduler, self._pending, self.transaction = scheduler, pending, transaction

    @cached_property
    def client(self) -> Any:
        _check_cluster(self._connection)
        if not all(self._connection.run(is_compiled).values()):
            raise NotCompiled(partial(_compile_on, self._scheduler))
        return self._connection

    @cached_property
    def _connection(self) -> Any:
        return _connect(self._scheduler)

    def submit(self, function: Any, *arguments: Any) -> Any:
        return self.client.submit(function, *arguments, pure=False)

    def read(self, task: Task, item_ids: ItemIds) -> "RemoteBuild":
        """A space's whole source, in parts on the workers."""
        source, session = self._pending.head.source, self._pending.reader.session
        read = partial(
            _read_source,
            self.transaction,
            source,
            Selection.of(task.settings),
            admission_of(self._pending, task),
        )
        conditions = key_ranges(session, source, 2 * sum(self.client.nthreads().values()))
        ranges = [self.submit(partial(read, condition)) for condition in conditions]
        end = window_end(task)
        outlines: list[_Outline] = self.client.gather([self.submit(_outline, part, end) for part in ranges])
        # Each part begins a block.
        first_slots = accumulate((-(-outline.size // SLOTS) * SLOTS for outline in outlines), initial=0)
        parts = [
            # A partial, or Dask would search these long lists for futures.
            self.submit(
                partial(_placed, names=o.names, ids=item_ids.ids_of(session, o.names), first_slot=first), part
            )
            for part, o, first in zip(ranges, outlines, first_slots, strict=False)
        ]
        extent = joined_extent(task, [outline.extent for outline in outlines])
        set_aside = {key: reason for outline in outlines for key, reason in outline.set_aside.items()}
        return RemoteBuild(task._replace(reads_everything=True), extent, set_aside, self, session, parts)

    def grow(
        self, baskets: StoredBaskets, item_count: int, seed: Array, levels: Levels, allowance: Allowance
    ) -> Grown:
        """Build from a space's copy, and never bring all its baskets into this process."""
        staying = baskets.slots - tidlists.bitmap_of(baskets.batch.arriving.slots)
        read = partial(_read_copy, self.transaction, baskets.space, item_count)
        parts = [
            self.submit(partial(read, staying[first : first + _SLOTS_IN_A_RANGE]))
            for first in range(0, len(staying), _SLOTS_IN_A_RANGE)
        ]
        parts.append(self.submit(partial(Batch, *baskets.batch.arriving)))
        return grow_on_cluster(self.client, parts, item_count, seed, levels, allowance)

    def close(self) -> None:
        if isinstance(self._scheduler, str) and "_connection" in vars(self):
            self._connection.close()


def _compile_on(scheduler: Any) -> None:
    log.warning("Compiling fpstore's engine on the cluster's workers.")
    with _connect(scheduler) if isinstance(scheduler, str) else nullcontext(scheduler) as client:
        client.run(ensure_compiled)


def _connect(scheduler: Any) -> Any:
    if not isinstance(scheduler, str):
        return scheduler
    try:
        from distributed import Client
    except ImportError as error:
        raise InputError("a scheduler needs Dask; install fpstore with its cluster extra") from error
    try:
        return Client(scheduler, set_as_default=False)
    except (OSError, ValueError) as error:
        raise FpstoreError(f"cannot reach the Dask scheduler: {error}") from error


def _check_cluster(client: Any) -> None:
    """Kernels check no bounds, so another release's arrays must not reach them."""
    # A standard function, which also runs where fpstore is missing.
    workers = client.run(version, "fpstore", on_error="return")
    try:
        scheduler = client.run_on_scheduler(version, "fpstore")
    except PackageNotFoundError as error:
        scheduler = error
    own = version("fpstore")
    for name, found in {"scheduler": scheduler, **{f"worker {at}": v for at, v in workers.items()}}.items():
        if isinstance(found, str | PackageNotFoundError) and found != own:
            has = f"fpstore {found}" if isinstance(found, str) else "no fpstore"
            raise FpstoreError(f"the Dask {name} has {has}; install fpstore {own} there")
    if not workers:
        log.warning("The Dask scheduler has no workers; waiting for one.")


@contextmanager
def cluster_for(context: Context, pending: Pending) -> Iterator[Cluster | None]:
    """None if the transaction changed the source, since workers cannot see that."""
    transaction = SharedTransaction.of(context.database, pending.reader.session, pending.head.source)
    if transaction is None:
        yield None
        return
    cluster = Cluster(context.scheduler, pending, transaction)
    try:
        yield cluster
    except Exception as error:
        if type(error).__module__.startswith(("distributed", "concurrent")):
            raise FpstoreError(
                f"the cluster failed, so nothing was changed: {type(error).__name__}"
            ) from error
        raise
    finally:
        cluster.close()


class _Range(NamedTuple):
    """Baskets whose item ids are places in `names`."""

    baskets: Baskets
    names: list[str]
    set_aside: dict[Key, str]


def _read_source(
    transaction: SharedTransaction, source: Source, selection: Selection, admission: Admission, condition: str
) -> _Range:
    item_ids, set_aside = ItemIds(None), dict[Key, str]()
    with transaction.session() as session:
        encode_items, parts = (
            partial(item_ids.encode, session),
            reader_of(session, source).everything([selection], condition),
        )
        baskets = Baskets.joined([admission.parse(rows, encode_items, set_aside) for (rows,) in parts])
        names = item_ids.names_of(session, list(range(item_ids.size)))
    # In key order, so that a range read again after a fault gets the same slots.
    return _Range(baskets.taken(np.argsort(baskets.keys)), names, set_aside)


class _Outline(NamedTuple):
    size: int
    extent: Extent
    names: list[str]
    set_aside: dict[Key, str]


def _outline(part: _Range, end: int) -> _Outline:
    return _Outline(part.baskets.size, extent_of(part.baskets, end), part.names, part.set_aside)


def _placed(part: _Range, names: list[str], ids: list[int], first_slot: int) -> Baskets:
    id_of, baskets = dict(zip(names, ids, strict=True)), part.baskets
    items = np.array([id_of[name] for name in part.names], np.int32)[baskets.itemsets.items]
    itemsets = Itemsets(items, baskets.itemsets.offsets.copy()).sorted()
    return baskets._replace(itemsets=itemsets, slots=np.arange(first_slot, first_slot + baskets.size))


@dataclass(frozen=True)
class RemoteBuild(FirstBuild):
    """`parts` are futures of the baskets."""

    cluster: Cluster
    session: Session
    parts: list[Any]

    def build(self, session: Session, live: LiveSpace, item_count: int) -> StoredBaskets:
        batches = [self.cluster.submit(counted, part, window_end(self.task)) for part in self.parts]
        grow = partial(grow_on_cluster, self.cluster.client, batches, item_count, live.engine.seed)
        live.engine.build_with(grow, self.extent.transactions, item_count, self.task.settings)
        written = replace(self.task.space, transactions=self.extent.transactions)
        return live.stored_baskets(session, written, grow=self.cluster.grow)

    def write_baskets(self, writes: Writes, progress: Progress) -> None:
        """At once and part by part, so that this process never holds them all."""
        session, space, end, waiting = self.session, self.task.space, window_end(self.task), BitMap()
        for number, part in enumerate(self.parts):
            progress("Writing baskets", number, len(self.parts))
            baskets = part.result()
            blocks.save(session, space, *encode(baskets.to_stored()))
            blocks.add_to_index(session, blocks.index_rows(space, baskets.slots, baskets.keys))
            write_tidlists(session, session, space, counted(baskets, end))
            waiting |= tidlists.bitmap_of(baskets.slots[baskets.times > end])
        blocks.save_waiting_slots(writes, space, waiting)


def _read_copy(transaction: SharedTransaction, space: Space, item_count: int, slots: BitMap) -> Batch:
    with transaction.session() as session:
        return read_baskets(session, space, slots, item_count).batch
