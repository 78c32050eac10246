"""Commands that read the tables that the user already has."""

import sys
from typing import Any

import click

import fpstore
from fpstore.cli import help, options
from fpstore.cli.options import Place
from fpstore.cli.output import progress_bar, say, tell_set_aside, warn_of_empty_window
from fpstore.model.source import Source
from fpstore.model.wording import counted

_SOURCE = {
    "table": click.option(
        "--table", required=True, metavar="NAME", help="The table with a row for each order line."
    ),
    "basket": click.option(
        "--basket",
        required=True,
        multiple=True,
        metavar="COL",
        help="The basket's key. Repeat for several columns.",
    ),
    "item": click.option(
        "--item", multiple=True, metavar="COL", help="An item, or an array of them. Repeatable."
    ),
    "time": click.option(
        "--time", metavar="COL", help="The column of times. A basket has its earliest line's."
    ),
    "join": click.option(
        "--join",
        multiple=True,
        metavar='"TABLE ON a = b"',
        help="Join a table by its unique key; other options can then name TABLE.COL. Repeatable.",
    ),
    "label": click.option("--label", metavar="COL", help="The items' display names, kept current."),
    "attribute": click.option(
        "--attribute", multiple=True, metavar="COL", help="Add the item COL=value. Repeatable."
    ),
    "level": click.option(
        "--level",
        multiple=True,
        metavar="COL",
        help="Add the item's group, such as a category. Narrowest first.",
    ),
    "quantity": click.option("--quantity", metavar="COL", help="Let return lines cancel their sales."),
    "customer": click.option("--customer", metavar="COL", help="Whose basket it is, for shortlist."),
    "value": click.option("--value", metavar="SQL", help="A line's amount of money, for shortlist."),
    "time_zone": click.option(
        "--time-zone", metavar="NAME", help="The zone of times with no offset, of --where and of days."
    ),
}
_SECTIONS = {
    "The order lines": ["table", "basket", "item", "join", "time", "where", "label", "quantity"],
    **help.KEPT,
    "Other columns": _SOURCE,
    **help.SETTINGS,
}
_SQLITE_ADVICE = (
    "SQLite has one writer at a time, so your application needs two settings, or its writes can fail beside"
    " a sync: a busy timeout (PRAGMA busy_timeout = 30000), and BEGIN IMMEDIATE for transactions that write."
    " The manual gives both for Django and SQLAlchemy."
)


@click.command(cls=help.SectionedCommand, sections=_SECTIONS)
@options.building_place
@options.gathered("source", dict, **_SOURCE)
@options.settings
@options.subscribers_ready
@click.option("--dry-run", is_flag=True, help="Print the SQL and change nothing.")
def attach(
    place: Place, source: dict[str, Any], settings: dict[str, Any], subscribers_ready: bool, dry_run: bool
) -> None:
    """Keep the patterns of tables that you already have.

    \b
      fpstore attach shop.db --table order_lines --basket order_id --item sku --partners 10

    Here --where picks the lines for all spaces. To change the source, attach again; spaces and history stay.
    """
    source["where"] = settings.pop("where", None)
    if dry_run:
        from fpstore.api.attach import attach_sql

        script = attach_sql(
            place.db, Source.parse(source), place.space, place.schema, subscribers_ready, settings
        )
        sys.stdout.write(script)
        return
    with (
        progress_bar() as progress,
        fpstore.attach(
            place.db,
            space=place.space,
            schema=place.schema,
            progress=progress,
            scheduler=place.scheduler,
            subscribers_ready=subscribers_ready,
            **source,
            **settings,
        ) as store,
    ):
        found, space, is_sqlite = (
            store.status(),
            store.summary(),
            store._context.database.engine.name == "sqlite",
        )
    say(
        f"Attached to {source['table']}: {found.transactions:,} baskets;"
        f" min_count {found.min_count:,}; {found.classes:,} classes"
    )
    warn_of_empty_window(space)
    tell_set_aside(found)
    if is_sqlite:
        say(_SQLITE_ADVICE)


@click.command()
@options.place
@click.argument("column")
@click.option("--table", metavar="NAME", help="The table with the names; by default the attached one.")
@click.option("--item", metavar="COL", help="Its column of item codes; by default named as when attached.")
def label(place: Place, column: str, table: str | None, item: str | None) -> None:
    """Copy display names for item codes from COLUMN of a table. Once; attach --label keeps them current."""
    with place.open() as store:
        named = store.label(column, table, item)
    print(f"named {counted(named, 'item')}")


COMMANDS: list[click.Command] = [attach, label]
