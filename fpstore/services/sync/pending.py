"""What a sync has to do, found without loading the engine."""

import time
from dataclasses import dataclass, field, replace
from datetime import UTC, datetime
from typing import Any

from fpstore.model.errors import InputError
from fpstore.model.settings import Settings
from fpstore.model.source import Source
from fpstore.model.times import MICROSECOND, to_micros
from fpstore.storage.session import Session, SourceHealth
from fpstore.storage.source import queue
from fpstore.storage.source.queue import Backlog
from fpstore.storage.tables import baskets
from fpstore.storage.tables.spaces import Head, Space

# A queue this long is cheaper to serve by streaming the whole source.
_LONG_QUEUE, _LONGEST_QUEUE = 1000, 1_000_000


@dataclass
class Pending:
    """`as_of` is where time windows end, if not now."""

    head: Head
    health: SourceHealth
    backlog: Backlog
    new_settings: dict[str, Settings] = field(default_factory=dict)
    as_of: datetime | None = None
    frozen: bool = False  # windows stay where they are
    # For spaces under repair: which classes had which ids.
    old_row_keys: dict[int, Any] = field(default_factory=dict)
    now: datetime = field(default_factory=lambda: datetime.now(UTC))
    started: float = field(default_factory=time.perf_counter)

    @classmethod
    def read(cls, session: Session, head: Head, as_of: datetime | None = None) -> "Pending":
        return cls(head, session.inspect(head.source), queue.backlog(session), as_of=as_of)

    def change_settings(self, space: Space, given: dict[str, Any]) -> None:
        self.new_settings[space.name] = check_settings(self.head.source, space.settings.replaced(given))

    def settings(self, space: Space) -> Settings:
        return self.new_settings.get(space.name, space.settings)

    def cutoff(self, space: Space) -> int | None:
        """The time of the oldest basket that the space's window admits."""
        window = self.settings(space).window
        if not window.length:
            return None
        cutoff = to_micros(self.as_of or self.now) - window.length // MICROSECOND
        # A clock that is set back a little does not bring baskets back.
        slipped = (
            not self.as_of
            and window == space.settings.window
            and space.cutoff
            and 0 < space.cutoff - cutoff < 6e8
        )
        return space.cutoff if slipped or self.frozen else cutoff

    @property
    def compares_everything(self) -> bool:
        """Whether the queue cannot be trusted to name every basket that matters."""
        spaces = self.head.spaces
        largest = max((space.transactions for space in spaces), default=0)
        # Otherwise the spaces' sizes say nothing of the source's.
        knows_size = any(not s.settings.where and (not s.settings.window or not s.is_built) for s in spaces)
        return (
            self.backlog.has_marker
            or self.health.fingerprint != self.head.fingerprint
            or self.backlog.changes
            > (min(max(_LONG_QUEUE, largest), _LONGEST_QUEUE) if knows_size else _LONGEST_QUEUE)
            or any(map(self._admits_others, self.head.spaces))
        )

    def for_everything(self) -> "Pending":
        return replace(self, backlog=self.backlog._replace(has_marker=True))

    def _admits_others(self, space: Space) -> bool:
        old, new, cutoff = space.settings, self.settings(space), self.cutoff(space)
        moved_back = cutoff is not None and (space.cutoff is None or cutoff < space.cutoff)
        return moved_back or (old.where, old.window) != (new.where, new.window)

    def oldest_expired(self, session: Session, space: Space) -> float | None:
        """When the first basket that is still stored left the space's time window, in seconds since 1970."""
        cutoff, window = self.cutoff(space), space.settings.window
        oldest = baskets.oldest(session, space, 1) if window.length else []
        if oldest and cutoff is not None and window.length and oldest[0][1] < cutoff:
            return float(oldest[0][1] / 1e6 + window.length.total_seconds())
        return None

    def is_empty(self, session: Session) -> bool:
        return not (
            self.backlog.changes
            or self.compares_everything
            or any(self.settings(space) != space.settings for space in self.head.spaces)
            or any(self.oldest_expired(session, space) is not None for space in self.head.spaces)
        )


def check_settings(source: Source, settings: Settings) -> Settings:
    if settings.window.length and source.time is None:
        raise InputError("a window of time needs a time column; attach with --time")
    return settings
