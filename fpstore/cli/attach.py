"""Commands that read the tables that the user already has."""

import sys
from typing import Any

import click

import fpstore
from fpstore.cli import options
from fpstore.cli.options import Place
from fpstore.cli.output import progress_bar, say, tell_set_aside, warn_of_empty_window
from fpstore.files.account import counted
from fpstore.model.source import Source


@click.command()
@options.building_place
@click.option("--table", required=True, metavar="NAME", help="The table with one row for each order line.")
@click.option("--basket", required=True, metavar="COL", help="The column that names the basket.")
@click.option("--item", required=True, metavar="COL", help="The column that names the item.")
@click.option("--time", metavar="COL", help="The column of times. A basket has its earliest line's.")
@options.settings
@click.option("--dry-run", is_flag=True, help="Print the SQL and change nothing.")
def attach(
    place: Place,
    table: str,
    basket: str,
    item: str,
    time: str | None,
    settings: dict[str, Any],
    dry_run: bool,
) -> None:
    """Keep the patterns of a table that you already have.

    Here --where picks the table's rows for all spaces. For product names, then run fpstore label.
    """
    where = settings.pop("where", None)
    if dry_run:
        from fpstore.api.attach import attach_sql

        source = Source(table, basket, item, time, where)
        sys.stdout.write(attach_sql(place.db, source, place.space, place.schema, **settings))
        return
    with (
        progress_bar() as progress,
        fpstore.attach(
            place.db,
            table,
            basket,
            item,
            time,
            where,
            place.space,
            schema=place.schema,
            progress=progress,
            scheduler=place.scheduler,
            **settings,
        ) as store,
    ):
        found, space = store.status(), store.summary()
    say(
        f"Attached to {table}: {found.transactions:,} baskets;"
        f" min_count {found.min_count:,}; {found.classes:,} classes"
    )
    warn_of_empty_window(space)
    tell_set_aside(found)


@click.command()
@options.place
@click.argument("column")
@click.option("--table", metavar="NAME", help="The table with the names; by default the attached one.")
@click.option("--item", metavar="COL", help="Its column of item codes; by default named as when attached.")
def label(place: Place, column: str, table: str | None, item: str | None) -> None:
    """Copy display names for item codes from COLUMN of a table. Run it again for new products."""
    with place.open() as store:
        named = store.label(column, table, item)
    print(f"named {counted(named, 'item')}")


COMMANDS: list[click.Command] = [attach, label]
