"""Keyword options. Each group is a TypedDict, which type checkers read and which is checked when run."""

from collections.abc import Iterable, Mapping
from typing import Any

from fpstore.model.errors import InputError

# A repeatable option takes one name or several.
Names = str | Iterable[str]


def as_names(value: object) -> tuple[str, ...]:
    if value is None:
        return ()
    if isinstance(value, str) or not isinstance(value, Iterable):
        return (str(value),)
    return tuple(map(str, value))


def check_options(given: Iterable[str], *groups: type) -> None:
    """Refuse a name that is in none of the groups."""
    for name in given:
        if not any(name in group.__annotations__ for group in groups):
            from difflib import get_close_matches

            known = [option for group in groups for option in group.__annotations__]
            alike = get_close_matches(name, known, 1)
            advice = f"did you mean {alike[0]}?" if alike else f"the options are {', '.join(known)}"
            raise InputError(f"there is no option {name} here; {advice}")


def picked(given: Mapping[str, Any], group: type) -> dict[str, Any]:
    """Those of the options that belong to one group."""
    return {name: value for name, value in given.items() if name in group.__annotations__}
