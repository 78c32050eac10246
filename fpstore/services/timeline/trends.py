"""One itemset over time, from its TID-list and the baskets' days. Needs no engine."""

from datetime import date
from fractions import Fraction
from typing import Any

import numpy as np

from fpstore.model.listing import Listing
from fpstore.model.periods import period_of
from fpstore.model.settings import as_ratio_of_counts
from fpstore.model.threshold import Threshold
from fpstore.model.timeline import Crossing, PeriodSupport
from fpstore.services.query.support import slots_of
from fpstore.services.timeline.periods import Calendar, total_in
from fpstore.storage.session import Session
from fpstore.storage.source.facts import facts_of
from fpstore.storage.tables import chronology
from fpstore.storage.tables.spaces import Space
from fpstore.storage.tables.tidlists import slot_array

_SAMPLED_BASKETS = 1_000


class Trend:
    def __init__(
        self, session: Session, space: Space, calendar: Calendar, items: list[str], threshold: Threshold
    ) -> None:
        self._session, self._space, self._calendar, self._threshold = session, space, calendar, threshold
        self._holds = np.isin(calendar.baskets.slots, slot_array(slots_of(session, space, items)))
        self._counts = calendar.baskets.count_by_day(self._holds)

    def by_period(self, unit: str | None) -> Listing[PeriodSupport]:
        calendar, rows = self._calendar, []
        calendar.require_times()
        for period in calendar.periods(unit):
            support, transactions = total_in(period, self._counts), total_in(period, calendar.counts)
            frequency = support / transactions if transactions else None
            frequent, partial = self._is_frequent(support, transactions), calendar.is_partial(period)
            rows.append(PeriodSupport(period.name, support, transactions, frequency, frequent, partial))
        return Listing(PeriodSupport, rows)

    def spanning_share(self, unit: str | None) -> float:
        """The share of the baskets that have lines in more than one period, from an even sample."""
        baskets, unit = self._calendar.baskets, unit or self._calendar.natural_unit
        keys = baskets.keys[:: -(-len(baskets.keys) // _SAMPLED_BASKETS) or 1].tolist()
        spans = facts_of(self._session, self._space).time_spans(keys) if keys else []
        days = chronology.days_of(np.array([span[1:] for span in spans], np.int64).ravel(), baskets.zone)
        spanning = sum(
            first != chronology.UNDATED and last not in period_of(date.fromordinal(first), unit).days
            for first, last in days.reshape(-1, 2).tolist()
        )
        return spanning / max(1, len(keys))

    def crossings(self) -> Listing[Crossing]:
        """Where the itemset crossed the threshold, had the baskets come one by one in order of time."""
        baskets, rows = self._calendar.baskets, []
        order = baskets.oldest_first()
        supports = np.concatenate([[0], np.cumsum(self._holds[order])])
        is_frequent = self._is_frequent(supports, np.arange(len(supports)))
        for place in np.flatnonzero(np.diff(is_frequent)).tolist():
            change, total = "emerged" if is_frequent[place + 1] else "vanished", place + 1
            basket = baskets.keys.item(order[place]), chronology.moment_of(baskets.times.item(order[place]))
            rows.append(
                Crossing(change, *basket, int(supports[total]), total, self._threshold.min_count(total))
            )
        return Listing(Crossing, rows)

    def _is_frequent(self, support: Any, transactions: Any) -> Any:
        """Takes counts or arrays of them."""
        share = as_ratio_of_counts(self._threshold.share or Fraction(0))
        return (support >= self._threshold.min_count(0)) & (
            support * share.denominator >= transactions * share.numerator
        )
