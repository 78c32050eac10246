"""Support thresholds, in exact arithmetic on the decimal as typed."""

from dataclasses import dataclass
from decimal import Decimal, InvalidOperation
from fractions import Fraction
from numbers import Integral

from fpstore.model.errors import InputError

Share = str | float | Decimal | Fraction

MAX_COUNT = 2**31 - 1
DEFAULT_TARGET = 10_000
# At a count of 1, every basket is a pattern.
LOWEST_CHOSEN_COUNT = 2


def parse_share(value: Share, name: str, *, allow_zero: bool = False, hint: str = "") -> Fraction:
    """Read `"1%"`, `0.01` or `"0.01"` as the exact fraction 1/100."""
    text = str(value).strip()
    try:
        if isinstance(value, Fraction):
            share = value
        else:
            number = Decimal(text.removesuffix("%"))
            # A huge exponent would take minutes to expand.
            if number and abs(number.adjusted()) > 30:
                raise ValueError(text)
            share = Fraction(number) / (100 if text.endswith("%") else 1)
    except (InvalidOperation, ValueError, OverflowError) as error:
        raise InputError(f"{name} must be a share such as 1% or 0.01, not {value!r}") from error
    if not 0 <= share <= 1 or (share == 0 and not allow_zero):
        lowest = "at least 0" if allow_zero else "above 0"
        example = f"{text}%" if 1 < share <= 100 and not text.endswith("%") else "10%"
        raise InputError(
            f"{name} must be {lowest} and at most 1, not {text}; write {example} for a share{hint}"
        )
    return share


def parse_count(value: object, name: str) -> int:
    if isinstance(value, bool) or not isinstance(value, Integral) or not 1 <= int(value) <= MAX_COUNT:
        raise InputError(f"{name} must be a whole number from 1 to {MAX_COUNT:,}, not {value!r}")
    return int(value)


def count_at(share: Fraction, total: int) -> int:
    """max(1, ceil(share * total))."""
    return max(1, -(-share.numerator * total // share.denominator))


@dataclass(frozen=True, slots=True)
class Threshold:
    """The higher of a `share` of the transactions and a `count`, of which either may be missing.

    With a `target`, that is only a floor: the engine chooses the minimum count, so as to keep at most
    so many generators.
    """

    share: Fraction | None = None
    count: int | None = None
    target: int | None = None

    @classmethod
    def parse(
        cls,
        min_support: Share | None = None,
        min_count: int | None = None,
        target_patterns: int | None = None,
    ) -> "Threshold":
        """With nothing given, the default target."""
        return cls(target=DEFAULT_TARGET).replaced(min_support, min_count, target_patterns)

    def replaced(
        self,
        min_support: Share | None = None,
        min_count: int | None = None,
        target_patterns: int | None = None,
    ) -> "Threshold":
        """The threshold given, which keeps no part of this one; or this one if none is."""
        if min_support is None and min_count is None and target_patterns is None:
            return self
        hint = ", or use min_count for a count"
        return Threshold(
            None if min_support is None else parse_share(min_support, "min_support", hint=hint),
            None if min_count is None else parse_count(min_count, "min_count"),
            None if target_patterns is None else parse_count(target_patterns, "target_patterns"),
        )

    def min_count(self, transactions: int) -> int:
        """With a target, the lowest that may be chosen."""
        lowest = max(self.count or 1, LOWEST_CHOSEN_COUNT if self.target else 1)
        return max(lowest, count_at(self.share, transactions)) if self.share else lowest

    def as_share(self, min_count: int, transactions: int) -> "Threshold":
        """For a part of a space's baskets: a target becomes the share that it chose for the whole."""
        if not self.target:
            return self
        return Threshold(Fraction(min_count, max(min_count, transactions)), self.min_count(0))
