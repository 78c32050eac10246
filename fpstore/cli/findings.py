"""Commands about what is more than chance."""

import click

from fpstore.cli import options
from fpstore.cli.options import Place
from fpstore.cli.output import Output, output_options, say, warn
from fpstore.model.findings import DEFAULT_TOP, SORTS, Shortlist, Sort
from fpstore.model.wording import counted


@click.command()
@options.place
@click.option("--top", type=int, default=DEFAULT_TOP, metavar="N", help=f"At most N rows ({DEFAULT_TOP}).")
@click.option(
    "--sort",
    type=click.Choice(SORTS),
    default="extra",
    help="Best first by extra baskets (the default), adjusted lift or money.",
)
@click.option(
    "--alpha",
    default="5%",
    metavar="SHARE",
    help="The share of findings that may be chance, on average (5%).",
)
@click.option("--containing", multiple=True, metavar="ITEM", help="Only those with this item. Repeatable.")
@click.option("--avoiding", is_flag=True, help="List pairs that meet less than chance, such as substitutes.")
@output_options
def shortlist(
    place: Place,
    top: int,
    sort: Sort,
    alpha: str,
    containing: tuple[str, ...],
    avoiding: bool,
    output: Output,
) -> None:
    """List what is really bought together, allowing for basket sizes, habits and luck."""
    with place.open() as store:
        found = store.shortlist(top, sort=sort, alpha=alpha, containing=containing, avoiding=avoiding)
        warn(store, containing)
        min_count = store.summary().min_count
    output.show(found)
    say(_account(found, avoiding, min_count))
    if found and not found.has_customers:
        say("each basket counts as a different buyer; attach or load with --customer to rule out habits")


def _account(found: Shortlist, avoiding: bool, min_count: int) -> str:
    if not found.tested:
        what = "two items are" if avoiding else "combination is"
        return (
            f"nothing to test: no {what} both frequent (min_count is {min_count:,})"
            " and in enough baskets to tell from chance"
        )
    tested = counted(found.tested, "pair" if avoiding else "frequent combination")
    return (
        f"of {tested} in {counted(found.transactions, 'basket')}, {found.significant:,} met"
        f" {'less' if avoiding else 'more'} often than chance explains"
        + (f"; {len(found):,} listed" if len(found) < found.significant else "")
    )


COMMANDS: list[click.Command] = [shortlist]
