"""The record of past syncs, and its retention."""

from datetime import datetime

from fpstore.model.changes import ClassChange
from fpstore.model.timeline import Run
from fpstore.model.times import parse_moment, sql_time
from fpstore.storage.session import Session
from fpstore.storage.tables.spaces import Space
from fpstore.storage.tables.views import read_view


def add_run(
    session: Session, space: Space, finished_at: datetime, inserted: int, deleted: int, seconds: float
) -> None:
    session.execute(
        "INSERT INTO fpstore_runs (space_id, version, finished_at, inserted, deleted,"
        " transactions, min_count, seconds)"
        " VALUES (?, ?, ?, ?, ?, ?, ?, ?)",
        space.space_id,
        space.version,
        sql_time(finished_at),
        inserted,
        deleted,
        space.transactions,
        space.min_count,
        seconds,
    )


def prune(session: Session, space: Space, now: datetime) -> int:
    """Drop the runs and retired classes that are past retention. Returns the last version dropped, or 0."""
    settings = space.settings
    first_kept = session.value(
        "SELECT version FROM fpstore_runs WHERE space_id = ? AND version > ? AND finished_at >= ?"
        " ORDER BY version LIMIT 1",
        space.space_id,
        space.version - settings.history_versions,
        sql_time(now - settings.history),
    )
    last_dropped = int(first_kept or space.version) - 1
    if last_dropped:
        for table in ("fpstore_runs", "fpstore_retired"):
            session.execute(
                f"DELETE FROM {table} WHERE space_id = ? AND version <= ?", space.space_id, last_dropped
            )
    return last_dropped


def read_runs(session: Session, space: Space) -> list[Run]:
    """Oldest first."""
    query = f"SELECT {', '.join(Run._fields)} FROM fpstore_runs WHERE space_id = ? ORDER BY version"
    return [
        Run(version, parse_moment(finished_at), *rest)
        for version, finished_at, *rest in session.rows(query, space.space_id)
    ]


def read_changes(session: Session, space: Space, after: int, until: int) -> list[tuple[int, ClassChange]]:
    """Each change with its version, oldest first."""
    columns, versions = "items, version, change, old_support, new_support, cause", "version BETWEEN ? AND ?"
    rows = read_view(session, space, "fp_changes", columns, f"AND {versions} ORDER BY 2", after + 1, until)
    return [(version, ClassChange(change, items, *rest)) for items, version, change, *rest in rows]
