"""Results on stdout; messages and progress on stderr."""

import re
import sys
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from typing import TYPE_CHECKING, Any

from fpstore.files.account import counted
from fpstore.model.changes import Changes
from fpstore.model.listing import Listing
from fpstore.model.text import Labels, visible_text

if TYPE_CHECKING:
    from fpstore import Store
    from fpstore.services.admin.status import Status
    from fpstore.services.query.summary import SpaceSummary
    from fpstore.services.state.context import Progress

# A URL given in the wrong place comes back in a usage error.
_PASSWORD = re.compile(r"(://[^\s:/]*:)\S*(?=@)|(password=)[^\s&']+", re.I)


def say(message: str) -> None:
    print(visible_text(_PASSWORD.sub(lambda found: f"{found[1] or found[2]}***", message)), file=sys.stderr)


def show(listing: Listing[Any], format: str, labels: Labels | None = None) -> None:
    from fpstore.reports.formats import write_rows

    write_rows(
        sys.stdout, listing, listing.brief_columns if format == "table" else listing.columns, format, labels
    )


def shown_labels(store: "Store", format: str) -> Labels | None:
    return store.labels() if format == "table" else None


def warn(store: "Store", named: Iterable[str]) -> None:
    """Say what would make a right answer mislead: queued changes and misspelt items."""
    if pending := store.summary().pending:
        say(f"this is as of the last sync, without {counted(pending, 'queued change')}; run fpstore sync")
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
