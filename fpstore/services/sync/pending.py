"""What a sync has to do, found without loading the engine."""

import math
import time
from collections.abc import Mapping
from dataclasses import dataclass, field
from datetime import UTC, datetime
from typing import Any, NamedTuple

from fpstore.model.errors import InputError
from fpstore.model.settings import Settings
from fpstore.model.source import Source
from fpstore.model.times import to_micros
from fpstore.model.window import Span
from fpstore.storage.session import Session
from fpstore.storage.source.health import SourceHealth
from fpstore.storage.source.queue import Backlog
from fpstore.storage.source.reader import SourceReader, reader_of
from fpstore.storage.tables.spaces import Space
from fpstore.storage.tables.store_row import Head

# A queue this long is cheaper to serve by streaming the whole source.
_LONG_QUEUE, _LONGEST_QUEUE = 1000, 1_000_000
# The application's clock and ours may differ by so many microseconds, and ours may be set back as far.
_CLOCK_SLACK = 600_000_000


class Task(NamedTuple):
    """One space as it is stored, and what it is to become."""

    space: Space
    settings: Settings
    span: Span | None
    reads_everything: bool

    @property
    def window_due(self) -> int | None:
        """When the first basket that is on the wrong side of a window of time should have crossed."""
        space, span, length = self.space, self.span, self.settings.window.length
        if not (span and length):
            return None
        due = []
        if space.oldest_counted is not None and space.oldest_counted < span.start:
            due.append(space.oldest_counted + int(length.total_seconds() * 1e6))
        if space.oldest_waiting is not None and space.oldest_waiting <= span.end:
            due.append(space.oldest_waiting)
        return min(due, default=None)

    @property
    def has_own_work(self) -> bool:
        """Whether it needs a sync even if nothing is queued."""
        is_set_anew = self.settings is not self.space.settings and self.settings != self.space.settings
        return self.reads_everything or is_set_anew or self.window_due is not None


@dataclass(frozen=True)
class Pending:
    """Time windows end at `as_of`, if not `now`."""

    head: Head
    reader: SourceReader
    health: SourceHealth
    backlog: Backlog
    as_of: datetime | None = None
    now: datetime = field(default_factory=lambda: datetime.now(UTC))
    started: float = field(default_factory=time.perf_counter)

    @classmethod
    def read(cls, session: Session, head: Head, as_of: datetime | None = None) -> "Pending":
        reader = reader_of(session, head.source)
        return cls(head, reader, *reader.look(), as_of)

    @property
    def has_unqueued_changes(self) -> bool:
        return self.backlog.has_marker or self.health.fingerprint != self.head.fingerprint

    @property
    def _has_long_queue(self) -> bool:
        if self.backlog.changes <= _LONG_QUEUE:
            return False
        spaces = self.head.spaces
        # Otherwise the spaces' sizes say nothing of the source's.
        knows_size = any(not s.settings.where and not (s.settings.window and s.is_built) for s in spaces)
        largest = max(space.transactions for space in spaces) if knows_size else _LONGEST_QUEUE
        return self.backlog.changes > min(largest, _LONGEST_QUEUE)

    def tasks(self, spaces: list[Space], given: Mapping[str, Mapping[str, Any]] | None = None) -> list[Task]:
        """`given` has new settings, by the space's name."""
        for_all, tasks = self.has_unqueued_changes or self._has_long_queue, []
        for space in spaces:
            old = settings = space.settings
            if given and space.name in given:
                settings = check_settings(self.head.source, old.replaced(given[space.name]))
            span = self._span(space, settings) if settings.window.length else None
            admits_others = settings is not old and (
                (old.where, old.window, old.items) != (settings.where, settings.window, settings.items)
            )
            moved_back = span is not None and (
                space.window_start is None
                or space.window_end is None
                or span.start < space.window_start
                or span.end < space.window_end
            )
            tasks.append(
                Task(space, settings, span, for_all or bool(space.is_behind) or admits_others or moved_back)
            )
        return tasks

    def _span(self, space: Space, settings: Settings) -> Span | None:
        span = settings.window.ending(to_micros(self.as_of or self.now))
        if self.as_of or not span:
            return span
        start, end = span.start, span.end + _CLOCK_SLACK
        last_start, last_end = space.window_start or start, space.window_end or end
        if settings.window == space.settings.window and 0 < last_start - start < _CLOCK_SLACK:
            return Span(last_start, max(end, last_end))
        return Span(start, end)


def seconds_until_a_window_moves(head: Head) -> float:
    """Until a basket must leave or enter a window of time that ends now. A stopped space's does not count."""
    due = [math.inf]
    for space in head.spaces:
        if (length := space.settings.window.length) and not space.last_error:
            if space.oldest_counted is not None:
                due.append(space.oldest_counted / 1e6 + length.total_seconds())
            if space.oldest_waiting is not None:
                due.append((space.oldest_waiting - _CLOCK_SLACK) / 1e6)
    return min(due) - time.time()


def check_settings(source: Source, settings: Settings) -> Settings:
    if settings.window.length and source.time is None:
        raise InputError("a window of time needs a time column; attach with `time`")
    if settings.items and not source.is_attached:
        raise InputError("only a store that is attached to your own tables can give a space its own items")
    return settings
