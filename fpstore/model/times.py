"""Moments. A store keeps them as microseconds since 1970, in UTC."""

import re
from datetime import UTC, date, datetime, timedelta
from zoneinfo import ZoneInfo

from fpstore.model.errors import InputError

Moment = str | date | datetime
Duration = str | timedelta

EPOCH = datetime(1970, 1, 1, tzinfo=UTC)
MICROSECOND = timedelta(microseconds=1)

_UNITS = {"s": "seconds", "m": "minutes", "h": "hours", "d": "days", "w": "weeks"}
_LONGEST = timedelta(days=365_000)


def parse_duration(value: Duration, name: str) -> timedelta:
    found = re.fullmatch(r"(\d{1,7}(?:\.\d+)?)\s*([smhdw])", str(value).strip())
    duration = timedelta(**{_UNITS[found[2]]: float(found[1])}) if found else value
    if not isinstance(duration, timedelta) or not timedelta(0) < duration <= _LONGEST:
        raise InputError(f"{name} must be a length of time such as 90s, 15m, 26h, 30d or 4w, not {value!r}")
    return duration


def parse_moment(value: Moment, name: str = "a time", zone: str | None = None) -> datetime:
    """An ISO date or time, in UTC. One without an offset is read in `zone`, or else as UTC."""
    try:
        moment = value if isinstance(value, datetime) else datetime.fromisoformat(str(value).strip())
        return (
            moment if moment.tzinfo else moment.replace(tzinfo=ZoneInfo(zone) if zone else UTC)
        ).astimezone(UTC)
    except (ValueError, OverflowError) as error:
        raise InputError(f"{name} must be like 2026-03-31 or 2026-03-31 18:00, not {value!r}") from error


def to_micros(moment: datetime) -> int:
    return (moment - EPOCH) // MICROSECOND


def from_micros(micros: int) -> datetime:
    return EPOCH + micros * MICROSECOND


def sql_time(moment: datetime) -> str:
    """A time in UTC as text that both databases read, and that sorts in SQLite."""
    return moment.replace(tzinfo=None).isoformat(" ")
