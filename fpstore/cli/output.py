"""Results on stdout; messages and progress on stderr."""

import re
import sys
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from functools import wraps
from pathlib import Path
from typing import TYPE_CHECKING, Any, TextIO

import click

from fpstore.model.changes import Changes
from fpstore.model.listing import Listing
from fpstore.model.text import Labels, cell_text, visible_text
from fpstore.model.wording import counted, percent

if TYPE_CHECKING:
    from fpstore import Store
    from fpstore.services.admin.status import Status
    from fpstore.services.query.summary import SpaceSummary
    from fpstore.services.state.context import Progress
    from fpstore.services.sync.alerts import Sighting

_FORMATS = ("table", "csv", "json", "xlsx")
_SQLITE_HEADER = b"SQLite format 3\0"
# A URL given in the wrong place comes back in a usage error.
_PASSWORD = re.compile(r"(://[^\s:/]*:)\S*(?=@)|(password=)[^\s&']+", re.I)


def say(message: str) -> None:
    print(visible_text(_PASSWORD.sub(lambda found: f"{found[1] or found[2]}***", message)), file=sys.stderr)


@dataclass(frozen=True)
class Output:
    """How a command writes its listing, and where: to a file, or else to stdout."""

    format: str = "table"
    path: Path | None = None

    @property
    def is_table(self) -> bool:
        return self.format == "table"

    def show(self, listing: Listing[object], labels: Labels | None = None) -> int:
        columns = listing.brief_columns if self.is_table else listing.columns
        return self.write(listing, columns, labels or listing.labels)

    def write(self, rows: Iterable[object], columns: Sequence[str], labels: Labels | None = None) -> int:
        """Returns how many rows there were."""
        from fpstore.reports.formats import write_rows
        from fpstore.reports.workbook import write_workbook

        if self.path and self.format == "xlsx":
            written = write_workbook(self.path, rows, columns, labels)
        else:
            with self.text() as stream:
                written = write_rows(stream, rows, columns, self.format, labels)
        if self.path:
            say(f"wrote {counted(written, 'row')} to {self.path}")
        return written

    @contextmanager
    def text(self) -> Iterator[TextIO]:
        if self.path is None:
            yield sys.stdout
            # So that a message that follows does not overtake it in a shared pipe.
            sys.stdout.flush()
        else:
            with self.path.open("w", encoding="utf-8", errors="backslashreplace", newline="") as stream:
                yield stream


def _chosen_output(format: str | None, path: Path | None) -> Output:
    if path is None:
        if format == "xlsx":
            raise click.UsageError("--format xlsx needs --output FILE")
        return Output(format or "table")
    if not path.parent.is_dir():
        raise click.UsageError(f"--output: there is no folder {path.parent}")
    if _is_database(Path(re.sub("-(wal|shm|journal)$", "", str(path.resolve())))):
        raise click.UsageError(f"--output {path} would overwrite a database; name another file")
    suffix = path.suffix.lower().removeprefix(".")
    return Output(format or (suffix if suffix in _FORMATS else "table"), path)


def _is_database(path: Path) -> bool:
    if not path.is_file():
        return False
    with path.open("rb") as file:
        return file.read(len(_SQLITE_HEADER)) == _SQLITE_HEADER


def output_options_with(*other_formats: str) -> Callable[[Callable[..., Any]], Callable[..., Any]]:
    """--format and --output, which reach the command as one argument, `output`."""

    def decorate(command: Callable[..., Any]) -> Callable[..., Any]:
        @click.option(
            "--format",
            type=click.Choice([*_FORMATS, *other_formats]),
            help="How to write the result; by default a table, or what --output's suffix says.",
        )
        @click.option("--output", type=click.Path(dir_okay=False, path_type=Path), help="Write to this file.")
        @wraps(command)
        def call(format: str | None, output: Path | None, **arguments: Any) -> Any:
            return command(output=_chosen_output(format, output), **arguments)

        return call

    return decorate


output_options = output_options_with()


def warn(store: "Store", named: Iterable[str]) -> None:
    """Say what would make a right answer mislead: queued changes and misspelt items."""
    space = store._overview()
    if space.pending:
        without = counted(space.pending, "queued change")
        say(f"this is as of the last sync, without {without}; run fpstore sync")
    if not space.may_read_tables:
        return
    for item, alike in store.unknown_items(named).items():
        say(f"no basket has the item {item!r}" + (f"; did you mean {alike!r}?" if alike else ""))


def warn_of_empty_window(space: "SpaceSummary") -> None:
    """Past data under a window of time would otherwise look like a table that was not read."""
    if space.window and not space.window.isdigit() and not space.transactions:
        say(f"no basket is in the last {space.window}; for past data, end the window with sync --as-of TIME")


def summary(changes: Changes) -> str:
    moved = ", ".join(f"{count:,} {kind}" for kind, count in changes.counts().items() if count)
    return (
        f"version {changes.version}: +{changes.inserted:,} -{changes.deleted:,} baskets, now"
        f" {changes.transactions:,}; min_count {changes.min_count:,}; {changes.classes:,} classes"
        + (f" ({moved})" if moved else "")
    )


def sighting_line(seen: "Sighting") -> str:
    def amount(support: int, share: float | None) -> str:
        return f"{support:,}" + ("" if share is None else f" = {percent(share, rounded=True)}")

    was = "" if seen.old_support is None else f"{amount(seen.old_support, seen.old_frequency)} -> "
    return (
        f"{visible_text(seen.space)} version {seen.version}: {seen.change} {cell_text(seen.items)}"
        f" ({was}{amount(seen.new_support, seen.new_frequency)}; min_count {seen.min_count:,})"
        + (", only because the threshold moved" if seen.cause == "threshold" else "")
    )


@contextmanager
def progress_bar() -> Iterator["Progress"]:
    """Shows on a terminal only, from the first long step on."""
    bar: Any = None
    current = ""

    def report(step: str, done: int, total: int | None) -> None:
        nonlocal bar, current
        if not sys.stderr.isatty():
            return
        if bar is None:
            from rich import console, progress

            columns = (*progress.Progress.get_default_columns()[:3], progress.TimeElapsedColumn())
            bar = progress.Progress(
                *columns, console=console.Console(stderr=True), transient=True, redirect_stdout=False
            )
            bar.start()
        if step != current:
            for task in bar.task_ids:
                bar.remove_task(task)
            bar.add_task(current := step, total=total)
        bar.update(
            bar.task_ids[0], completed=done, description=step if total or not done else f"{step} ({done:,})"
        )

    try:
        yield report
    finally:
        if bar:
            bar.stop()


def tell_set_aside(status: "Status") -> None:
    if status.set_aside:
        say(f"{status.space}: {status.set_aside:,} baskets are set aside until corrected (see fp_set_aside):")
        for basket in status.set_aside_baskets:
            say(f"  {basket}")
