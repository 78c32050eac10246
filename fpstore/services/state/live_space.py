"""A space's engine, and how a new process gets it back without mining.

What is stored is a snapshot of the tree and the journal since. One update with the journal's net
batch brings the tree to the tables' version; row keys then tell which row is which class.
"""

import logging
import sys
from functools import partial

import numpy as np

from fpstore.engine.arrays import NO_BASKETS, Batch
from fpstore.engine.kernels.layout import KEY, Array
from fpstore.engine.maintainer import Maintainer
from fpstore.engine.order import itemset_keys
from fpstore.engine.snapshot import SNAPSHOT_FORMAT, SNAPSHOT_PARTS, restore_snapshot, take_snapshot
from fpstore.model.errors import StoreError
from fpstore.model.settings import Settings
from fpstore.services.state.item_ids import ItemIds
from fpstore.services.state.keyed_baskets import parse_baskets
from fpstore.services.state.row_ids import RowIds
from fpstore.services.state.serving import ServingState
from fpstore.services.state.stored_baskets import Expense, Grower, StoredBaskets, net_batch
from fpstore.storage.session import Session
from fpstore.storage.tables import journal, patterns, snapshots
from fpstore.storage.tables.spaces import Space
from fpstore.storage.writes import Writer

_STAMP = f"{SNAPSHOT_FORMAT}-{sys.byteorder}"
_ROW_KEYS = "labels"  # the name that they are stored under
# On the scale of the costs in stored_baskets.py. Less, and a few baskets rewrite the whole snapshot.
_MICROSECONDS_TO_SAVE_A_NODE = 1

log = logging.getLogger("fpstore")


class LiveSpace:
    """One space's engine, and what ties it to the tables."""

    def __init__(self, seed: bytes, settings: Settings) -> None:
        weights_seed = np.frombuffer(seed, "<u8").astype(np.uint64)
        self.engine = Maintainer(weights_seed, settings, keep_border=True)
        assert self.engine.border is not None
        self.classes, self.border = RowIds(self.engine.classes), RowIds(self.engine.border)
        self.expense, self.serving = Expense(), ServingState()
        self.needs_snapshot = False

    def restore(self, session: Session, space: Space, item_ids: ItemIds, grow: Grower | None = None) -> bool:
        """Returns whether the snapshot was usable."""
        engine, stored = self.engine, self.stored_baskets(session, space, grow=grow)
        settings = space.settings.at(space.min_count)
        parts = snapshots.load(session, space, _STAMP, (*SNAPSHOT_PARTS, _ROW_KEYS))
        if parts is None:
            log.warning(
                "The engine's snapshot of the space %r is not usable; mining the stored baskets.", space.name
            )
            engine.build(stored.everything(), item_ids.size, settings)
            keys = [self.row_keys(session, space, item_ids, table) for table in ("classes", "border")]
        else:
            restore_snapshot(engine, parts)
            since = net_batch(journal.events_after(session, space, space.snapshot_version), item_ids.size)
            engine.update(since, item_ids.size, settings, stored)
            births = journal.births_after(session, space, space.snapshot_version)
            keys = [np.frombuffer(bytearray().join([parts[_ROW_KEYS], *births]), KEY)] * 2
        without_a_row = len(self.classes.adopt(keys[0])) + len(self.border.adopt(keys[1]))
        if without_a_row or (engine.transactions, len(engine.classes)) != (space.transactions, space.classes):
            raise StoreError(
                f"the tables of the space {space.name!r} disagree with each other; run verify --repair"
            )
        self.needs_snapshot = (
            engine.rebuilt or self.expense.spent > _MICROSECONDS_TO_SAVE_A_NODE * engine.node_count
        )
        return parts is not None

    def row_keys(self, session: Session, space: Space, item_ids: ItemIds, table: str) -> Array:
        """Row keys read off the rows of a pattern table. Rows that cannot be read get none."""
        parts = [np.zeros(0, KEY)]
        for rows in patterns.listed(session, space, table):
            stored = parse_baskets(rows, partial(item_ids.encode, session), {})
            parts.append(itemset_keys(stored.itemsets, self.engine.seed))
            parts[-1]["id"] = stored.keys - space.first_id
        return np.concatenate(parts, dtype=KEY)

    def stored_baskets(
        self, session: Session, space: Space, batch: Batch = NO_BASKETS, grow: Grower | None = None
    ) -> StoredBaskets:
        """As they will be after the batch."""
        return StoredBaskets(session, space, self.expense, batch, grow)

    def births(self) -> bytes:
        """The row keys of the rows that the last update added."""
        return b"".join(ids.row_keys(ids.registry.added).tobytes() for ids in (self.classes, self.border))

    def save_snapshot(self, writer: Writer, space: Space) -> None:
        keys = [ids.row_keys(ids.registry.listed()).view(np.uint8) for ids in (self.classes, self.border)]
        arrays = take_snapshot(self.engine) | {_ROW_KEYS: np.concatenate(keys)}
        snapshots.save(
            writer, space, _STAMP, {name: array.view(np.uint8).data for name, array in arrays.items()}
        )
        self.needs_snapshot = False
