"""Numbers as messages and reports spell them."""

from fractions import Fraction


def counted(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'' if count == 1 else 's'}"


def percent(share: float | Fraction, *, rounded: bool = False) -> str:
    """A setting as it was typed: 0.125%. A measured share is `rounded`: 12.3%, or 0.12% below 1%."""
    if not rounded:
        return f"{float(share) * 100:g}%"
    return f"{float(share):.1%}" if abs(share) >= 0.01 else f"{float(share) * 100:.2g}%"
