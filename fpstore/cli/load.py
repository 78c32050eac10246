"""Commands that read and write files of baskets."""

import gzip
import sys
from collections.abc import Iterable
from pathlib import Path
from typing import Any

import click

import fpstore
from fpstore.cli import options
from fpstore.cli.options import Place
from fpstore.cli.output import progress_bar, show
from fpstore.cli.read_options import read_options
from fpstore.model.text import visible_text


@click.command()
@options.place
@click.argument("files", nargs=-1, required=True, metavar="FILE...")
@options.settings
@read_options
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


COMMANDS: list[click.Command] = [load, generate]
