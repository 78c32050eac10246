"""`fpstore demo`: the whole cycle on a made-up café."""

import json
import shlex
import sys
from contextlib import suppress
from datetime import datetime
from itertools import count
from pathlib import Path

import click

import fpstore
from fpstore.cli.output import summary
from fpstore.model.text import table_lines, visible_text

_LAST_SYNC = datetime(2025, 5, 1)
# The demo plays an application, which knows SQL and nothing of fpstore.
_STRONGEST_RULES = (
    "SELECT antecedent, consequent, support, confidence, lift FROM fp_rules ORDER BY leverage DESC LIMIT 3"
)
_EDITS = [
    "INSERT INTO transactions (items, occurred_at) SELECT items, sold_at FROM may_and_june",
    """UPDATE transactions SET items = '["coffee","scone"]' WHERE tid = 4000""",
    "DELETE FROM transactions WHERE occurred_at < '2025-02-03'",
]


def _new_folder(parent: Path) -> Path:
    """A folder of its own, so that no file is overwritten."""
    parent.mkdir(parents=True, exist_ok=True)
    for number in count(1):
        folder = parent / ("fpstore-demo" if number == 1 else f"fpstore-demo-{number}")
        with suppress(FileExistsError):
            folder.mkdir()
            break
    return folder


def _step(heading: str, *lines: str) -> None:
    print(heading, *(f"   {line}".rstrip() for line in lines), "", sep="\n")
    sys.stdout.flush()


@click.command()
@click.argument("where", default=".", metavar="[FOLDER]", type=click.Path(file_okay=False, path_type=Path))
def demo(where: Path) -> None:
    """Make a small shop in SQLite, change it with plain SQL, and show what changed.

    Its files go in a new folder, here or in FOLDER.
    """
    from fpstore.cli.demo_shop import orders
    from fpstore.storage.database import Database

    folder = _new_folder(where)
    db, report = folder / "shop.db", folder / "report.html"
    shown_db, shown_report = (visible_text(shlex.quote(str(path))) for path in (db, report))
    baskets, times = zip(*(order for order in orders() if order[1] < _LAST_SYNC), strict=True)
    later = [(json.dumps(items), str(time)) for items, time in orders() if time >= _LAST_SYNC]
    with (
        fpstore.create(db, min_support="5%", min_confidence="20%") as store,
        Database(db) as shop,
    ):
        store.insert(baskets, sync=True, occurred_at=times)
        with shop.reading() as session:
            rules = session.execute(_STRONGEST_RULES)
            strongest = list(table_lines([column[0] for column in rules.description], rules))
        _step(
            f"1. A café's {len(baskets):,} orders from January to April are in {shown_db}."
            " So are their patterns:",
            f"{_STRONGEST_RULES};",
            "",
            *strongest,
        )

        with shop.writing() as session:
            session.execute("CREATE TABLE may_and_june (items, sold_at)")
            for order in later:
                session.execute("INSERT INTO may_and_june VALUES (?, ?)", *order)
            edits = [f"{sql};  -- rows: {session.execute(sql).rowcount:,}" for sql in _EDITS]
        _step("2. The café changes its orders with plain SQL. Triggers note each row:", *edits)

        changes, columns = store.sync(), ("change", "items", "old_support", "new_support")
        movers = [*changes.winners[:3], *changes.losers[:3]]
        if not store.verify():
            raise fpstore.StoreError(f"the demo's patterns are wrong; fpstore verify {shown_db} says how")
        _step(
            "3. fpstore sync brings the patterns up to date, and records what changed:",
            summary(changes),
            "",
            *table_lines(columns, (row[: len(columns)] for row in movers)),
            "",
            "fpstore verify agrees: mining everything again gives the same patterns.",
        )

        store.report(report, title="What sells together at the café")
        _step(f"4. Open {shown_report} in a browser to see iced tea with lemon cake take over from soup.")
    _step(
        "Try next:",
        f'fpstore trend {shown_db} "iced tea" "lemon cake" --by month',
        f"fpstore compare {shown_db} 2025-03 2025-05 --top 10",
        f"fpstore what-if {shown_db} --min-support 4%",
    )


COMMANDS: list[click.Command] = [demo]
