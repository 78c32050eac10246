"""A first build that is too large to hold as arrays: its baskets are packed as they are read."""

from abc import ABC, abstractmethod
from collections.abc import Iterable, Iterator, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np
from pyroaring import BitMap

from fpstore.engine.arrays import Batch
from fpstore.model.source import Key
from fpstore.services.state.context import Progress
from fpstore.services.state.keyed_baskets import Baskets
from fpstore.services.state.live_space import LiveSpace
from fpstore.services.state.stored_baskets import StoredBaskets
from fpstore.services.sync.basket_diff import Extent, highest_key
from fpstore.services.sync.pending import Task
from fpstore.services.sync.write_tidlists import slots_by_item
from fpstore.storage.session import Session
from fpstore.storage.tables import blocks, tidlists
from fpstore.storage.tables.block_format import HIGHEST, decode, encode
from fpstore.storage.tables.tidlists import CHUNK_BITS, bitmap_of
from fpstore.storage.writes import Writes

# Past this many items, the engine gets the baskets out of their blocks again.
_MOST_ITEMS_KEPT = 1 << 25


def is_first_build(task: Task) -> bool:
    """A window of the last N baskets is small, and only one place can tell which they are."""
    return not (task.space.is_built or task.space.highest_key is not None or task.settings.window.size)


@dataclass(frozen=True)
class FirstBuild(ABC):
    """All the baskets of a space that had none."""

    task: Task
    extent: Extent
    set_aside: dict[Key, str]

    @abstractmethod
    def build(self, session: Session, live: LiveSpace, item_count: int) -> StoredBaskets:
        """Returns the baskets as they will be once they are written."""

    @abstractmethod
    def write_baskets(self, writes: Writes, progress: Progress) -> None:
        """With their TID-lists."""


def window_end(task: Task) -> int:
    return task.span.end if task.span else HIGHEST


def counted(baskets: Baskets, end: int) -> Batch:
    return baskets.where(baskets.times <= end).batch


def extent_of(baskets: Baskets, end: int) -> Extent:
    inside, waiting = baskets.times[baskets.times <= end], baskets.times[baskets.times > end]
    oldest = [int(times.min()) if len(times) else None for times in (inside, waiting)]
    return Extent(len(inside), oldest[0], oldest[1], False, highest_key(baskets.keys))


def joined_extent(task: Task, extents: Sequence[Extent]) -> Extent:
    counts, oldest, waiting, _, keys = (
        [n for n in each if n is not None] for each in zip(*extents, strict=True)
    )
    first = min(oldest, default=None) if task.span else None
    return Extent(sum(counts), first, min(waiting, default=None), False, max(keys, default=None))


def in_chunks(parts: Iterable[Baskets]) -> Iterator[Baskets]:
    """Each fills one chunk of the TID-lists. The last is smaller, and may be empty."""
    size, gathered = 1 << CHUNK_BITS, list[Baskets]()
    for part in parts:
        gathered.append(part)
        while (over := sum(each.size for each in gathered) - size) >= 0:
            last = gathered.pop()
            yield Baskets.joined([*gathered, last.taken(slice(last.size - over))])
            gathered = [last.taken(slice(last.size - over, None))]
    yield Baskets.joined(gathered)


class _Packed(NamedTuple):
    extent: Extent
    numbers: list[int]
    blobs: list[bytes]
    waiting: BitMap
    writes: Writes


def _pack(task: Task, chunk: int, baskets: Baskets) -> _Packed:
    space, end, writes = task.space, window_end(task), Writes()
    numbers, blobs = encode(baskets.to_stored())
    blocks.save(writes, space, numbers, blobs)
    blocks.add_to_index(writes, blocks.index_rows(space, baskets.slots, baskets.keys))
    tidlists.add_chunk(writes, space, chunk, slots_by_item(counted(baskets, end)))
    return _Packed(
        extent_of(baskets, end), numbers, blobs, bitmap_of(baskets.slots[baskets.times > end]), writes
    )


@dataclass(frozen=True)
class PackedBuild(FirstBuild):
    """`batches` are the chunks' counted baskets, if they are few enough to keep."""

    chunks: list[_Packed]
    batches: list[Batch]

    @classmethod
    def of(cls, task: Task, chunks: Iterable[Baskets], set_aside: dict[Key, str]) -> "PackedBuild":
        """A second thread packs each chunk while the next is read."""
        packing, batches, items = list[Future[_Packed]](), list[Batch](), 0
        with ThreadPoolExecutor(1, "fpstore") as packer:
            for number, chunk in enumerate(chunks):
                placed = chunk._replace(slots=np.arange(chunk.size) + (number << CHUNK_BITS))
                if packing:
                    packing[-1].result()
                packing.append(packer.submit(_pack, task, number, placed))
                items += len(placed.itemsets.items)
                batches = [*batches, counted(placed, window_end(task))] if items <= _MOST_ITEMS_KEPT else []
        packed = [future.result() for future in packing]
        return cls(task, joined_extent(task, [chunk.extent for chunk in packed]), set_aside, packed, batches)

    def _parts(self) -> Iterator[Batch]:
        if self.batches:
            return iter(self.batches)
        unpacked = (Baskets.from_stored(decode(chunk.numbers, chunk.blobs)) for chunk in self.chunks)
        return (counted(baskets, window_end(self.task)) for baskets in unpacked)

    def build(self, session: Session, live: LiveSpace, item_count: int) -> StoredBaskets:
        live.engine.build_from(self._parts, item_count, self.task.settings)
        return live.stored_baskets(session, replace(self.task.space, transactions=self.extent.transactions))

    def write_baskets(self, writes: Writes, progress: Progress) -> None:
        for chunk in self.chunks:
            writes.extend(chunk.writes)
        blocks.save_waiting_slots(
            writes, self.task.space, BitMap().union(*(chunk.waiting for chunk in self.chunks))
        )
