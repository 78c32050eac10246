"""The queue that the triggers fill."""

import time
from typing import Any, NamedTuple

from fpstore.storage.session import Session


class Backlog(NamedTuple):
    """`has_marker` asks for the whole source to be compared; `oldest` is in seconds since 1970."""

    changes: int
    has_marker: bool
    oldest: float | None


def backlog(session: Session) -> Backlog:
    changes, keyed, oldest = session.rows(
        "SELECT count(*), count(basket), min(queued_at) FROM fpstore_queue"
    )[0]
    return Backlog(changes, keyed < changes, oldest)


def marker_row() -> dict[str, Any]:
    return {"basket": None, "queued_at": time.time()}


def add_marker(session: Session) -> None:
    session.insert("fpstore_queue", **marker_row())
