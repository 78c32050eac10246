"""Keyword options. Each group is a TypedDict, which type checkers read and which is checked when run."""

from collections.abc import Callable, Iterable, Mapping
from functools import wraps
from typing import Any, ParamSpec, TypeVar

from fpstore.model.errors import InputError

# A repeatable option takes one name or several.
Names = str | Iterable[str]

Parameters = ParamSpec("Parameters")
Result = TypeVar("Result")


def as_names(value: object) -> tuple[str, ...]:
    if value is None:
        return ()
    if isinstance(value, str) or not isinstance(value, Iterable):
        return (str(value),)
    return tuple(map(str, value))


def check_options(given: Iterable[str], *groups: type) -> None:
    """Refuse a name that is in none of the groups."""
    _check_names(given, [option for group in groups for option in group.__annotations__])


def _check_names(given: Iterable[str], known: list[str]) -> None:
    for name in given:
        if name not in known:
            from difflib import get_close_matches

            alike = get_close_matches(name, known, 1)
            advice = f"did you mean {alike[0]}?" if alike else f"the options are {', '.join(known) or 'none'}"
            raise InputError(f"there is no option {name} here; {advice}")


def refusing_unknown_options(function: Callable[Parameters, Result]) -> Callable[Parameters, Result]:
    """Makes a keyword that the function lacks an InputError, as it is among a group of options."""

    @wraps(function)
    def call(*arguments: Parameters.args, **options: Parameters.kwargs) -> Result:
        try:
            return function(*arguments, **options)
        except TypeError as error:
            # The call itself failed, and not something inside it.
            if error.__traceback__ and not error.__traceback__.tb_next:
                from inspect import getfullargspec

                if not (named := getfullargspec(function)).varkw:
                    _check_names(options, [name for name in named.args + named.kwonlyargs if name != "self"])
            raise

    return call


def picked(given: Mapping[str, Any], group: type) -> dict[str, Any]:
    """Those of the options that belong to one group."""
    return {name: value for name, value in given.items() if name in group.__annotations__}
