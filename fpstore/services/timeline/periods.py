"""How a space's baskets fall into periods, and which periods they cover only in part."""

from collections import Counter
from datetime import date, datetime

from fpstore.model.errors import InputError
from fpstore.model.periods import Period, periods_covering
from fpstore.model.source import Source
from fpstore.storage.session import Session
from fpstore.storage.tables import chronology
from fpstore.storage.tables.block_format import Stored
from fpstore.storage.tables.spaces import Space

_MOST_DAYS_BY_DAY, _MOST_DAYS_BY_WEEK = 42, 280


def total_in(period: Period, counts_by_day: Counter[int]) -> int:
    return sum(counts_by_day[day] for day in period.days)


class Calendar:
    def __init__(self, session: Session, space: Space, stored: Stored | None = None) -> None:
        self._source: Source = session.known.source or Source()
        self._space = space
        self.baskets = chronology.Chronology(session, space, stored)
        self.counts = self.baskets.count_by_day()
        dated = self.counts.keys() - {chronology.UNDATED} if self._source.time else set()
        self._days = range(min(dated), max(dated) + 1) if dated else range(0)

    def require_times(self) -> None:
        if self._source.time is None:
            raise InputError("periods need a time column; attach with --time")

    @property
    def extent(self) -> tuple[date, date] | None:
        """The first and the last day with a basket."""
        return (date.fromordinal(self._days[0]), date.fromordinal(self._days[-1])) if self._days else None

    @property
    def natural_unit(self) -> str:
        days = len(self._days)
        return "day" if days <= _MOST_DAYS_BY_DAY else "week" if days <= _MOST_DAYS_BY_WEEK else "month"

    def periods(self, unit: str | None) -> list[Period]:
        """Oldest first, empty ones too."""
        return list(periods_covering(*self.extent, unit or self.natural_unit)) if self.extent else []

    def is_partial(self, period: Period) -> bool:
        """Whether it reaches past the data's days, into today, or into a day that the window cuts."""
        first_whole = self._days.start + self._window_cuts_first_day()
        end = min(self._days.stop, datetime.now(self.baskets.zone).toordinal())
        return period.days.start < first_whole or period.days.stop > end

    def _window_cuts_first_day(self) -> bool:
        if (
            self._days
            and self._space.window_start is not None
            and chronology.moment_of(self._space.window_start)
        ):
            return self._space.window_start > chronology.midnight(self._days.start, self.baskets.zone)
        return self._space.settings.window.size == self._space.transactions
