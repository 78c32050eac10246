"""The settings of one space."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field, replace
from datetime import timedelta
from fractions import Fraction
from functools import partial
from typing import Any, Literal, TypedDict

from fpstore.model.errors import InputError
from fpstore.model.options import Names, check_options, picked
from fpstore.model.source import ItemColumns
from fpstore.model.threshold import MAX_COUNT, Share, Threshold, parse_count, parse_share
from fpstore.model.times import Duration, parse_duration
from fpstore.model.window import Window

DEFAULT_SPACE = "default"
DEFAULT_BORDER_FLOOR = Fraction(4, 5)
DEFAULT_MAX_PATTERNS = DEFAULT_MAX_RULES = 2_000_000
MAX_PARTNERS = 1000
# Takes away a setting that is optional.
OFF = "off"
Off = Literal["off"]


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


class ThresholdOptions(TypedDict, total=False):
    min_support: Share | None
    min_count: int | None
    target_patterns: int | None


class MiningOptions(ThresholdOptions, total=False):
    border_floor: Share | None
    max_patterns: int | None
    max_size: int | Off | None


class KeepingOptions(MiningOptions, total=False):
    """The settings that every way of making a space takes."""

    min_confidence: Share | None
    max_rules: int | None
    partners: int | Off | None
    class_tidlists: bool | None
    window: Duration | int | None
    history: Duration | None
    history_versions: int | None


class SettingsOptions(KeepingOptions, total=False):
    where: str | None


class SpaceOptions(SettingsOptions, total=False):
    """The last three give a space of an attached store its own items."""

    item: Names | None
    attribute: Names | None
    level: Names | None


@dataclass(frozen=True, slots=True)
class Settings:
    """`items` is None where the space has the items that the store was attached with."""

    threshold: Threshold = field(default_factory=Threshold.parse)
    min_confidence: Fraction | None = None
    border_floor: Fraction = DEFAULT_BORDER_FLOOR
    class_tidlists: bool = False
    max_patterns: int = DEFAULT_MAX_PATTERNS
    max_rules: int = DEFAULT_MAX_RULES
    max_size: int | None = None
    partners: int | None = None
    window: Window = field(default_factory=Window)
    where: str | None = None
    items: ItemColumns | None = None
    history: timedelta = timedelta(days=90)
    history_versions: int = 1000

    def replaced(self, given: Mapping[str, Any]) -> "Settings":
        """These settings with some `SpaceOptions`. None leaves a setting as it is."""
        check_options(given, SpaceOptions)
        changed: dict[str, Any] = {
            "threshold": self.threshold.replaced(**picked(given, ThresholdOptions)),
            "items": ItemColumns.parse(given) or self.items,
        }
        for name, value in given.items():
            if name in _CAN_BE_OFF and isinstance(value, str) and value == OFF:
                changed[name] = getattr(Settings(), name)
            elif name in _PARSERS and value is not None:
                changed[name] = _PARSERS[name](value)
        return replace(self, **changed)

    def at(self, min_count: int) -> "Settings":
        """For patterns that are known to fit: these settings at one count, with no limits."""
        return replace(
            self, threshold=Threshold(count=min_count), max_patterns=MAX_COUNT, max_rules=MAX_COUNT
        )


def _parse_flag(value: object) -> bool:
    if not isinstance(value, bool):
        raise InputError(f"class_tidlists must be True or False, not {value!r}")
    return value


def _parse_condition(value: object) -> str:
    if not isinstance(value, str) or not value.strip():
        raise InputError(f"where must be an SQL condition, not {value!r}")
    return value


def _parse_partners(value: object) -> int:
    if (count := parse_count(value, "partners")) > MAX_PARTNERS:
        raise InputError(f"partners must be at most {MAX_PARTNERS:,}, not {count:,}")
    return count


_CAN_BE_OFF = ("min_confidence", "window", "where", "max_size", "partners")
_COUNTS = ("max_patterns", "max_rules", "max_size", "history_versions")
_PARSERS: dict[str, Callable[[Any], object]] = {
    "min_confidence": lambda value: as_ratio_of_counts(parse_share(value, "min_confidence", allow_zero=True)),
    "border_floor": lambda value: parse_share(value, "border_floor", allow_zero=True),
    "class_tidlists": _parse_flag,
    "partners": _parse_partners,
    "window": Window.parse,
    "where": _parse_condition,
    "history": lambda value: parse_duration(value, "history"),
    **{name: partial(parse_count, name=name) for name in _COUNTS},
}
