"""`status`: how fresh and how healthy each space is, found without the engine."""

from datetime import datetime, timedelta
from typing import NamedTuple

from fpstore.model.errors import StoreError
from fpstore.model.times import parse_moment
from fpstore.services.state.context import Context
from fpstore.services.sync.pending import Pending
from fpstore.storage.session import Session
from fpstore.storage.source import queue
from fpstore.storage.source.health import SourceHealth
from fpstore.storage.source.reader import reader_of
from fpstore.storage.tables import set_aside, status_rows
from fpstore.storage.tables.spaces import Space

_SET_ASIDE_SHOWN = 10


class Status(NamedTuple):
    """The columns of fp_status, then what only a look at the source can tell.

    `queue_age` is the age of the oldest queued change, in seconds. `lag` also counts baskets that have
    left a time window, and changes that fired no trigger.
    """

    space: str
    version: int
    transactions: int
    min_support: float | None
    min_count: int
    classes: int
    pending: int
    synced_at: str | None
    min_confidence: float | None
    set_aside: int
    last_error: str | None
    last_error_at: str | None
    queue_age: float | None
    lag: float
    triggers: str
    set_aside_baskets: tuple[str, ...]
    problems: tuple[str, ...]

    @property
    def ok(self) -> bool:
        return not self.problems


_VIEW_COLUMNS = Status._fields[: Status._fields.index("last_error_at")]


def statuses(context: Context, max_lag: timedelta | None, every_space: bool) -> list[Status]:
    def read(session: Session) -> list[Status]:
        head, fault = context.head(session), None
        reader = reader_of(session, head.source)
        try:
            health = reader.health()
        except StoreError as error:
            health, fault = SourceHealth("", triggers_work=False), str(error)
        pending = Pending(head, reader, health, queue.backlog(session))
        chosen = head.spaces if every_space else [head.space(context.space_name)]
        return [_status(session, pending, space, fault, max_lag) for space in chosen]

    return context.database.run("read", read)


def _status(
    session: Session, pending: Pending, space: Space, fault: str | None, max_lag: timedelta | None
) -> Status:
    row, failed_at = status_rows.read(session, space, _VIEW_COLUMNS)
    synced_at = row["synced_at"] and parse_moment(row["synced_at"])

    def age(moment: float) -> float:
        return round(max(0.0, pending.now.timestamp() - moment), 3)

    # A change that fired no trigger, or that a stopped space missed, can be as old as its last sync.
    has_missed = space.is_behind or pending.health.fingerprint != pending.head.fingerprint
    unseen = synced_at.timestamp() if synced_at and has_missed else None
    oldest, window_due = pending.backlog.oldest, pending.tasks([space])[0].window_due
    lag = max(map(age, filter(None, [oldest, window_due and window_due / 1e6, unseen])), default=0.0)

    problems = []
    if not pending.health.triggers_work:
        problems.append(
            fault or f"the triggers on {pending.head.source.table} are missing or disabled; run sync"
        )
    if row["last_error"]:
        problems.append(f"the last sync failed: {row['last_error']}")
    if max_lag and lag > max_lag.total_seconds():
        problems.append(f"the patterns are {timedelta(seconds=round(lag))} behind; the limit is {max_lag}")
    examples = set_aside.read(session, space, _SET_ASIDE_SHOWN).items() if row["set_aside"] else ()
    row["synced_at"] = _iso(synced_at)
    return Status(
        **row,
        last_error_at=_iso(failed_at),
        queue_age=None if oldest is None else age(oldest),
        lag=lag,
        triggers="ok" if pending.health.triggers_work else "broken",
        set_aside_baskets=tuple(f"{key}: {reason}" for key, reason in examples),
        problems=tuple(problems),
    )


def _iso(moment: datetime | str | None) -> str | None:
    return parse_moment(moment).isoformat(timespec="seconds") if moment else None
