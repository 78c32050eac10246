"""Commands that make a store and fill it."""

import gzip
import sys
from collections.abc import Iterable
from pathlib import Path
from typing import Any

import click

import fpstore
from fpstore.cli import options
from fpstore.cli.options import Place
from fpstore.cli.output import progress_bar, say, show, summary, warn_of_empty_window
from fpstore.files.account import counted
from fpstore.model.text import visible_text


@click.command()
@options.building_place
@options.settings
def init(place: Place, settings: dict[str, Any]) -> None:
    """Create an empty store, or add a space (--space NAME) to one."""
    with (
        progress_bar() as progress,
        fpstore.create(
            place.db,
            place.space,
            schema=place.schema,
            progress=progress,
            scheduler=place.scheduler,
            **settings,
        ) as store,
    ):
        space = store.summary()
    print(
        f"created the space {space.space!r}: {counted(space.transactions, 'basket')},"
        f" min_count {space.min_count:,}, {counted(space.classes, 'closed pattern')}"
    )
    warn_of_empty_window(space)


@click.command()
@options.place
@click.argument("files", nargs=-1, required=True, metavar="FILE...")
@options.settings
@options.read_options
def load(place: Place, files: tuple[str, ...], settings: dict[str, Any], reading: dict[str, Any]) -> None:
    """Add the baskets in some files (- is standard input) and sync, all or nothing.

    Creates the store if there is none. Without a threshold it then shows what some would give.
    """
    from fpstore.services.ingest.suggest_threshold import ThresholdNeeded

    try:
        with (
            progress_bar() as progress,
            fpstore.load(
                place.db, files, place.space, schema=place.schema, progress=progress, **settings, **reading
            ) as store,
        ):
            loaded = store.loaded
    except ThresholdNeeded as needed:
        show(needed.trials, "table")
        sys.stdout.flush()
        raise click.UsageError(needed.advice) from None
    assert loaded is not None
    print(*map(visible_text, loaded.describe()), sep="\n")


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


@click.command("set")
@options.building_place
@options.settings
@options.as_of
def set_settings(place: Place, settings: dict[str, Any], as_of: str | None) -> None:
    """Change a space's settings, and apply them at once with what is queued."""
    if not settings:
        raise click.UsageError(
            "give a setting to change, such as --min-support 1%; fpstore spaces shows them"
        )
    with place.open() as store:
        outcome = summary(store.set(as_of, **settings))
    print(outcome)


@click.command()
@options.place
@options.output_format
def spaces(place: Place, format: str) -> None:
    """List the spaces and their settings."""
    show(fpstore.spaces(place.db, schema=place.schema), format)


@click.command("drop-space")
@click.argument("db")
@click.argument("name")
@options.schema
def drop_space(db: str, name: str, schema: str | None) -> None:
    """Remove a space with its patterns and history. The baskets stay."""
    with Place(db, name, schema).open() as store:
        store.drop_space(name)
    say(f"dropped the space {name!r}")


@click.command()
@click.argument("name", default="T10I4D100K")
@options.gathered(
    "shape",
    dict,
    transactions=click.option("--transactions", type=int, metavar="N", help="How many baskets (D)."),
    mean_size=click.option("--mean-size", type=float, metavar="X", help="Items in a basket (T)."),
    mean_pattern_size=click.option(
        "--mean-pattern-size", type=float, metavar="X", help="Items in a pattern (I)."
    ),
    items=click.option("--items", type=int, metavar="N", help="How many items there are (1,000)."),
    patterns=click.option("--patterns", type=int, metavar="N", help="How many patterns to plant (2,000)."),
    seed=click.option("--seed", type=int, metavar="N", help="The same seed gives the same baskets (0)."),
)
@click.option(
    "--output",
    "-o",
    type=click.Path(dir_okay=False, path_type=Path),
    help="Write to this file: with commas if it is .csv, compressed if it ends in .gz.",
)
def generate(name: str, shape: dict[str, Any], output: Path | None) -> None:
    """Write synthetic baskets in the manner of IBM Quest, one a line.

    NAME is like T10I4D100K, the default: 100,000 baskets of 10 items, from patterns of 4.
    Options overrule it.
    """
    from fpstore.files.quest import generate_baskets, parse_name

    chunks = generate_baskets(**(parse_name(name)._asdict() | shape))
    if output is None or str(output) == "-":
        sys.stdout.writelines(_lines(chunk, " ") for chunk in chunks)
        return
    separator = "," if ".csv" in output.suffixes else " "
    # No time in the header, so that equal baskets are equal bytes.
    with gzip.GzipFile(output, "wb", 6, mtime=0) if output.suffix == ".gz" else output.open("wb") as file:
        for chunk in chunks:
            file.write(_lines(chunk, separator).encode())


def _lines(baskets: Iterable[list[int]], separator: str) -> str:
    return "".join([separator.join(map(str, basket)) + "\n" for basket in baskets])


COMMANDS: list[click.Command] = [init, load, label, set_settings, spaces, drop_space, generate]
