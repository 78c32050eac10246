"""Runs of whole days."""

import calendar
import re
from collections.abc import Iterator
from datetime import date, timedelta
from typing import Literal, NamedTuple

from fpstore.model.errors import InputError

Unit = Literal["day", "week", "month"]
UNITS: tuple[Unit, ...] = ("day", "week", "month")
# A year short of the last date, so that every period has a day after it.
LAST_DAY = date(9998, 12, 31)
ONE_DAY = timedelta(days=1)


class Period(NamedTuple):
    name: str
    first: date
    last: date

    @property
    def days(self) -> range:
        """As ordinals."""
        return range(self.first.toordinal(), self.last.toordinal() + 1)


def period_of(day: date, unit: str) -> Period:
    """The day itself, its ISO week or its month."""
    if unit == "day":
        return Period(day.isoformat(), day, day)
    if unit == "week":
        year, week, weekday = day.isocalendar()
        monday = day - (weekday - 1) * ONE_DAY
        return Period(f"{year:04}-W{week:02}", monday, monday + 6 * ONE_DAY)
    length = calendar.monthrange(day.year, day.month)[1]
    return Period(day.isoformat()[:7], day.replace(day=1), day.replace(day=length))


def periods_covering(first: date, last: date, unit: str) -> Iterator[Period]:
    while first <= last:
        yield (period := period_of(first, unit))
        first = period.last + ONE_DAY


def check_unit(unit: str | None) -> str | None:
    if unit is not None and unit not in UNITS:
        raise InputError(f"`by` must be one of {', '.join(UNITS)}, not {unit!r}")
    return unit


def parse_period(value: str | int | date) -> Period:
    """A year, month, ISO week or day, or two of them around `..`, both included."""
    name = str(value).strip()
    try:
        start, dots, end = name.partition("..")
        period = Period(name, _single(start).first, _single(end if dots else start).last)
    except (ValueError, OverflowError) as error:
        raise InputError(
            "a period must be like 2017, 2017-02, 2017-W05, 2017-02-01 or 2017-02-01..2017-02-14,"
            f" not {name!r}"
        ) from error
    if period.first > period.last:
        raise InputError(f"the period {name} ends before it starts")
    return period


def _single(text: str) -> Period:
    if re.fullmatch(r"\d{4}", text):
        return Period(text, date(int(text), 1, 1), date(int(text), 12, 31))
    if re.fullmatch(r"\d{4}-W\d\d", text):
        return period_of(date.fromisoformat(f"{text}-1"), "week")
    if re.fullmatch(r"\d{4}-\d\d", text):
        return period_of(date.fromisoformat(f"{text}-01"), "month")
    return period_of(date.fromisoformat(text), "day")
