"""Commands about change: past, supposed and over time."""

import csv
import re
from collections import Counter
from itertools import islice
from typing import Any, NamedTuple

import click

from fpstore.cli import help, options
from fpstore.cli.answers import itemset_filter
from fpstore.cli.options import Place
from fpstore.cli.output import Output, output_options, say, summary, warn
from fpstore.cli.read_options import FILE_SECTIONS, LINE_SECTIONS, read_options
from fpstore.model.changes import Changes, ClassChange
from fpstore.model.patterns import Items, ItemsetChanges, PatternChange
from fpstore.model.periods import UNITS, Unit
from fpstore.model.settings import Off
from fpstore.model.text import cell_text
from fpstore.model.timeline import frequency
from fpstore.model.wording import counted

_by = click.option("--by", type=click.Choice(UNITS), help="The period; by default, what suits the data.")
_target = click.option(
    "--target-patterns", type=int, metavar="N", help="Choose the count, for at most N generators."
)
_itemsets = click.option(
    "--itemsets", is_flag=True, help="Winners, losers and retainers over all frequent itemsets."
)


class _ClassRow(NamedTuple):
    """A row of `fp_changes`, and the shares."""

    version: int | None
    change: str
    items: Items
    old_support: int
    new_support: int
    cause: str
    old_frequency: float | None
    new_frequency: float | None


class _ItemsetRow(NamedTuple):
    """A row of IM's differential set: a winner, a loser or a retainer."""

    change: str
    items: Items
    old_support: int
    new_support: int
    old_frequency: float | None
    new_frequency: float | None


def _show_changes(
    changes: Changes, itemsets: ItemsetChanges | None, top: int | None, output: Output, versioned: bool
) -> None:
    def shares(row: ClassChange | PatternChange) -> tuple[float | None, float | None]:
        old, new = changes.old_transactions, changes.transactions
        return frequency(row.old_support, old), frequency(row.new_support, new)

    if itemsets:
        kinds = {"winner": itemsets.winners, "loser": itemsets.losers, "retainer": itemsets.retainers}
        rows = (
            _ItemsetRow(kind, row.items, row.old_support, row.new_support, *shares(row))
            for kind, listed in kinds.items()
            for row in sorted(listed, key=lambda row: (-abs(row.new_support - row.old_support), row.items))
        )
        output.write(islice(rows, top), _ItemsetRow._fields, changes.labels)
    else:
        classes = (_ClassRow(changes.version, *row, *shares(row)) for row in changes.all[:top])
        output.write(classes, _ClassRow._fields[0 if versioned else 1 :], changes.labels)
    if moved := sum(row.cause == "threshold" for row in changes.all):
        say(
            f"{counted(moved, 'closed pattern')} crossed only because the threshold moved, to a min_count of"
            f" {changes.min_count:,}"
            + (
                "; compare the shares, not the counts"
                if changes.inserted or changes.deleted
                else "; no basket changed"
            )
        )


@click.command()
@options.place
@click.option("--version", type=int, metavar="N", help="This sync, not the last.")
@click.option("--since", type=int, metavar="N", help="The net change from this version.")
@_itemsets
@options.top
@output_options
def changes(
    place: Place, version: int | None, since: int | None, itemsets: bool, top: int | None, output: Output
) -> None:
    """List the closed patterns that the last sync added or removed, and why."""
    with place.open() as store:
        found = store.changes(version, since)
        warn(store, ())
        say(("" if since is None else f"from version {since} to ") + summary(found))
        _show_changes(
            found, found.itemsets() if itemsets else None, top, output, versioned=not output.is_table
        )


@click.command()
@options.place
@output_options
def runs(place: Place, output: Output) -> None:
    """List the syncs that the history keeps."""
    with place.open() as store:
        output.show(store.runs())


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


_WHAT_IF_SECTIONS = {
    "Edits": ["insert", "insert_file", "delete", "delete_between", "replace", "as_of"],
    "Another threshold": ["min_support", "min_count", "target_patterns", "max_size", "sweep"],
    "The result": ["itemsets", "top", "format", "output"],
    "How to read --insert-file": [
        name for names in (LINE_SECTIONS | FILE_SECTIONS).values() for name in names
    ],
}


