"""The rows of answers about change over time."""

from collections.abc import Callable, Iterable
from datetime import datetime
from functools import cached_property
from typing import NamedTuple

from fpstore.model.listing import Listing
from fpstore.model.patterns import Items
from fpstore.model.source import Key


def frequency(support: int | None, transactions: int) -> float | None:
    """The share of the baskets, if there are any."""
    return None if support is None or not transactions else support / transactions


class Run(NamedTuple):
    """One sync, as in `fp_runs`."""

    version: int
    finished_at: datetime
    inserted: int
    deleted: int
    transactions: int
    min_count: int
    seconds: float

    @property
    def old_transactions(self) -> int:
        return self.transactions - self.inserted + self.deleted


class SweepPoint(NamedTuple):
    """What one threshold would give. Past `max_patterns` there are no counts, and `note` says so."""

    min_support: float | None
    min_count: int
    classes: int | None = None
    generators: int | None = None
    winners: int | None = None
    losers: int | None = None
    note: str | None = None


class PeriodSupport(NamedTuple):
    period: str
    support: int
    transactions: int
    frequency: float | None  # None if the period has no baskets
    frequent: bool  # among the period's own baskets
    partial: bool  # the data covers only part of the period


class Crossing(NamedTuple):
    """The basket with which an itemset emerged or vanished. The counts are of all baskets up to it."""

    change: str
    tid: Key
    occurred_at: datetime | None
    support: int
    transactions: int
    min_count: int


class WalkStep(NamedTuple):
    """The state at the end of a period, and how many closed patterns emerged and vanished during it."""

    period: str
    last_tid: Key
    occurred_at: datetime | None
    transactions: int
    min_count: int
    classes: int
    emerged: int
    vanished: int


class WalkEvent(NamedTuple):
    """A closed pattern's counts at the start and the end of the period in which it crossed the threshold."""

    period: str
    change: str
    items: Items
    old_support: int
    new_support: int


class Walk(Listing[WalkStep]):
    """Steps, newest first. `stopped` says why, if they end before they were meant to."""

    def __init__(
        self, steps: Iterable[WalkStep], events: Callable[[], Iterable[WalkEvent]], stopped: str | None = None
    ) -> None:
        super().__init__(WalkStep, steps)
        self._events, self.stopped = events, stopped

    @cached_property
    def events(self) -> Listing[WalkEvent]:
        """What emerged or vanished in each step."""
        return Listing(WalkEvent, self._events(), self.labels)
