"""Commands that keep a store running."""

import signal
import sys
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from typing import TYPE_CHECKING, NamedTuple

import click
from click.core import ParameterSource

from fpstore.cli import options
from fpstore.cli.options import Place
from fpstore.cli.output import (
    Output,
    output_options,
    output_options_with,
    progress_bar,
    say,
    sighting_line,
    tell_set_aside,
)
from fpstore.model.listing import Listing
from fpstore.model.text import visible_text
from fpstore.model.wording import as_flags

if TYPE_CHECKING:
    from fpstore.api.operations import Operations
    from fpstore.services.sync.alerts import Sighting

_BRIEF_STATUS = "space version transactions min_count classes pending lag triggers set_aside synced_at"


class _Synced(NamedTuple):
    space: str
    version: int | None
    inserted: int
    deleted: int
    transactions: int
    min_count: int
    classes: int
    winners: int
    losers: int
    splits: int
    merges: int


def _named_space(place: Place) -> str | None:
    """These commands cover every space unless --space is given."""
    given = click.get_current_context().get_parameter_source("space") != ParameterSource.DEFAULT
    return place.space if given else None


@contextmanager
def _opened(place: Place, with_progress: bool = True) -> Iterator["Operations"]:
    from fpstore.api.operations import open_operations

    with (
        progress_bar() as progress,
        open_operations(
            place.db, _named_space(place), place.schema, progress if with_progress else None, place.scheduler
        ) as store,
    ):
        yield store


@click.command()
@options.building_place
@options.as_of
@output_options
def sync(place: Place, as_of: str | None, output: Output) -> int:
    """Apply the queued changes to every space. Safe to repeat or overlap."""
    with _opened(place) as store:
        rows, changes = [], store.sync_spaces(as_of)
        for name, c in changes.items():
            moved = map(c.counts().__getitem__, ("winner", "loser", "split", "merged"))
            sizes = (c.inserted, c.deleted, c.transactions, c.min_count, c.classes)
            rows.append(_Synced._make((name, c.version, *sizes, *moved)))
        found = store.statuses()
    output.show(Listing(_Synced, (row for row in rows if _named_space(place) in (None, row.space))))
    for space in found:
        tell_set_aside(space)
    errors = [each.error for each in changes.values() if each.error]
    for error in errors:
        say(f"fpstore: {as_flags(str(error))}")
    return 1 if errors else 0


@contextmanager
def _stopped_by_signals() -> Iterator[threading.Event]:
    """The first SIGTERM or Ctrl-C lets the running sync finish; a second one rolls it back."""
    stop, signals = threading.Event(), (signal.SIGTERM, signal.SIGINT)

    def ask_to_stop(*_: object) -> None:
        for number in signals:
            signal.signal(number, signal.default_int_handler)
        # The interrupted code may hold the event's lock.
        threading.Thread(target=stop.set).start()

    before = {number: signal.signal(number, ask_to_stop) for number in signals}
    try:
        yield stop
    finally:
        for number, handler in before.items():
            signal.signal(number, handler)


@click.command()
@options.building_place
@click.option(
    "--interval", default=0.025, metavar="SECONDS", help="The pause between looks at the queue (0.025)."
)
@click.option(
    "--watch", is_flag=True, help="Print winners, losers and itemsets that come near the threshold."
)
@click.option("--near", default="90%", metavar="SHARE", help="Near is this share of the threshold (90%).")
@click.option(
    "--format", type=click.Choice(["text", "jsonl"]), default="text", help="How --watch writes a line."
)
def worker(place: Place, interval: float, watch: bool, near: str, format: str) -> None:
    """Keep every space fresh until stopped."""
    import orjson

    def tell(seen: "Sighting") -> None:
        if _named_space(place) not in (None, seen.space):
            return
        print(orjson.dumps(seen._asdict()).decode() if format == "jsonl" else sighting_line(seen), flush=True)

    with _stopped_by_signals() as stop, _opened(place, with_progress=False) as store:
        store.work(on_sighting=tell if watch else None, near=near, interval=interval, stop=stop)
    say("Stopped.")


@click.command()
@options.place
@click.option("--max-lag", metavar="26h", help="Fail if a change has waited longer than this.")
@output_options_with("prometheus")
def status(place: Place, max_lag: str | None, output: Output) -> int:
    """Show how fresh each space is. Exits with 1 if one is broken or too far behind."""
    from fpstore.reports.prometheus import prometheus_lines

    with _opened(place) as store:
        found = [store.status(max_lag)] if _named_space(place) else store.statuses(max_lag)
    if output.format == "prometheus":
        with output.text() as stream:
            stream.writelines(prometheus_lines(found))
    else:
        output.write(found, _BRIEF_STATUS.split() if output.is_table else found[0]._fields)
    for space in found:
        tell_set_aside(space)
    problems = dict.fromkeys(problem for space in found for problem in space.problems)
    for problem in problems:
        say(f"fpstore: {as_flags(problem)}")
    return 1 if problems else 0


@click.command()
@options.building_place
@click.option("--repair", is_flag=True, help="Mend what is wrong, from the source table.")
def verify(place: Place, repair: bool) -> int:
    """Compare all that is stored with the source and a fresh mine. Exits with 1 if they differ."""
    with _opened(place) as store:
        outcome = store.verify(repair, every_space=not _named_space(place))
    for problem in outcome.repaired:
        if problem not in outcome.problems:
            print(f"repaired: {visible_text(problem)}")
    for problem in outcome.problems:
        print(visible_text(problem))
    if outcome.ok:
        print("ok: the stored patterns equal a fresh mine")
        return 0
    remedy = "uninstall it and make it again" if repair else "run verify --repair"
    say(f"fpstore: the store is not right; {remedy}")
    return 1


@click.command()
@options.place
@options.subscribers_ready
def upgrade(place: Place, subscribers_ready: bool) -> None:
    """Migrate a store that an older release made."""
    from fpstore.api import operations

    before, after = operations.upgrade(place.db, place.schema, subscribers_ready)
    say(
        f"The store already has format {after}."
        if before == after
        else f"Upgraded from format {before} to {after}."
    )


@click.command()
@options.place
@click.option("--yes", is_flag=True, help="Do not ask first.")
def uninstall(place: Place, yes: bool) -> None:
    """Remove fpstore's triggers, views and tables. Your baskets' table stays.

    With --space, remove only that space.
    """
    from fpstore.api import operations

    space = _named_space(place)
    what = f"the space {space!r}" if space else "every space"
    if not yes:
        if not sys.stdin.isatty():
            raise click.UsageError(f"this removes the patterns and history of {what}; confirm with --yes")
        click.confirm(f"Remove the patterns and history of {what}?", abort=True, err=True)
    if space:
        with _opened(place) as store:
            store.drop_space(space)
    else:
        operations.uninstall(place.db, place.schema)
    say(f"Removed {what}. The baskets' table is as it was.")


COMMANDS: list[click.Command] = [sync, worker, status, verify, upgrade, uninstall]
