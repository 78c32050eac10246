"""Builds on a Dask cluster. Workers read ranges of the sync's snapshot; this process alone writes."""

import logging
from collections.abc import Iterator
from contextlib import contextmanager
from functools import cached_property, partial
from importlib.metadata import PackageNotFoundError, version
from itertools import accumulate
from typing import Any, NamedTuple

import numpy as np

from fpstore.engine.arrays import Batch, Itemsets
from fpstore.engine.build import Allowance, Grown, Levels
from fpstore.engine.cluster import grow_on_cluster
from fpstore.engine.kernels.layout import Array
from fpstore.model.errors import FpstoreError, InputError
from fpstore.model.settings import Settings
from fpstore.model.source import Key, Source
from fpstore.services.state.context import Context, Progress
from fpstore.services.state.item_ids import ItemIds
from fpstore.services.state.keyed_baskets import Admission, Baskets
from fpstore.services.state.live_space import LiveSpace
from fpstore.services.state.stored_baskets import StoredBaskets, events_of, staying
from fpstore.services.sync.basket_diff import write_baskets
from fpstore.storage.postgresql.ranges import SharedSnapshot, key_ranges
from fpstore.storage.session import Session
from fpstore.storage.tables import baskets as copy
from fpstore.storage.tables import tidlists
from fpstore.storage.tables.spaces import Space, clear_tables

_SLOTS_IN_A_RANGE = 1 << 18

log = logging.getLogger("fpstore")


class Cluster:
    """One sync's use of the cluster, which it reaches only if it has something to build."""

    def __init__(self, scheduler: Any, snapshot: SharedSnapshot) -> None:
        self._scheduler, self.snapshot = scheduler, snapshot

    @cached_property
    def client(self) -> Any:
        _check_cluster(self._connection)
        return self._connection

    @cached_property
    def _connection(self) -> Any:
        if not isinstance(self._scheduler, str):
            return self._scheduler
        try:
            from distributed import Client
        except ImportError:
            raise InputError("a scheduler needs Dask; install fpstore with its cluster extra") from None
        try:
            return Client(self._scheduler, set_as_default=False)
        except (OSError, ValueError) as error:
            raise FpstoreError(f"cannot reach the Dask scheduler: {error}") from None

    def submit(self, function: Any, *arguments: Any) -> Any:
        return self.client.submit(function, *arguments, pure=False)

    def first_build(
        self, session: Session, item_ids: ItemIds, source: Source, admission: Admission
    ) -> "FirstBuild":
        return FirstBuild(self, session, item_ids, source, admission)

    def serving(self, fetcher: StoredBaskets) -> StoredBaskets:
        """Make the fetcher build here, and never bring all baskets into this process."""

        def grow(item_count: int, seed: Array, levels: Levels, allowance: Allowance) -> Grown:
            leaving = fetcher.batch.slots[: fetcher.batch.deleted]
            parts = [
                self.submit(partial(_read_copy, self.snapshot, fetcher.space, first, leaving, item_count))
                for first in range(0, fetcher.slot_count, _SLOTS_IN_A_RANGE)
            ]
            parts.append(self.submit(partial(Batch, *fetcher.batch.arriving)))
            return grow_on_cluster(self.client, parts, item_count, seed, levels, allowance)

        fetcher.grow_elsewhere = grow
        return fetcher

    def close(self) -> None:
        if isinstance(self._scheduler, str) and "_connection" in vars(self):
            self._connection.close()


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
def cluster_for(context: Context, session: Session, source: Source) -> Iterator[Cluster | None]:
    """None if the transaction changed the source, since workers cannot see that."""
    snapshot = SharedSnapshot.of(context.database, session, source)
    if snapshot is None:
        yield None
        return
    cluster = Cluster(context.scheduler, snapshot)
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


def _read_source(snapshot: SharedSnapshot, query: str, admission: Admission) -> _Range:
    item_ids, set_aside = ItemIds(None), dict[Key, str]()
    with snapshot.session() as session:
        encode = partial(item_ids.encode, session)
        baskets = Baskets.joined([admission.parse(rows, encode, set_aside) for rows in session.stream(query)])
        names = item_ids.names_of(session, list(range(item_ids.size)))
    # In key order, so that a range read again after a fault gets the same slots.
    return _Range(baskets.taken(np.argsort(baskets.keys)), names, set_aside)


def _outline(part: _Range) -> tuple[int, list[str], dict[Key, str]]:
    return part.baskets.size, part.names, part.set_aside


def _placed(part: _Range, names: list[str], ids: list[int], first_slot: int) -> Baskets:
    id_of, baskets = dict(zip(names, ids, strict=True)), part.baskets
    items = np.array([id_of[name] for name in part.names], np.int32)[baskets.itemsets.items]
    itemsets = Itemsets(items, baskets.itemsets.offsets.copy()).sorted()
    return baskets._replace(itemsets=itemsets, slots=np.arange(first_slot, first_slot + baskets.size))


def _batch_of(baskets: Baskets) -> Batch:
    return baskets.batch


class FirstBuild:
    """A space's whole source, in parts on the workers."""

    def __init__(
        self, cluster: Cluster, session: Session, item_ids: ItemIds, source: Source, admission: Admission
    ) -> None:
        self._cluster, self._session = cluster, session
        conditions = key_ranges(session, source, 2 * sum(cluster.client.nthreads().values()))
        queries = (
            session.basket_query(source, [admission.settings.where], condition) for condition in conditions
        )
        ranges = [
            cluster.submit(partial(_read_source, cluster.snapshot, query, admission)) for query in queries
        ]
        sizes, all_names, set_asides = zip(
            *cluster.client.gather([cluster.submit(_outline, r) for r in ranges]), strict=True
        )
        self.transactions = sum(sizes)
        self._set_aside = {key: reason for part in set_asides for key, reason in part.items()}
        self._parts = [
            # A partial, or Dask would search these long lists for futures.
            cluster.submit(
                partial(_placed, names=names, ids=item_ids.ids_of(session, names), first_slot=first), part
            )
            for part, names, first in zip(ranges, all_names, accumulate(sizes, initial=0), strict=False)
        ]

    def build(self, live: LiveSpace, settings: Settings, item_count: int) -> None:
        batches = [self._cluster.submit(_batch_of, part) for part in self._parts]
        grow = partial(grow_on_cluster, self._cluster.client, batches, item_count, live.engine.seed)
        live.engine.build_with(grow, self.transactions, item_count, settings)
        live.slots.count = self.transactions

    def write(self, space: Space, progress: Progress) -> None:
        clear_tables(self._session, space, "set_aside")
        copy.replace_set_aside(self._session, space, [], self._set_aside)
        for number, part in enumerate(self._parts):
            progress("Writing baskets", number, len(self._parts))
            baskets = part.result()
            write_baskets(self._session, space, baskets)
            tidlists.apply_events(self._session, space, events_of(baskets.batch))


def _read_copy(snapshot: SharedSnapshot, space: Space, first: int, leaving: Array, item_count: int) -> Batch:
    with snapshot.session() as session:
        rows = copy.everything(session, space, range(first, first + _SLOTS_IN_A_RANGE))
        return Batch.joined(staying(rows, leaving, item_count))
