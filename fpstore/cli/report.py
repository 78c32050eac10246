"""`fpstore report`."""

from typing import Literal

import click

from fpstore.cli import options
from fpstore.cli.options import Place
from fpstore.cli.output import warn
from fpstore.model.periods import UNITS
from fpstore.model.text import visible_text


@click.command()
@options.place
@click.argument("out", metavar="OUT.html")
@click.option("--title", metavar="TEXT", help="The heading.")
@click.option("--by", type=click.Choice(UNITS), help="The period; by default, what suits the data.")
@click.option("--min-confidence", metavar="SHARE", help="Leave out combinations that are less confident.")
def report(
    place: Place,
    out: str,
    title: str | None,
    by: Literal["day", "week", "month"] | None,
    min_confidence: str | None,
) -> None:
    """Write what sells together, and what is rising or falling, as one HTML file that works offline."""
    with place.open() as store:
        warn(store, ())
        store.report(out, title, by, min_confidence)
    print(f"wrote {visible_text(out)}")


COMMANDS: list[click.Command] = [report]
