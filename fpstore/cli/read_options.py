"""Options that say how to read a file, in the groups that the help shows."""

import click

from fpstore.cli.options import Decorator, gathered
from fpstore.files import CHOICES


def _choice(name: str, help: str) -> Decorator:
    return click.option("--" + name.replace("_", "-"), type=click.Choice(CHOICES[name]), help=help)


def _column(flag: str, help: str, multiple: bool = False) -> Decorator:
    return click.option(flag, metavar="COL", multiple=multiple, help=help)


_ORDER_LINES = {
    "basket": _column("--basket", "The basket's key. Repeatable.", True),
    "item": _column("--item", "The item. Repeatable.", True),
    "time": _column("--time", "The time; twice for date and time of day.", True),
    "quantity": _column("--quantity", "Quantities, so that a return cancels its sale."),
    "attribute": _column("--attribute", "Adds the item COL=value. Repeatable.", True),
    "level": _column("--level", "A group of the item, narrowest first. Repeatable.", True),
}
_KEPT = {
    "label": _column("--label", "Display names for the item codes."),
    "label_file": click.option("--label-file", metavar="FILE", help="The file that has --label, if another."),
    "label_key": _column("--label-key", "Its column of codes, if not named as --item."),
    "customer": _column("--customer", "Whose basket it is."),
    "value": _column("--value", 'A line\'s amount of money, or "COL * COL".'),
    "keep": _column("--keep", "Store a column for --where and --segment. Repeatable.", True),
}
_SHAPE = {
    "layout": _choice("layout", "What a row is."),
    "ignore": _column("--ignore", "Leave a column out. Repeatable.", True),
    "exclude": click.option(
        "--exclude", multiple=True, metavar="ITEM", help="Leave an item out. Repeatable."
    ),
    "item_separator": click.option(
        "--item-separator", metavar="CHAR", help="What parts the items within a cell, or none."
    ),
    "empty_key": _choice("empty_key", "For a line with no key: take the one above, or skip it."),
    "header": click.option("--header/--no-header", default=None, help="Whether a row names the columns."),
    "skip_rows": click.option("--skip-rows", type=int, metavar="N", help="Skip the first lines."),
    "sheet": click.option("--sheet", metavar="NAME", help="The sheet of a workbook."),
}
_SPELLING = {
    "separator": click.option("--separator", metavar="CHAR", help="One character, tab or space."),
    "encoding": click.option("--encoding", metavar="NAME", help="The text's encoding (UTF-8)."),
    "dates": _choice("dates", "How to read 01/02/2024."),
    "time_zone": click.option("--time-zone", metavar="NAME", help="The zone of times with no offset (UTC)."),
    "decimal": _choice("decimal", "The decimal mark: how to read 1.234."),
}
LINE_SECTIONS = {
    "Order lines (COL is a column's name or number)": _ORDER_LINES,
    "Stored with the baskets": _KEPT,
}
FILE_SECTIONS = {
    "Other shapes of file": _SHAPE,
    "How the file is written": _SPELLING,
}

read_options = gathered("reading", dict, **_ORDER_LINES, **_KEPT, **_SHAPE, **_SPELLING)
