"""The baskets that each sync took out and put in.

One journal row stands in for rewriting many blobs and the engine's snapshot, which catch up now and
then. It also lets the history count any itemset as of an earlier version.
"""

from collections.abc import Iterator, Sequence
from typing import Any, NamedTuple

import numpy as np
from sqlalchemy import func, select

from fpstore.storage.session import Session
from fpstore.storage.tables import schema
from fpstore.storage.tables.spaces import Space
from fpstore.storage.writes import Writer

INT32 = np.dtype("<i4")
_BASKETS_IN_A_PART = 1 << 18
_VERSIONS_AT_A_TIME = 32


class Events(NamedTuple):
    """Baskets in the order of their coming and going, as arrays."""

    arrives: Any
    slots: Any
    sizes: Any
    items: Any

    def parts(self) -> Iterator["Events"]:
        first_item = 0
        for start in range(0, max(1, len(self.slots)), _BASKETS_IN_A_PART):
            rows = slice(start, start + _BASKETS_IN_A_PART)
            end = first_item + int(self.sizes[rows].sum())
            yield Events(self.arrives[rows], self.slots[rows], self.sizes[rows], self.items[first_item:end])
            first_item = end

    def followed_by(self, later: "Events") -> "Events":
        return Events(*map(np.concatenate, zip(self, later, strict=True))) if len(self.slots) else later

    def rows_with(self, items: Sequence[int]) -> list[Any]:
        """For each item, the places of the baskets that hold it."""
        cells = np.flatnonzero(self.items == items[0] if len(items) == 1 else np.isin(self.items, items))
        cells = cells[np.argsort(self.items[cells], kind="stable")]
        rows, found = np.searchsorted(np.cumsum(self.sizes), cells, side="right"), self.items[cells]
        starts, ends = (np.searchsorted(found, items, side).tolist() for side in ("left", "right"))
        return [rows[start:end] for start, end in zip(starts, ends, strict=True)]


def append(writer: Writer, space: Space, events: Events, births: bytes) -> None:
    """Record the space's newest version, whose deletions come first. `births` is kept as it is."""
    for number, part in enumerate(events.parts()):
        writer.write(
            "INSERT INTO fpstore_journal (space_id, version, part, deleted, slots, sizes, items, births)"
            " VALUES (?, ?, ?, ?, ?, ?, ?, ?)",
            space.space_id,
            space.version,
            number,
            len(part.arrives) - int(np.count_nonzero(part.arrives)),
            *(column.astype(INT32).tobytes() for column in part[1:]),
            b"" if number else births,
        )


def _versions(session: Session, space: Space, columns: str, after: int, until: int | None) -> list[Any]:
    return session.binary_rows(
        f"SELECT {columns} FROM fpstore_journal WHERE space_id = ? AND version > ? AND version <= ?"
        " ORDER BY version, part",
        space.space_id,
        after,
        space.version if until is None else until,
    )


def events_after(session: Session, space: Space, version: int, until: int | None = None) -> Events:
    rows = _versions(session, space, "deleted, slots, sizes, items", version, until)
    runs = [run for deleted, slots, *_ in rows for run in (deleted, len(slots) // INT32.itemsize - deleted)]
    arrives = np.repeat(np.tile([False, True], len(rows)), runs)
    return Events(
        arrives, *(np.frombuffer(bytearray().join(row[n] for row in rows), INT32) for n in (1, 2, 3))
    )


def births_after(session: Session, space: Space, version: int) -> list[bytes]:
    return [births for (births,) in _versions(session, space, "births", version, None)]


def items(session: Session, space: Space) -> Iterator[Any]:
    """The item ids of every journalled basket, some versions at a time."""
    first = session.value("SELECT min(version) FROM fpstore_journal WHERE space_id = ?", space.space_id)
    for after in range((first or space.version) - 1, space.version, _VERSIONS_AT_A_TIME):
        for (blob,) in _versions(session, space, "items", after, after + _VERSIONS_AT_A_TIME):
            yield np.frombuffer(blob, INT32)


def count_versions(session: Session, space: Space, after: int) -> int:
    journal = schema.journal.c
    versions = select(func.count(journal.version.distinct()))
    return session.run(
        versions.where(journal.space_id == space.space_id, journal.version > after)
    ).scalar_one()
