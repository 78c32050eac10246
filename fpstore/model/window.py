"""Which of the source's baskets a space counts: all, those of the last days, or the last N."""

import re
from dataclasses import dataclass
from datetime import timedelta
from typing import NamedTuple

from fpstore.model.threshold import parse_count
from fpstore.model.times import MICROSECOND, parse_duration

_SECONDS_IN = {"d": 86_400, "h": 3_600, "m": 60}


class Span(NamedTuple):
    """The times that a window of time admits, in microseconds. Both ends are in it."""

    start: int
    end: int


@dataclass(frozen=True, slots=True)
class Window:
    """A `length` of time or a `size` in baskets. With neither it admits every basket, and is false."""

    length: timedelta | None = None
    size: int | None = None

    @classmethod
    def parse(cls, value: str | int | timedelta) -> "Window":
        if isinstance(value, str) and re.fullmatch(r"[0-9]{1,12}", value.strip()):
            value = int(value)
        if isinstance(value, str | timedelta):
            return cls(length=parse_duration(value, "window"))
        return cls(size=parse_count(value, "window"))

    def __bool__(self) -> bool:
        return bool(self.length or self.size)

    def ending(self, end: int) -> Span | None:
        """None unless this is a window of time."""
        return Span(end - self.length // MICROSECOND, end) if self.length else None

    def __str__(self) -> str:
        """As a user would type it."""
        if not self.length:
            return str(self.size or "off")
        seconds = self.length.total_seconds()
        whole = (f"{seconds // size:.0f}{unit}" for unit, size in _SECONDS_IN.items() if seconds % size == 0)
        return next(whole, f"{seconds:.12g}s")
