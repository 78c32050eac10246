"""Moments. A store keeps them as microseconds since 1970, in UTC."""

from datetime import UTC, date, datetime, timedelta

from fpstore.model.errors import InputError

Moment = str | date | datetime

EPOCH = datetime(1970, 1, 1, tzinfo=UTC)
MICROSECOND = timedelta(microseconds=1)


def parse_moment(value: Moment, name: str = "a time") -> datetime:
    """An ISO date or time, in UTC unless it says otherwise."""
    try:
        moment = value if isinstance(value, datetime) else datetime.fromisoformat(str(value).strip())
        return moment.astimezone(UTC) if moment.tzinfo else moment.replace(tzinfo=UTC)
    except (ValueError, OverflowError):
        raise InputError(f"{name} must be like 2026-03-31 or 2026-03-31 18:00, not {value!r}") from None


def to_micros(moment: datetime) -> int:
    return (moment - EPOCH) // MICROSECOND


def from_micros(micros: int) -> datetime:
    return EPOCH + micros * MICROSECOND


def sql_time(moment: datetime) -> str:
    """A time in UTC as text that both databases read, and that sorts in SQLite."""
    return moment.replace(tzinfo=None).isoformat(" ")
