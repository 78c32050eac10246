"""Commands about change: past, supposed and over time."""

import csv
import re
import sys
from collections import Counter
from typing import Any, NamedTuple

import click

from fpstore.cli import options
from fpstore.cli.options import Place
from fpstore.cli.output import say, show, shown_labels, summary, warn
from fpstore.cli.read_options import read_options
from fpstore.model.changes import Changes
from fpstore.model.listing import Listing
from fpstore.model.patterns import Items
from fpstore.model.periods import UNITS
from fpstore.model.text import cell_text, visible_text
from fpstore.model.timeline import ItemsetChange

_by = click.option("--by", type=click.Choice(UNITS), help="The period; by default, what suits the data.")
_itemsets = click.option(
    "--itemsets", is_flag=True, help="Winners, losers and retainers over all frequent itemsets."
)


class _LoggedChange(NamedTuple):
    """A row of `fp_changes`."""

    version: int | None
    change: str
    items: Items
    old_support: int
    new_support: int
    cause: str


def _rows_of(changes: Changes, itemsets: bool) -> Listing[Any]:
    if not itemsets:
        return changes.all
    found = changes.itemsets()
    kinds = {"winner": found.winners, "loser": found.losers, "retainer": found.retainers}
    rows = (
        ItemsetChange(kind, row.items, row.old_support, row.new_support)
        for kind, listed in kinds.items()
        for row in sorted(listed, key=lambda row: (-abs(row.new_support - row.old_support), row.items))
    )
    return Listing(ItemsetChange, rows)


@click.command()
@options.place
@click.option("--version", type=int, metavar="N", help="This sync, not the last.")
@click.option("--since", type=int, metavar="N", help="The net change from this version.")
@_itemsets
@options.top
@options.output_format
def changes(
    place: Place, version: int | None, since: int | None, itemsets: bool, top: int | None, format: str
) -> None:
    """List the closed patterns that the last sync added or removed, and why."""
    with place.open() as store:
        found = store.changes(version, since)
        warn(store, ())
        say(("" if since is None else f"from version {since} to ") + summary(found))
        rows = _rows_of(found, itemsets)[:top]
        if format != "table" and not itemsets:
            rows = Listing(_LoggedChange, (_LoggedChange(found.version, *row) for row in rows))
        show(rows, format, shown_labels(store, format))


@click.command()
@options.place
@options.output_format
def runs(place: Place, format: str) -> None:
    """List the syncs that the history keeps."""
    with place.open() as store:
        show(store.runs(), format)


def _split(text: str) -> list[str]:
    """One CSV row, so that quotes can protect a comma."""
    cells = next(csv.reader([text.replace("\r", " ").replace("\n", " ")], skipinitialspace=True), [])
    return [cell.strip() for cell in cells if cell.strip()]


def _integer_or_text(text: str) -> int | str:
    """Only what reads back the same, since 007 is not 7."""
    return int(text) if re.fullmatch(r"0|-?[1-9][0-9]{0,18}", text) and abs(int(text)) < 2**63 else text


def _baskets_in(files: tuple[str, ...], reading: dict[str, Any]) -> list[list[str]]:
    from fpstore.files import Reading, ReadOptions

    baskets: dict[object, list[str]] = {}
    for chunk in Reading(files, ReadOptions(**reading)) if files else ():
        keys = chunk.keys or range(len(baskets), len(baskets) + len(chunk.items))
        for key, items in zip(keys, chunk.items, strict=True):
            baskets.setdefault(key, []).extend(items)
    return list(baskets.values())


@click.command("what-if")
@options.place
@click.option("--insert", multiple=True, metavar="ITEM,...", help="A new basket. Repeatable.")
@click.option("--insert-file", multiple=True, metavar="FILE", help="New baskets, read as load does.")
@click.option("--delete", multiple=True, metavar="TID,...", help="Baskets to delete. Repeatable.")
@click.option("--delete-between", nargs=2, metavar="START END", help="Delete from START until before END.")
@click.option("--replace", nargs=2, multiple=True, metavar="TID ITEM,...", help="New items. Repeatable.")
@options.threshold
@click.option("--sweep", metavar="2%,1%,50", help="Count the patterns at each of these thresholds.")
@options.as_of
@_itemsets
@options.top
@options.output_format
@read_options
def what_if(
    place: Place,
    insert: tuple[str, ...],
    insert_file: tuple[str, ...],
    delete: tuple[str, ...],
    delete_between: tuple[str, str] | None,
    replace: tuple[tuple[str, str], ...],
    threshold: dict[str, Any],
    sweep: str | None,
    as_of: str | None,
    itemsets: bool,
    top: int | None,
    format: str,
    reading: dict[str, Any],
) -> None:
    """Show what a sync would change after some edits, or at another threshold. Writes nothing.

    The options from --layout on say how to read --insert-file.
    """
    if sweep is not None and (threshold or itemsets):
        raise click.UsageError("--sweep does not go with --min-support, --min-count or --itemsets")
    if reading and not insert_file:
        raise click.UsageError(f"--{next(iter(reading)).replace('_', '-')} works only with --insert-file")
    supposed: dict[str, Any] = {
        "insert": [*map(_split, insert), *_baskets_in(insert_file, reading)],
        "delete": [_integer_or_text(key) for keys in delete for key in _split(keys)],
        "replace": {_integer_or_text(key): _split(items) for key, items in replace},
        "delete_between": delete_between,
        "as_of": as_of,
    }
    with place.open() as store:
        labels = shown_labels(store, format)
        if sweep is None:
            found = store.what_if(**supposed, **threshold)
            rows = _rows_of(found, itemsets)
        else:
            rows = store.sweep(map(_integer_or_text, _split(sweep)), **supposed)
    if sweep is None:
        say(f"nothing was written; supposed on {summary(found)}")
    show(rows[:top], format, labels)


