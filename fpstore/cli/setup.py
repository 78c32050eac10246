"""Commands that make, change and remove spaces."""

from typing import Any

import click

import fpstore
from fpstore.cli import help, options
from fpstore.cli.options import Place
from fpstore.cli.output import Output, output_options, progress_bar, say, summary, warn_of_empty_window
from fpstore.model.wording import counted

_SECTIONS = {**help.SETTINGS, "Its own items, in an attached store": ["item", "attribute", "level"]}
_item = click.option("--item", multiple=True, metavar="COL", help="This space's own item column. Repeatable.")
_attribute = click.option(
    "--attribute", multiple=True, metavar="COL", help="Its own item COL=value. Repeatable."
)
_level = click.option(
    "--level", multiple=True, metavar="COL", help="Its own group, narrowest first. Repeatable."
)


@click.command(cls=help.SectionedCommand, sections=_SECTIONS)
@options.building_place
@options.settings
@_item
@_attribute
@_level
@options.subscribers_ready
def init(place: Place, settings: dict[str, Any], subscribers_ready: bool, **items: Any) -> None:
    """Create an empty store, or add a space (--space NAME) to one."""
    with (
        progress_bar() as progress,
        fpstore.create(
            place.db,
            place.space,
            schema=place.schema,
            progress=progress,
            scheduler=place.scheduler,
            subscribers_ready=subscribers_ready,
            **settings,
            **items,
        ) as store,
    ):
        space = store.summary()
    print(
        f"created the space {space.space!r}: {counted(space.transactions, 'basket')},"
        f" min_count {space.min_count:,}, {counted(space.classes, 'closed pattern')}"
    )
    warn_of_empty_window(space)


@click.command("set", cls=help.SectionedCommand, sections=_SECTIONS)
@options.building_place
@options.settings
@_item
@_attribute
@_level
@options.as_of
def set_settings(place: Place, settings: dict[str, Any], as_of: str | None, **items: Any) -> None:
    """Change a space's settings, and apply them at once with what is queued."""
    settings = settings | {name: columns for name, columns in items.items() if columns}
    if not settings:
        raise click.UsageError(
            "give a setting to change, such as --min-support 1%; fpstore spaces shows them"
        )
    with place.open() as store:
        outcome = summary(store.set(as_of, **settings))
    print(outcome)


@click.command()
@options.place
@output_options
def spaces(place: Place, output: Output) -> None:
    """List the spaces and their settings."""
    output.show(fpstore.spaces(place.db, schema=place.schema))


@click.command("drop-space")
@click.argument("db")
@click.argument("name")
@options.schema
def drop_space(db: str, name: str, schema: str | None) -> None:
    """Remove a space with its patterns and history. The baskets stay."""
    with Place(db, name, schema).open() as store:
        store.drop_space(name)
    say(f"dropped the space {name!r}")


COMMANDS: list[click.Command] = [init, set_settings, spaces, drop_space]
