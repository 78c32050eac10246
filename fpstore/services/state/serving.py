"""What a warm process knows of a space's rules and partners."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass

import numpy as np

from fpstore.engine.arrays import Itemsets, distinct, resized
from fpstore.engine.kernels.layout import Array
from fpstore.engine.maintainer import Maintainer
from fpstore.engine.partners import PartnerLists, Related
from fpstore.model.errors import StoreError
from fpstore.services.state.item_ids import ItemIds
from fpstore.storage.session import Session
from fpstore.storage.tables import partners
from fpstore.storage.tables.spaces import Space


def item_supports(engine: Maintainer, item_count: int) -> Array:
    """By id, also of the items that are not frequent."""
    supports = engine.item_counts()[engine.order.codes[:item_count]].astype(np.int32, copy=False)
    return supports if len(supports) == item_count else resized(supports, item_count)


class KnownLists:
    """The rows of fpstore_partners that this process has read or written."""

    def __init__(self, width: int, has_all: bool) -> None:
        self.width, self._has_all = width, has_all
        # Support, bound and entries as 64-bit numbers, less the padding. Empty where there is no row.
        self._rows: dict[int, bytes] = {}

    def read(self, session: Session, space: Space, items: Array, item_count: int) -> PartnerLists:
        """An item with no row shares at most one basket with any other."""
        wanted, size = items.tolist(), 8 * (self.width + 2)
        if not self._has_all and (unknown := [item for item in wanted if item not in self._rows]):
            self._rows |= dict.fromkeys(unknown, b"")
            for item, support, bound, entries in partners.read_lists(session, space, unknown):
                self._rows[item] = self._checked([support, bound], entries, item_count)
        joined = bytearray().join([self._rows.get(item, b"").ljust(size, b"\0") for item in wanted])
        rows = np.frombuffer(joined, np.int64).reshape(len(wanted), -1)
        return PartnerLists(items, np.ascontiguousarray(rows[:, 2:]), np.maximum(rows[:, 1], 1))

    def _checked(self, counts: list[int], entries: list[int], item_count: int) -> bytes:
        """Compiled code checks no bounds, so a damaged row must not reach it."""
        try:
            row, ids = np.array(counts + entries, np.int64), {entry & 0xFFFFFFFF for entry in entries}
            if len(ids) == len(entries) <= self.width and max(ids) < item_count and row.min() > 0:
                return row.tobytes().rstrip(b"\0")
        except (TypeError, ValueError, OverflowError):
            pass
        raise StoreError("the stored partners are damaged; run verify --repair")

    def replace(self, lists: PartnerLists, supports: Array) -> tuple[PartnerLists, list[int]]:
        """Returns the lists whose rows must be written, and the items whose rows must go."""
        rows = np.column_stack([supports[lists.items], lists.bounds, lists.entries])
        rows[rows[:, 2] == 0] = 0
        changed, emptied = [], []
        # The string type drops the zeros at the end.
        packed = rows.view(f"S{8 * rows.shape[1]}").ravel().tolist()
        for place, (item, row) in enumerate(zip(lists.items.tolist(), packed, strict=True)):
            if row != self._rows.get(item, b""):
                self._rows[item] = row
                if row:
                    changed.append(place)
                else:
                    emptied.append(item)
        return lists.taken(np.array(changed, np.int64)), emptied


class Relatives:
    """For each item or group, the groups that contain it and what it contains."""

    def __init__(self, memberships: Iterable[tuple[str, str]]) -> None:
        self._of: dict[str, set[str]] = {}
        for item, group in memberships:
            self._of.setdefault(item, set()).add(group)
            self._of.setdefault(group, set()).add(item)

    def among(self, ids: Mapping[str, int]) -> Related:
        names = set(ids)
        return {
            ids[name]: [ids[other] for other in self._of[name] & names] for name in names if name in self._of
        }

    def in_baskets(self, session: Session, item_ids: ItemIds, baskets: Itemsets) -> Related:
        ids = distinct(baskets.items).tolist() if self._of else []
        return self.among(dict(zip(item_ids.names_of(session, ids), ids, strict=True)))


@dataclass
class ServingState:
    # The frequent items' supports as last written, if known.
    item_counts: Array | None = None
    partners: KnownLists | None = None
    relatives: Relatives | None = None