@click.command()
@options.place
@click.argument("items", nargs=-1, required=True, metavar="ITEM...")
@_by
@click.option(
    "--crossings", is_flag=True, help="List the baskets at which it became or ceased to be frequent."
)
@options.threshold
@options.output_format
def trend(
    place: Place,
    items: tuple[str, ...],
    by: str | None,
    crossings: bool,
    threshold: dict[str, Any],
    format: str,
) -> None:
    """Show an itemset's support by day, week or month."""
    if crossings and by:
        raise click.UsageError("give --by or --crossings, not both")
    with place.open() as store:
        warn(store, items)
        show(
            store.crossings(items, **threshold) if crossings else store.trend(items, by, **threshold), format
        )
        if format == "table" and not crossings:
            sys.stdout.flush()
            for last in store.crossings(items, **threshold)[-1:]:
                say(
                    f"over all baskets so far, it last {last.change} at tid {last.tid}"
                    f" ({cell_text(last.occurred_at) or 'no time'}); --crossings lists every such basket"
                )


@click.command()
@options.place
@_by
@click.option("--steps", type=int, metavar="N", help="At most N steps; alone, N equal parts of all baskets.")
@click.option("--step-size", type=int, metavar="N", help="Go back N baskets at a time, not a period.")
@click.option("--counts", is_flag=True, help="One row for each step, not for each pattern.")
@options.threshold
@options.top
@options.output_format
def walk(
    place: Place,
    by: str | None,
    steps: int | None,
    step_size: int | None,
    counts: bool,
    threshold: dict[str, Any],
    top: int | None,
    format: str,
) -> None:
    """Go back through the baskets, and list which patterns emerged or vanished when."""
    with place.open() as store:
        warn(store, ())
        found, labels = store.walk(by, steps, step_size, **threshold), shown_labels(store, format)
    show((found if counts else found.events)[:top], format, labels)
    if found.stopped:
        say(found.stopped)


@click.command()
@options.place
@click.argument("periods", nargs=2, metavar="PERIOD PERIOD")
@options.threshold
@click.option("--closed", is_flag=True, help="Only closed patterns, for dense data.")
@click.option("--alpha", default="5%", metavar="SHARE", help="The risk of calling any noise a trend (5%).")
@options.top
@options.output_format
def compare(
    place: Place,
    periods: tuple[str, str],
    threshold: dict[str, Any],
    closed: bool,
    alpha: str,
    top: int | None,
    format: str,
) -> None:
    """Test which itemsets really differ between two periods.

    A period is like 2017, 2017-02, 2017-W05, 2017-02-01 or 2017-02-01..2017-02-14. A table shows the main
    measures; CSV and JSON have them all.
    """
    with place.open() as store:
        found = store.compare(*periods, closed=closed, alpha=alpha, **threshold)
        warn(store, ())
        verdicts = Counter(row.verdict for row in found)
        sides = (f"{p.name} ({p.transactions:,} baskets, min_count {p.min_count:,})" for p in found.periods)
        tally = ", ".join(f"{verdicts[verdict]:,} {verdict}" for verdict in ("emerging", "fading", "noise"))
        for message in (f"{' against '.join(sides)}: {tally}", *found.warnings):
            say(message)
        show(found[:top], format, shown_labels(store, format))


@click.command()
@options.place
@click.argument("out", metavar="OUT.html")
@click.option("--title", metavar="TEXT", help="The heading.")
@_by
@click.option("--min-confidence", metavar="SHARE", help="By default, as for fpstore rules.")
def report(place: Place, out: str, title: str | None, by: str | None, min_confidence: str | None) -> None:
    """Write rules, trends, winners and losers as one HTML file that works offline."""
    with place.open() as store:
        warn(store, ())
        store.report(out, title, by, min_confidence)
    print(f"wrote {visible_text(out)}")


COMMANDS: list[click.Command] = [changes, runs, what_if, trend, walk, compare, report]
