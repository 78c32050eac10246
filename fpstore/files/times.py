"""Dates and times as people spell them."""

import re
from datetime import datetime, time, timedelta
from functools import lru_cache

from fpstore.model.times import EPOCH

_CLOCK = re.compile(r"(?:[ T,]+|(?<=日))(?=\d{1,2}:\d\d)")
_TWELVE_HOURS = re.compile(r"(\d+)(:[\d:.]+) ?([AP])\.?M\.?(.*)", re.IGNORECASE)
_YEAR_FIRST = ("%Y %m %d", "%Y %b %d")
_NAMED_MONTH = ("%d %b %Y", "%d %B %Y", "%b %d %Y", "%B %d %Y", "%d %b %y")
# Seconds since 1970, from 1973 to 2286, with their fraction after a point or as 3, 6 or 9 more digits.
_UNIX = re.compile(r"(\d{9,10})(?:[.,](\d+)|(\d{3}|\d{6}|\d{9}))?")
_COMPACT = re.compile(r"\d{8}|\d{14}|(19|20)\d{10}")

Readings = tuple[datetime | None, datetime | None]


def parse_time(text: str) -> Readings:
    """The time that the text means read day-first and month-first; None where it means none."""
    try:
        moment = _from_digits(text) or datetime.fromisoformat(text)
        return moment, moment
    except ValueError:
        pass
    day, *clock = _CLOCK.split(" ".join(text.split()), maxsplit=1)
    try:
        at = _parse_clock(clock[0]) if clock else time()
    except ValueError:
        return None, None
    first, second = _parse_day(day)
    return first and datetime.combine(first, at), second and datetime.combine(second, at)


def _from_digits(text: str) -> datetime | None:
    if _COMPACT.fullmatch(text):
        return datetime.strptime(text.ljust(14, "0"), "%Y%m%d%H%M%S")
    if unix := _UNIX.fullmatch(text):
        fraction = (unix[2] or unix[3] or "").ljust(6, "0")[:6]
        return EPOCH + timedelta(seconds=int(unix[1]), microseconds=int(fraction))
    return None


@lru_cache(maxsize=4096)
def _parse_day(text: str) -> Readings:
    words = " ".join(re.sub(r"[-/.,年月日]", " ", text).split())
    if day := _first_fit(words, _YEAR_FIRST + _NAMED_MONTH):
        return day, day
    return _first_fit(words, ("%d %m %Y", "%d %m %y")), _first_fit(words, ("%m %d %Y", "%m %d %y"))


def _first_fit(text: str, formats: tuple[str, ...]) -> datetime | None:
    for spelling in formats:
        try:
            return datetime.strptime(text, spelling)
        except ValueError:
            continue
    return None


@lru_cache(maxsize=100_000)
def _parse_clock(text: str) -> time:
    if (twelve := _TWELVE_HOURS.fullmatch(text)) and int(twelve[1]) <= 12:
        text = f"{int(twelve[1]) % 12 + 12 * (twelve[3] in 'Pp')}{twelve[2]}{twelve[4]}"
    text = re.sub("(UTC|GMT)(?=[-+])", "", text.replace(" ", "")).replace("UTC", "Z").replace("GMT", "Z")
    return time.fromisoformat("0" + text if text[1] == ":" else text)


def date_part(text: str) -> str:
    """A date cell without the midnight that spreadsheets and frames add to it."""
    return re.sub(r"[ T]00:00(:00(\.0+)?)?Z?$", "", text)
