"""One itemset over time, from its TID-list and the database's own counts by day. Needs no engine."""

from collections import Counter
from collections.abc import Iterator
from fractions import Fraction
from typing import Any

import numpy as np
from pyroaring import BitMap

from fpstore.model.listing import Listing
from fpstore.model.settings import as_ratio_of_counts
from fpstore.model.threshold import Threshold
from fpstore.model.timeline import Crossing, PeriodSupport
from fpstore.services.query.support import slots_of
from fpstore.services.timeline.periods import Calendar, total_in
from fpstore.storage.session import Session
from fpstore.storage.tables import baskets, chronology
from fpstore.storage.tables.spaces import Space


class Trend:
    def __init__(
        self, session: Session, space: Space, calendar: Calendar, items: list[str], threshold: Threshold
    ) -> None:
        self._session, self._space, self._calendar, self._threshold = session, space, calendar, threshold
        self._slots: BitMap = slots_of(session, space, items)
        self._counts: Counter[int] = chronology.count_slots_by_day(session, space, self._slots)

    def by_period(self, unit: str | None) -> Listing[PeriodSupport]:
        calendar, rows = self._calendar, []
        calendar.require_times()
        for period in calendar.periods(unit):
            support, transactions = total_in(period, self._counts), total_in(period, calendar.counts)
            frequency = support / transactions if transactions else None
            frequent, partial = self._is_frequent(support, transactions), calendar.is_partial(period)
            rows.append(PeriodSupport(period.name, support, transactions, frequency, frequent, partial))
        return Listing(PeriodSupport, rows)

    def crossings(self) -> Listing[Crossing]:
        """Where the itemset crossed the threshold, had the baskets come one by one in order of time."""
        found = list(self._crossing_slots())
        stored = baskets.in_slots(self._session, self._space, [slot for slot, *_ in found])
        basket_in = {slot: (key, chronology.moment_of(time)) for key, time, _, slot in stored}
        rows = []
        for slot, support, transactions in found:
            change = "emerged" if self._is_frequent(support, transactions) else "vanished"
            min_count = self._threshold.min_count(transactions)
            rows.append(Crossing(change, *basket_in[slot], support, transactions, min_count))
        return Listing(Crossing, rows)

    def _is_frequent(self, support: Any, transactions: Any) -> Any:
        """Takes counts or arrays of them."""
        share = as_ratio_of_counts(self._threshold.share or Fraction(0))
        return (support >= self._threshold.min_count(0)) & (
            support * share.denominator >= transactions * share.numerator
        )

    def _doubtful_days(self) -> dict[int, tuple[int, int]]:
        """(support, transactions) at the start of each day whose totals do not rule out a crossing."""
        doubtful, support, transactions = {}, 0, 0
        for day, count in sorted(self._calendar.counts.items()):
            gain = self._counts[day]
            at_best = self._is_frequent(support + gain, transactions + gain)
            if at_best != self._is_frequent(support, transactions + count - gain):
                doubtful[day] = support, transactions
            support, transactions = support + gain, transactions + count
        return doubtful

    def _crossing_slots(self) -> Iterator[tuple[int, int, int]]:
        """(slot, support, transactions), reading only the doubtful days."""
        so_far, holders = self._doubtful_days(), np.array(self._slots.to_array())
        for rows in chronology.slots_on_days(self._session, self._space, so_far) if so_far else ():
            days, slots = np.array(rows, np.int64).T
            holds = np.isin(slots, holders)
            for places in np.split(np.arange(len(days)), np.flatnonzero(np.diff(days)) + 1):
                day = int(days[places[0]])
                supports = so_far[day][0] + np.concatenate([[0], np.cumsum(holds[places])])
                totals = so_far[day][1] + np.arange(len(supports))
                for place in np.flatnonzero(np.diff(self._is_frequent(supports, totals))):
                    yield int(slots[places[place]]), int(supports[place + 1]), int(totals[place + 1])
                so_far[day] = int(supports[-1]), int(totals[-1])
