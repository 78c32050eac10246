"""The engines that a process keeps warm, and how a new process gets them back without mining.

What is stored is a snapshot of the tree and the journal since. One update with the journal's net
batch brings the tree to the tables' version; labels then tell which row is which class.
"""

import logging
import sys
from functools import partial
from typing import Any

import numpy as np
from pyroaring import BitMap

from fpstore.engine.arrays import Batch
from fpstore.engine.kernels.layout import KEY, Array
from fpstore.engine.maintainer import Maintainer
from fpstore.engine.order import itemset_keys
from fpstore.engine.snapshot import SNAPSHOT_FORMAT, SNAPSHOT_PARTS, restore_snapshot, take_snapshot
from fpstore.model.errors import StoreError
from fpstore.model.settings import Settings
from fpstore.services.state.item_ids import ItemIds
from fpstore.services.state.keyed_baskets import parse_baskets
from fpstore.services.state.row_ids import RowIds
from fpstore.services.state.slots import Slots
from fpstore.services.state.stored_baskets import Expense, StoredBaskets, net_batch
from fpstore.storage.session import Session
from fpstore.storage.tables import baskets as copy
from fpstore.storage.tables import journal, patterns, snapshots
from fpstore.storage.tables.spaces import Head, Space
from fpstore.storage.tables.tidlists import EVERY_BASKET, TidLists

_STAMP = f"{SNAPSHOT_FORMAT}-{sys.byteorder}"
# On the scale of the fetcher's costs, which run high. Less, and a few baskets rewrite the whole snapshot.
_MICROSECONDS_TO_SAVE_A_NODE = 1

log = logging.getLogger("fpstore")


class LiveSpace:
    """One space's engine, and what ties it to the tables."""

    def __init__(self, seed: bytes, settings: Settings) -> None:
        weights_seed = np.frombuffer(seed, "<u8").astype(np.uint64)
        self.engine = Maintainer(weights_seed, settings, keep_border=True)
        assert self.engine.border is not None
        self.classes, self.border = RowIds(self.engine.classes), RowIds(self.engine.border)
        self.slots = Slots(BitMap(), BitMap())
        self.expense = Expense()
        self.needs_snapshot = False
        # The frequent items' supports as last written, if known.
        self.item_counts: Array | None = None

    def restore(self, session: Session, space: Space, item_ids: ItemIds) -> bool:
        """Returns whether the snapshot was usable."""
        taken = TidLists(session, space).of_item(EVERY_BASKET)
        self.slots = Slots(taken, BitMap(copy.departed_slots(session, space)))
        engine, fetcher = self.engine, self.fetcher(session, space)
        parts = snapshots.load(session, space, _STAMP, (*SNAPSHOT_PARTS, "labels"))
        if parts is None:
            log.warning(
                "The engine's snapshot of the space %r is not usable; mining the stored baskets.", space.name
            )
            engine.build(fetcher.everything(), item_ids.size, space.settings.at(space.min_count))
            labels = [self.row_keys(session, space, item_ids, table) for table in ("classes", "border")]
        else:
            restore_snapshot(engine, parts)
            since = net_batch(journal.events_after(session, space, space.snapshot_version), item_ids.size)
            engine.update(since, item_ids.size, space.settings.at(space.min_count), fetcher)
            births = bytearray().join(
                [parts["labels"], *journal.births_after(session, space, space.snapshot_version)]
            )
            labels = [np.frombuffer(births, KEY)] * 2
        unlabelled = len(self.classes.adopt(labels[0])) + len(self.border.adopt(labels[1]))
        if unlabelled or (engine.transactions, len(taken), len(engine.classes)) != (
            space.transactions,
        ) * 2 + (space.classes,):
            raise StoreError(
                f"the tables of the space {space.name!r} disagree with each other; run verify --repair"
            )
        self.needs_snapshot = (
            engine.rebuilt or self.expense.spent > _MICROSECONDS_TO_SAVE_A_NODE * engine.node_count
        )
        return parts is not None

    def row_keys(self, session: Session, space: Space, item_ids: ItemIds, table: str) -> Array:
        """Labels read off the rows of a pattern table. Rows that cannot be read get none."""
        parts = [np.zeros(0, KEY)]
        for rows in patterns.listed(session, space, table):
            stored = parse_baskets(rows, partial(item_ids.encode, session), {})
            parts.append(itemset_keys(stored.itemsets, self.engine.seed))
            parts[-1]["id"] = stored.keys - space.first_id
        return np.concatenate(parts, dtype=KEY)

    def fetcher(self, session: Session, space: Space, *batch: Batch) -> StoredBaskets:
        return StoredBaskets(session, space, self.slots.count, self.expense, *batch)

    def update(
        self,
        session: Session,
        space: Space,
        settings: Settings,
        batch: Batch,
        item_count: int,
        cluster: Any = None,
    ) -> None:
        """`space` is as stored, before the batch."""
        fetcher = self.fetcher(session, space, batch)
        self.engine.update(batch, item_count, settings, cluster.serving(fetcher) if cluster else fetcher)

    def births(self) -> bytes:
        """The labels of the rows that the last update added."""
        return b"".join(
            row_ids.labels(row_ids.catalog.added).tobytes() for row_ids in (self.classes, self.border)
        )

    def save_snapshot(self, session: Session, space: Space) -> None:
        labels = [
            row_ids.labels(row_ids.catalog.listed()).view(np.uint8) for row_ids in (self.classes, self.border)
        ]
        arrays = take_snapshot(self.engine) | {"labels": np.concatenate(labels)}
        space.snapshot_version, space.snapshot_lag, self.needs_snapshot = space.version, 0, False
        snapshots.save(
            session, space, _STAMP, {name: array.view(np.uint8).data for name, array in arrays.items()}
        )


class Workspace:
    """Valid only while the store's token is `token`."""

    def __init__(self, session: Session, head: Head) -> None:
        self.token, self._seed = head.token, head.seed
        self.item_ids = ItemIds(session)
        self.spaces: dict[int, LiveSpace] = {}

    def live(self, session: Session, space: Space) -> LiveSpace:
        if space.space_id not in self.spaces or not space.is_built:
            self.spaces[space.space_id] = live = LiveSpace(self._seed, space.settings)
            if space.is_built:
                live.restore(session, space, self.item_ids)
        return self.spaces[space.space_id]
