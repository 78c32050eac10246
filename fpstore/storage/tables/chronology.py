"""A space's baskets by time, then key. A *day* is a date's ordinal; baskets with no date come first."""

from collections import Counter
from collections.abc import Iterable, Iterator
from datetime import UTC, date, datetime, time
from itertools import islice

from fpstore.model.periods import LAST_DAY, Period
from fpstore.model.times import EPOCH, from_micros, to_micros
from fpstore.storage.session import ROWS_AT_A_TIME, SPACE_IDS, Row, Session
from fpstore.storage.tables.baskets import STORED, WHOLE_ROWS
from fpstore.storage.tables.spaces import Space

UNDATED = 0

_MICROS_IN_A_DAY = 86_400_000_000
_EARLIEST = to_micros(datetime.combine(date.min, time.min, UTC))
_LATEST = to_micros(datetime.combine(LAST_DAY, time.max, UTC))
_DAY = (
    f"CASE WHEN occurred_at BETWEEN {_EARLIEST} AND {_LATEST}"
    f" THEN (occurred_at + {EPOCH.toordinal() * _MICROS_IN_A_DAY}) / {_MICROS_IN_A_DAY} ELSE {UNDATED} END"
)
_SLOT = f"basket_id % {SPACE_IDS}"
_IN_SPACE = "AND basket_id BETWEEN ? AND ?"
_OF_SPACE, _WHOLE_ROWS = f"{STORED} {_IN_SPACE}", f"{WHOLE_ROWS} {_IN_SPACE}"


def moment_of(micros: int | None) -> datetime | None:
    return from_micros(micros) if micros is not None and _EARLIEST <= micros <= _LATEST else None


def count_by_day(session: Session, space: Space) -> Counter[int]:
    return Counter(dict(session.rows(f"SELECT {_DAY}, count(*) {_OF_SPACE} GROUP BY 1", *space.id_range)))


def count_slots_by_day(session: Session, space: Space, slots: Iterable[int]) -> Counter[int]:
    query = f"SELECT {_DAY}, count(*) FROM fpstore_baskets WHERE basket_id IN (?) GROUP BY 1"
    counts: Counter[int] = Counter()
    ids = map(space.first_id.__add__, slots)
    while part := list(islice(ids, ROWS_AT_A_TIME)):
        for day, count in session.among(query, part):
            counts[day] += count
    return counts


def slots_on_days(session: Session, space: Space, days: Iterable[int]) -> Iterator[list[Row]]:
    """(day, slot), oldest first."""
    return session.stream(
        f"SELECT {_DAY}, {_SLOT} {_OF_SPACE} AND {_DAY} IN ({', '.join(map(str, days))})"
        " ORDER BY 1, occurred_at NULLS FIRST, basket",
        *space.id_range,
    )


def baskets_in(session: Session, space: Space, period: Period) -> Iterator[list[Row]]:
    return session.stream(
        f"{_WHOLE_ROWS} AND {_DAY} BETWEEN ? AND ?", *space.id_range, period.days[0], period.days[-1]
    )


def newest(session: Session, space: Space, count: int) -> Iterator[list[Row]]:
    """Newest first."""
    order = f"ORDER BY {_DAY} DESC, occurred_at DESC NULLS LAST, basket DESC"
    # SQLite sorts more slowly under a limit, even one that leaves nothing out.
    limit = f"LIMIT {count:d}" if count < space.transactions else ""
    return session.stream(f"{_WHOLE_ROWS} {order} {limit}", *space.id_range)
