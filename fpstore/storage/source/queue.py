"""The queue that the triggers fill.

A row holds a basket's key, or with a `link`, one side of a join. One with no key is a *marker*.
"""

import time
from typing import Any, NamedTuple

from fpstore.model.source import MAX_KEY_COLUMNS
from fpstore.storage.session import Session

KEY_COLUMNS = ("basket", *(f"key{number}" for number in range(2, MAX_KEY_COLUMNS + 1)))
BACKLOG = "count(*), count(basket) < count(*), min(queued_at)"


class Backlog(NamedTuple):
    """`has_marker` asks for the whole source to be compared; `oldest` is in seconds since 1970."""

    changes: int
    has_marker: bool
    oldest: float | None


def backlog(session: Session) -> Backlog:
    changes, has_marker, oldest = session.rows(f"SELECT {BACKLOG} FROM fpstore_queue")[0]
    return Backlog(changes, bool(has_marker), oldest)


def marker_row() -> dict[str, Any]:
    return {"basket": None, "queued_at": time.time()}


def add_marker(session: Session) -> None:
    session.insert("fpstore_queue", **marker_row())
