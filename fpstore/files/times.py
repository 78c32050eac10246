"""Dates and times as people spell them."""

import re
from datetime import UTC, datetime, time, timedelta
from functools import lru_cache

_CLOCK = re.compile(r"(?:[ T,]+|(?<=日))(?=\d{1,2}:\d\d)")
_TWELVE_HOURS = re.compile(r"(\d+)(:[\d:.]+) ?([AP])\.?M\.?(.*)", re.IGNORECASE)
_YEAR_FIRST = ("%Y %m %d", "%Y %b %d")
_NAMED_MONTH = ("%d %b %Y", "%d %B %Y", "%b %d %Y", "%B %d %Y", "%d %b %y")
_EPOCH = datetime(1970, 1, 1)

Readings = tuple[datetime | None, datetime | None]


def parse_time(text: str) -> Readings:
    """The naive UTC time that the text means read day-first and month-first; None where it means none."""
    try:
        moment = _from_digits(text) if text.isdigit() else _in_utc(datetime.fromisoformat(text))
        return moment, moment
    except (ValueError, OverflowError):
        pass
    day, *clock = _CLOCK.split(text, maxsplit=1)
    try:
        at = _parse_clock(clock[0]) if clock else time()
        first, second = _parse_day(day)
        return first and _in_utc(datetime.combine(first, at)), second and _in_utc(
            datetime.combine(second, at)
        )
    except (ValueError, OverflowError):
        return None, None


def _in_utc(moment: datetime) -> datetime:
    return moment if moment.tzinfo is None else moment.astimezone(UTC).replace(tzinfo=None)


def _from_digits(text: str) -> datetime:
    if len(text) in (10, 13):
        return _EPOCH + timedelta(milliseconds=int(text.ljust(13, "0")))
    if len(text) in (8, 14):
        return datetime.strptime(text.ljust(14, "0"), "%Y%m%d%H%M%S")
    raise ValueError(text)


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
    text = text.replace("UTC", "").replace("GMT", "").replace(" ", "")
    return time.fromisoformat("0" + text if text[1] == ":" else text)


def date_part(text: str) -> str:
    """A date cell without the midnight that spreadsheets and frames add to it."""
    return re.sub(r"[ T]00:00(:00(\.0+)?)?$", "", text)
