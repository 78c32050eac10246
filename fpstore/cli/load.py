"""Commands that read and write files of baskets."""

import gzip
import sys
from collections.abc import Iterable
from pathlib import Path
from typing import Any

import click

import fpstore
from fpstore.cli import help, options
from fpstore.cli.options import Place
from fpstore.cli.output import progress_bar
from fpstore.cli.read_options import FILE_SECTIONS, LINE_SECTIONS, read_options
from fpstore.model.text import visible_text
from fpstore.model.wording import as_flags

_SECTIONS = {**LINE_SECTIONS, **help.KEPT, **help.THRESHOLD, **FILE_SECTIONS, **help.LIMITS}


@click.command(cls=help.SectionedCommand, sections=_SECTIONS)
@options.place
@click.argument("files", nargs=-1, required=True, metavar="FILE...")
@options.settings
@read_options
@options.subscribers_ready
def load(
    place: Place,
    files: tuple[str, ...],
    settings: dict[str, Any],
    reading: dict[str, Any],
    subscribers_ready: bool,
) -> None:
    """Add the baskets in some files (- is standard input) and sync, all or nothing.

    \b
      fpstore load shop.db baskets.csv
      fpstore load shop.db lines.csv --basket order --item product --time date

    Creates the store if there is none. Start with no options: if the file can be read in several
    ways, nothing is written, and the options for each way are shown.
    """
    with (
        progress_bar() as progress,
        fpstore.load(
            place.db,
            files,
            place.space,
            schema=place.schema,
            progress=progress,
            subscribers_ready=subscribers_ready,
            **settings,
            **reading,
        ) as store,
    ):
        loaded = store.loaded
    assert loaded is not None
    print(*(visible_text(as_flags(line)) for line in loaded.describe()), sep="\n")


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
