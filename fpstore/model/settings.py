"""The settings of one space."""

import re
from dataclasses import dataclass, replace
from datetime import timedelta
from fractions import Fraction
from typing import Any

from fpstore.model.errors import InputError
from fpstore.model.threshold import MAX_COUNT, Threshold, parse_count, parse_share

DEFAULT_SPACE = "default"
DEFAULT_BORDER_FLOOR = Fraction(4, 5)
DEFAULT_MAX_PATTERNS = 2_000_000
# Takes away a setting that is optional.
OFF = "off"

_UNITS = {"s": "seconds", "m": "minutes", "h": "hours", "d": "days", "w": "weeks"}
_LONGEST = timedelta(days=365_000)


def parse_duration(value: str | timedelta, name: str) -> timedelta:
    found = re.fullmatch(r"(\d{1,7}(?:\.\d+)?)\s*([smhdw])", str(value).strip())
    duration = timedelta(**{_UNITS[found[2]]: float(found[1])}) if found else value
    if not isinstance(duration, timedelta) or not timedelta(0) < duration <= _LONGEST:
        raise InputError(f"{name} must be a length of time such as 90s, 15m, 26h, 30d or 4w, not {value!r}")
    return duration


def parse_window(value: str | int | timedelta) -> timedelta | int:
    """A length of time, or a number of transactions."""
    if isinstance(value, str) and re.fullmatch(r"[0-9]{1,12}", value.strip()):
        value = int(value)
    return (
        parse_duration(value, "window")
        if isinstance(value, str | timedelta)
        else parse_count(value, "window")
    )


def check_space_name(name: str) -> str:
    if not isinstance(name, str) or not 0 < len(name) <= 100 or not name.isprintable():
        raise InputError(f"a space's name must be 1 to 100 printable characters, not {name!r}")
    return name


def as_ratio_of_counts(share: Fraction) -> Fraction:
    """The least ratio of two counts that is at least `share`, which SQL can compare in 64 bits."""
    near = share.limit_denominator(MAX_COUNT)
    if near >= share:
        return near
    # The next term of the Farey sequence.
    a, b = near.numerator, near.denominator
    denominator = MAX_COUNT - (MAX_COUNT + pow(a, -1, b)) % b
    return Fraction((a * denominator + 1) // b, denominator)


@dataclass(frozen=True, slots=True)
class Settings:
    threshold: Threshold
    min_confidence: Fraction | None = None
    border_floor: Fraction = DEFAULT_BORDER_FLOOR
    class_tidlists: bool = False
    max_patterns: int = DEFAULT_MAX_PATTERNS
    window: timedelta | int | None = None
    where: str | None = None
    history: timedelta = timedelta(days=90)
    history_versions: int = 1000

    @classmethod
    def parse(cls, min_support: Any = None, min_count: Any = None, **given: Any) -> "Settings":
        return cls(Threshold.parse(min_support, min_count)).replaced(**given)

    def replaced(self, min_support: Any = None, min_count: Any = None, **given: Any) -> "Settings":
        """These settings with those given. None leaves a setting as it is."""
        changed: dict[str, Any] = {"threshold": self.threshold.replaced(min_support, min_count)}
        for name, value in given.items():
            if name not in _PARSERS:
                known = ", ".join(["min_support", "min_count", *_PARSERS])
                raise InputError(f"{name} is not a setting; the settings are {known}")
            if value == OFF and name in ("min_confidence", "window", "where"):
                changed[name] = None
            elif value is not None:
                changed[name] = _PARSERS[name](value)
        return replace(self, **changed)


def _parse_flag(value: object) -> bool:
    if not isinstance(value, bool):
        raise InputError(f"class_tidlists must be True or False, not {value!r}")
    return value


def _parse_condition(value: object) -> str:
    if not isinstance(value, str) or not value.strip():
        raise InputError(f"where must be an SQL condition, not {value!r}")
    return value


_PARSERS: dict[str, Any] = {
    "min_confidence": lambda value: as_ratio_of_counts(parse_share(value, "min_confidence", allow_zero=True)),
    "border_floor": lambda value: parse_share(value, "border_floor", allow_zero=True),
    "class_tidlists": _parse_flag,
    "max_patterns": lambda value: parse_count(value, "max_patterns"),
    "window": parse_window,
    "where": _parse_condition,
    "history": lambda value: parse_duration(value, "history"),
    "history_versions": lambda value: parse_count(value, "history_versions"),
}
