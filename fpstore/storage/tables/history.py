"""The record of past syncs, and its retention."""

from datetime import datetime

from sqlalchemy import select

from fpstore.model.changes import ClassChange
from fpstore.model.timeline import Run
from fpstore.model.times import parse_moment
from fpstore.storage.session import Session
from fpstore.storage.tables import schema
from fpstore.storage.tables.spaces import Space
from fpstore.storage.tables.views import read_view
from fpstore.storage.writes import Writer


def add_run(
    writer: Writer, space: Space, finished_at: datetime, inserted: int, deleted: int, seconds: float
) -> None:
    writer.write(
        "INSERT INTO fpstore_runs (space_id, version, finished_at, inserted, deleted,"
        " transactions, min_count, seconds)"
        " VALUES (?, ?, ?, ?, ?, ?, ?, ?)",
        space.space_id,
        space.version,
        finished_at,
        inserted,
        deleted,
        space.transactions,
        space.min_count,
        seconds,
    )


def prune(writer: Writer, space: Space, now: datetime) -> None:
    """Drop what is past retention, but no journal row that the blobs or the snapshot still need."""
    settings, in_space = space.settings, f"space_id = {space.space_id:d}"
    writer.write(
        f"DELETE FROM fpstore_runs WHERE {in_space} AND version < coalesce((SELECT version FROM fpstore_runs"
        f" WHERE {in_space} AND version > ? AND finished_at >= ? ORDER BY version LIMIT 1), ?)",
        space.version - settings.history_versions,
        now - settings.history,
        space.version,
    )
    is_past = f"{in_space} AND version < (SELECT min(version) FROM fpstore_runs WHERE {in_space})"
    writer.write(f"DELETE FROM fpstore_retired WHERE {is_past}")
    caught_up = min(space.snapshot_version, space.tidlists_version)
    writer.write(f"DELETE FROM fpstore_journal WHERE {is_past} AND version <= ?", caught_up)


def read_runs(session: Session, space: Space) -> list[Run]:
    """Oldest first."""
    runs = schema.runs.c
    query = select(*(runs[name] for name in Run._fields)).where(runs.space_id == space.space_id)
    return [
        Run(version, parse_moment(finished_at), *rest)
        for version, finished_at, *rest in session.run(query.order_by(runs.version))
    ]


def read_changes(session: Session, space: Space, after: int, until: int) -> list[tuple[int, ClassChange]]:
    """Each change with its version, oldest first."""
    columns, versions = "items, version, change, old_support, new_support, cause", "version BETWEEN ? AND ?"
    rows = read_view(session, space, "fp_changes", columns, f"AND {versions} ORDER BY 2", after + 1, until)
    return [(version, ClassChange(change, items, *rest)) for items, version, change, *rest in rows]
