"""A row for each space."""

import dataclasses
from dataclasses import dataclass
from datetime import timedelta
from fractions import Fraction
from functools import lru_cache
from itertools import repeat
from operator import attrgetter
from typing import Any

import orjson
from sqlalchemy import Column, Table, func, select

from fpstore.model.settings import Settings
from fpstore.model.source import ItemColumns
from fpstore.model.threshold import Threshold
from fpstore.model.window import Window
from fpstore.storage.session import PAGE, SPACE_IDS, Session
from fpstore.storage.tables import schema
from fpstore.storage.writes import Row, Writer

# The hierarchy of the items that the store was attached or loaded with.
STORES_HIERARCHY = -1


@dataclass(frozen=True, slots=True)
class Space:
    """Times are in microseconds."""

    space_id: int
    name: str
    settings: Settings
    version: int = 0
    transactions: int = 0
    min_count: int = 1
    min_count_reason: str | None = None
    classes: int = 0
    # No basket from before the start is held, and none from after the end is counted.
    window_start: int | None = None
    window_end: int | None = None
    # The first is known only under a window of time. The second is None if no basket waits.
    oldest_counted: int | None = None
    oldest_waiting: int | None = None
    # Whether the source has older baskets than a window of the last N has in reserve.
    reserve_is_cut: int = False
    # No integer key that is held is higher. None if no basket ever was.
    highest_key: int | None = None
    # A lag counts the baskets journalled since that version.
    snapshot_version: int = 0
    snapshot_lag: int = 0
    tidlists_version: int = 0
    tidlists_lag: int = 0
    # Whether the queue no longer names all that it lacks, so that it must be compared with the whole source.
    is_behind: int = True
    # The limit that stopped it.
    last_error: str | None = None

    @property
    def is_built(self) -> bool:
        """False until it first has baskets, and while it is being repaired."""
        return self.snapshot_version > 0

    @property
    def first_id(self) -> int:
        return self.space_id * SPACE_IDS

    @property
    def id_range(self) -> tuple[int, int]:
        return self.first_id, self.first_id + SPACE_IDS - 1

    @property
    def hierarchy(self) -> int:
        """Which rows of fpstore_groups hold for its items."""
        return self.space_id if self.settings.items else STORES_HIERARCHY


_PROGRESS = [field.name for field in dataclasses.fields(Space)][3:]
_progress_of = attrgetter(*_PROGRESS)
# What `space_from` takes.
COLUMNS = ["space_id", "name", "settings", *_PROGRESS]


def _as_json(value: Any) -> Any:
    return {"seconds": value.total_seconds()} if isinstance(value, timedelta) else {"fraction": str(value)}


def _from_json(value: Any) -> Any:
    if not isinstance(value, dict):
        return tuple(value) if isinstance(value, list) else value
    for first_field, kind in (("share", Threshold), ("length", Window), ("item", ItemColumns)):
        if first_field in value:
            return kind(**{name: _from_json(part) for name, part in value.items()})
    return timedelta(**value) if "seconds" in value else Fraction(value["fraction"])


@lru_cache(maxsize=4096)
def _settings(text: str) -> Settings:
    return Settings(**{name: _from_json(value) for name, value in orjson.loads(text).items()})


def space_from(row: Row) -> Space:
    return Space(row[0], row[1], _settings(row[2]), *row[3:])


def stop_space(writer: Writer, space: Space, message: str) -> None:
    """It stays as the last sync left it, while the others go on."""
    writer.write(
        "UPDATE fpstore_spaces SET is_behind = 1, last_error = ?, stopped_at = CASE WHEN last_error IS NULL"
        " THEN (SELECT synced_at FROM fpstore_store) ELSE stopped_at END WHERE space_id = ?",
        message,
        space.space_id,
    )


def _setting_columns(space: Space) -> dict[str, Any]:
    settings = space.settings
    share, confidence = settings.threshold.share, settings.min_confidence
    return {
        "settings": orjson.dumps(settings, default=_as_json).decode(),
        "min_support": share and float(share),
        "confidence_numerator": None if confidence is None else confidence.numerator,
        "confidence_denominator": None if confidence is None else confidence.denominator,
        "partners": settings.partners,
        "max_size": settings.max_size,
        "hierarchy": space.hierarchy,
    }


def _progress_columns(space: Space, old: Space | None = None) -> dict[str, Any]:
    """Those that differ from `old`, or all."""
    values = zip(_PROGRESS, _progress_of(space), _progress_of(old) if old else repeat(...), strict=False)
    return {name: int(value) if type(value) is bool else value for name, value, was in values if value != was}


def space_row(space: Space) -> dict[str, Any]:
    return (
        {"space_id": space.space_id, "name": space.name} | _progress_columns(space) | _setting_columns(space)
    )


def add_space(session: Session, name: str, settings: Settings) -> Space:
    space_id = session.run(select(func.coalesce(func.max(schema.spaces.c.space_id) + 1, 0))).scalar_one()
    space = Space(space_id, name, settings, min_count=settings.threshold.min_count(0))
    session.insert("fpstore_spaces", **space_row(space))
    if session.dialect == "postgresql" and space_id.bit_count() <= 1:
        # Autovacuum ignores so small a table, and the views' plans depend on its size.
        session.execute("ANALYZE fpstore_spaces")
    return space


def save_space(writer: Writer, space: Space, old: Space | None) -> None:
    """Write what differs from `old`, or all."""
    columns = _progress_columns(space, old)
    if not old or (space.settings is not old.settings and space.settings != old.settings):
        columns |= _setting_columns(space)
    if columns:
        assignments = ", ".join(f"{column} = ?" for column in columns)
        writer.write(
            f"UPDATE fpstore_spaces SET {assignments} WHERE space_id = ?", *columns.values(), space.space_id
        )


def has_stray_columns(session: Session, space: Space) -> bool:
    """Whether the columns that repeat the settings for the views disagree with them."""
    expected, table = _setting_columns(space), schema.spaces.c
    del expected["settings"]
    found = session.run(select(*(table[name] for name in expected)).where(table.space_id == space.space_id))
    return tuple(found.one()) != tuple(expected.values())


def _rows_of(table: Table, space: Space) -> tuple[Column[int], int, int] | None:
    """The column whose range picks a space's rows. None for a table that is the whole store's."""
    for column in table.primary_key or table.c:
        if column.name == "space_id" and table is not schema.spaces:
            return column, space.space_id, space.space_id
        if column.name in ("class_id", "border_id", "block_id"):
            return column, *space.id_range
        if column.name == "page":
            return column, space.id_range[0] // PAGE, space.id_range[1] // PAGE
    return None


def clear_tables(writer: Writer, space: Space, *names: str) -> None:
    """Delete a space's rows from these fpstore_* tables, or from all that have such rows."""
    tables = schema.metadata.tables
    for table in [tables[f"fpstore_{name}"] for name in names] or tables.values():
        if rows := _rows_of(table, space):
            writer.write(f"DELETE FROM {table.name} WHERE {rows[0].name} BETWEEN ? AND ?", *rows[1:])


def count_rows(session: Session, space: Space, name: str) -> int:
    rows = _rows_of(schema.metadata.tables[f"fpstore_{name}"], space)
    assert rows is not None
    return session.run(select(func.count()).where(rows[0].between(*rows[1:]))).scalar_one()


def drop_space(session: Session, space: Space) -> None:
    clear_tables(session, space)
    for table in (schema.groups, schema.labels):
        session.run(table.delete().where(table.c.hierarchy == space.space_id))
    session.run(schema.spaces.delete().where(schema.spaces.c.space_id == space.space_id))
