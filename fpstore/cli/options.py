"""Arguments and options that several commands share."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from functools import reduce, wraps
from typing import TYPE_CHECKING, Any

import click

import fpstore
from fpstore.cli.output import progress_bar
from fpstore.files import DATE_ORDERS, LAYOUTS
from fpstore.model.settings import DEFAULT_MAX_PATTERNS, DEFAULT_SPACE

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

settings = gathered(
    "settings",
    dict,
    **_THRESHOLD,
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
    window=click.option("--window", metavar="30d|N", help="Only the last days or transactions, or off."),
    where=click.option("--where", metavar="SQL", help="Only the rows that meet this condition, or off."),
    history=click.option("--history", metavar="90d", help="How long to keep the changes (90d)."),
    history_versions=click.option(
        "--history-versions", type=int, metavar="N", help="The most syncs to keep the changes of (1,000)."
    ),
)

output_format = click.option(
    "--format", type=click.Choice(["table", "csv", "json"]), default="table", help="How to write the result."
)
as_of = click.option("--as-of", metavar="TIME", help="End time windows here, not now.")
top = click.option("--top", type=click.IntRange(1), metavar="N", help="Only the first N rows.")

read_options = gathered(
    "reading",
    dict,
    layout=click.option("--layout", type=click.Choice(LAYOUTS), help="What a row is."),
    basket=click.option("--basket", multiple=True, metavar="COL", help="The basket's key. Repeatable."),
    item=click.option("--item", metavar="COL", help="The item of an order line."),
    time=click.option(
        "--time", multiple=True, metavar="COL", help="The time; twice for date and time of day."
    ),
    dates=click.option("--dates", type=click.Choice(DATE_ORDERS), help="How to read 01/02/2024."),
    quantity=click.option("--quantity", metavar="COL", help="Skip lines where this is not above 0."),
    label=click.option("--label", metavar="COL", help="Display names for the item codes."),
    exclude=click.option("--exclude", multiple=True, metavar="ITEM", help="Leave an item out. Repeatable."),
    ignore=click.option("--ignore", multiple=True, metavar="COL", help="Leave a column out. Repeatable."),
    encoding=click.option("--encoding", metavar="NAME", help="The text's encoding (UTF-8)."),
    separator=click.option("--separator", metavar="CHAR", help="One character, tab or space."),
    sheet=click.option("--sheet", metavar="NAME", help="The sheet of a workbook."),
    skip_rows=click.option("--skip-rows", type=int, metavar="N", help="Skip the first lines."),
)
