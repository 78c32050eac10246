"""Options that say how to read a file."""

import click

from fpstore.cli.options import gathered
from fpstore.files import DATE_ORDERS, LAYOUTS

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