@click.command("what-if", cls=help.SectionedCommand, sections=_WHAT_IF_SECTIONS)
@options.place
@click.option("--insert", multiple=True, metavar="ITEM,...", help="A new basket. Repeatable.")
@click.option("--insert-file", multiple=True, metavar="FILE", help="New baskets, read as load does.")
@click.option("--delete", multiple=True, metavar="TID,...", help="Baskets to delete. Repeatable.")
@click.option("--delete-between", nargs=2, metavar="START END", help="Delete from START until before END.")
@click.option("--replace", nargs=2, multiple=True, metavar="TID ITEM,...", help="New items. Repeatable.")
@options.threshold
@_target
@click.option(
    "--max-size",
    type=lambda text: _integer_or_text(text),
    metavar="K",
    help="Itemsets of up to K items, or off.",
)
@click.option("--sweep", metavar="2%,1%,50", help="Count the patterns at each of these thresholds.")
@options.as_of
@_itemsets
@options.top
@output_options
@read_options
def what_if(
    place: Place,
    insert: tuple[str, ...],
    insert_file: tuple[str, ...],
    delete: tuple[str, ...],
    delete_between: tuple[str, str] | None,
    replace: tuple[tuple[str, str], ...],
    threshold: dict[str, Any],
    target_patterns: int | None,
    max_size: int | Off | None,
    sweep: str | None,
    as_of: str | None,
    itemsets: bool,
    top: int | None,
    output: Output,
    reading: dict[str, Any],
) -> None:
    """Show what a sync would change after some edits, or at another threshold. Writes nothing."""
    if sweep is not None and (threshold or itemsets or (target_patterns, max_size) != (None, None)):
        raise click.UsageError(
            "--sweep does not go with --min-support, --min-count, --target-patterns, --max-size or --itemsets"
        )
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
        if sweep is not None:
            points = store.sweep(map(_integer_or_text, _split(sweep)), **supposed)
        else:
            found = store.what_if(**supposed, **threshold, target_patterns=target_patterns, max_size=max_size)
            differential = found.itemsets() if itemsets else None
    if sweep is not None:
        output.show(points[:top])
    else:
        say(f"nothing was written; supposed on {summary(found)}")
        _show_changes(found, differential, top, output, versioned=False)


@click.command()
@options.place
@click.argument("items", nargs=-1, required=True, metavar="ITEM...")
@_by
@click.option(
    "--crossings", is_flag=True, help="List the baskets at which it became or ceased to be frequent."
)
@options.threshold
@output_options
def trend(
    place: Place,
    items: tuple[str, ...],
    by: Unit | None,
    crossings: bool,
    threshold: dict[str, Any],
    output: Output,
) -> None:
    """Show an itemset's support by day, week or month."""
    if crossings and by:
        raise click.UsageError("give --by or --crossings, not both")
    with place.open() as store:
        warn(store, items)
        output.show(store.crossings(items, **threshold) if crossings else store.trend(items, by, **threshold))
        if output.is_table and not crossings:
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
@_target
@options.top
@output_options
def walk(
    place: Place,
    by: Unit | None,
    steps: int | None,
    step_size: int | None,
    counts: bool,
    threshold: dict[str, Any],
    target_patterns: int | None,
    top: int | None,
    output: Output,
) -> None:
    """Go back through the baskets, and list which patterns emerged or vanished when."""
    with place.open() as store:
        warn(store, ())
        found = store.walk(by, steps, step_size, **threshold, target_patterns=target_patterns)
    output.show((found if counts else found.events)[:top])
    if found.stopped:
        say(found.stopped)


@click.command()
@options.place
@click.argument("sides", nargs=2, metavar="A B")
@click.option("--segment", metavar="COL", help="A and B are values of this column, not periods.")
@itemset_filter
@options.threshold
@click.option("--closed", is_flag=True, help="Only closed patterns, for dense data.")
@click.option("--alpha", default="5%", metavar="SHARE", help="The risk of calling any noise a trend (5%).")
@options.top
@output_options
def compare(
    place: Place,
    sides: tuple[str, str],
    segment: str | None,
    filters: dict[str, Any],
    threshold: dict[str, Any],
    closed: bool,
    alpha: str,
    top: int | None,
    output: Output,
) -> None:
    """Test which itemsets really differ between two periods, or two segments.

    A period is like 2017, 2017-02, 2017-W05, 2017-02-01 or 2017-02-01..2017-02-14. A table shows the main
    measures; CSV and JSON have them all.
    """
    chosen = {"segment": segment, **threshold, **filters}
    with place.open() as store:
        found = store.compare(*sides, closed=closed, alpha=alpha, **chosen)
        warn(store, filters.get("containing", ()))
    verdicts = Counter(row.verdict for row in found)
    old, new = (
        f"{side.name} ({side.transactions:,} baskets, min_count {side.min_count:,})"
        for side in (found.old, found.new)
    )
    tally = ", ".join(f"{verdicts[verdict]:,} {verdict}" for verdict in ("emerging", "fading", "noise"))
    for message in (f"{old} against {new}: {tally}", *found.warnings):
        say(message)
    if segment:
        say(f"emerging is commoner in {found.new.name}, and fading in {found.old.name}")
    output.show(found[:top])


COMMANDS: list[click.Command] = [changes, runs, what_if, trend, walk, compare]
