"""Support thresholds, in exact arithmetic on the decimal as typed."""

from dataclasses import dataclass
from decimal import Decimal, InvalidOperation
from fractions import Fraction
from numbers import Integral

from fpstore.model.errors import InputError

Share = str | float | Decimal | Fraction

MAX_COUNT = 2**31 - 1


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
    except (InvalidOperation, ValueError, OverflowError):
        raise InputError(f"{name} must be a share such as 1% or 0.01, not {value!r}") from None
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
    """A share of the transactions or a count; exactly one is set."""

    share: Fraction | None = None
    count: int | None = None

    @classmethod
    def parse(cls, min_support: Share | None = None, min_count: int | None = None) -> "Threshold":
        if (min_support is None) == (min_count is None):
            raise InputError("give exactly one of min_support (a share such as 1%) and min_count (a count)")
        if min_support is None:
            return cls(count=parse_count(min_count, "min_count"))
        return cls(share=parse_share(min_support, "min_support", hint=", or use min_count for a count"))

    def replaced(self, min_support: Share | None = None, min_count: int | None = None) -> "Threshold":
        """The threshold given, or this one if none is."""
        if min_support is None and min_count is None:
            return self
        return Threshold.parse(min_support, min_count)

    def min_count(self, transactions: int) -> int:
        if self.share is not None:
            return count_at(self.share, transactions)
        assert self.count is not None
        return self.count
