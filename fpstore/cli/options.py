"""Arguments and options that several commands share."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from functools import reduce, wraps
from typing import TYPE_CHECKING, Any

import click

import fpstore
from fpstore.cli.output import progress_bar
from fpstore.model.settings import DEFAULT_MAX_PATTERNS, DEFAULT_MAX_RULES, DEFAULT_SPACE
from fpstore.model.threshold import DEFAULT_TARGET

if TYPE_CHECKING:
    from fpstore import Store

Command = Callable[..., Any]
Decorator = Callable[[Command], Command]


def together(*decorators: Decorator) -> Decorator:
    return lambda command: reduce(lambda wrapped, decorate: decorate(wrapped), reversed(decorators), command)


def gathered(into: str, build: Callable[..., Any], **options: Decorator) -> Decorator:
    """Options that reach the command as one argument, built from those that were given."""

    def decorate(command: Command) -> Command:
        @wraps(command)
        def call(**arguments: Any) -> Any:
            given = {name: value for name in options if (value := arguments.pop(name)) not in (None, ())}
            return command(**arguments, **{into: build(**given)})

        return together(*options.values())(call)

    return decorate


@dataclass(frozen=True)
class Place:
    """Where a command works."""

    db: str
    space: str
    schema: str | None = None
    scheduler: str | None = None

    @contextmanager
    def open(self) -> Iterator["Store"]:
        """The store, with a progress bar. Print results after leaving, so that the bar is gone."""
        with (
            progress_bar() as progress,
            fpstore.open(
                self.db, self.space, schema=self.schema, progress=progress, scheduler=self.scheduler
            ) as store,
        ):
            yield store


schema = click.option("--schema", metavar="NAME", help="The PostgreSQL schema of fpstore's tables.")
subscribers_ready = click.option(
    "--subscribers-ready", is_flag=True, help="Go on although a publication will take in fpstore's tables."
)

_PLACE = {
    "db": click.argument("db"),
    "space": click.option("--space", default=DEFAULT_SPACE, metavar="NAME", help="The space to use."),
    "schema": schema,
}
place = gathered("place", Place, **_PLACE)
building_place = gathered(
    "place",
    Place,
    **_PLACE,
    scheduler=click.option(
        "--scheduler", metavar="ADDRESS", help="Run builds on this Dask cluster (PostgreSQL)."
    ),
)

_THRESHOLD = {
    "min_support": click.option(
        "--min-support", metavar="SHARE", help="The threshold as a share: 1% or 0.01."
    ),
    "min_count": click.option("--min-count", type=int, metavar="N", help="The threshold as a count."),
}
threshold = gathered("threshold", dict, **_THRESHOLD)


def _count_or_off(text: str) -> int | str:
    return int(text) if text.isdecimal() else text


settings = gathered(
    "settings",
    dict,
    **_THRESHOLD,
    target_patterns=click.option(
        "--target-patterns",
        type=int,
        metavar="N",
        help=f"Choose the count, for at most N generators ({DEFAULT_TARGET:,} if no threshold is given).",
    ),
    max_size=click.option(
        "--max-size", type=_count_or_off, metavar="K", help="Mine itemsets of up to K items, or off."
    ),
    partners=click.option(
        "--partners", type=_count_or_off, metavar="K", help="Keep each item's K best partners, or off."
    ),
    min_confidence=click.option(
        "--min-confidence", metavar="SHARE", help="Keep fp_rules from here up, or off."
    ),
    border_floor=click.option(
        "--border-floor", metavar="SHARE", help="List the border from this share of the threshold (80%)."
    ),
    class_tidlists=click.option(
        "--class-tidlists/--no-class-tidlists", default=None, help="Keep each class's own TID-list."
    ),
    max_patterns=click.option(
        "--max-patterns",
        type=int,
        metavar="N",
        help=f"Stop at more generators than this ({DEFAULT_MAX_PATTERNS:,}).",
    ),
    max_rules=click.option(
        "--max-rules",
        type=int,
        metavar="N",
        help=f"Stop at more stored rules than this ({DEFAULT_MAX_RULES:,}).",
    ),
    window=click.option("--window", metavar="30d|N", help="Only the last days or transactions, or off."),
    where=click.option("--where", metavar="SQL", help="Only the rows that meet this condition, or off."),
    history=click.option("--history", metavar="90d", help="How long to keep the changes (90d)."),
    history_versions=click.option(
        "--history-versions", type=int, metavar="N", help="The most syncs to keep the changes of (1,000)."
    ),
)

as_of = click.option("--as-of", metavar="TIME", help="End time windows here, not now.")
top = click.option("--top", type=click.IntRange(1), metavar="N", help="Only the first N rows.")
