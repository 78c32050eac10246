"""Numbers and options as messages and reports spell them."""

import ast
import re
import shlex
from fractions import Fraction


def counted(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'' if count == 1 else 's'}"


def percent(share: float | Fraction, *, rounded: bool = False) -> str:
    """A setting as it was typed: 0.125%. A measured share is `rounded`: 12.3%, or 0.12% below 1%."""
    value = float(share)
    if not rounded:
        return f"{value * 100:g}%"
    return f"{value:.1%}" if abs(value) >= 0.01 else f"{value * 100:.2g}%"


def keywords(**options: object) -> str:
    """Options with their values, in Python's spelling and in backticks, where `as_flags` finds them."""
    arguments = ", ".join(f"{name}={value!r}" for name, value in options.items())
    return "`" + arguments.replace("`", r"\x60") + "`"


def as_flags(message: str) -> str:
    """A message for the command line: `min_count` is --min-count, and `item=['a', 'b']` two --item."""
    return re.sub(r"`([a-z_]+(?:=[^`]+)?)`", _flags, message)


def _flags(found: re.Match[str]) -> str:
    if "=" not in found[1]:
        return "--" + found[1].replace("_", "-")
    words = []
    try:
        call = ast.parse(f"f({found[1]})", mode="eval").body
        for keyword in getattr(call, "keywords", ()):
            name, given = str(keyword.arg).replace("_", "-"), ast.literal_eval(keyword.value)
            for value in given if isinstance(given, list | tuple) else [given]:
                if isinstance(value, bool):
                    words.append(f"--{name}" if value else f"--no-{name}")
                else:
                    words += [f"--{name}", shlex.quote(str(value))]
    except (SyntaxError, ValueError):
        return found[0]
    return " ".join(words) or found[0]
