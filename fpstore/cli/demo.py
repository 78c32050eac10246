"""`fpstore demo`: the whole cycle on a made-up café."""

import json
import shlex
import sys
from contextlib import suppress
from datetime import datetime
from itertools import count
from pathlib import Path
from typing import TYPE_CHECKING

import click

import fpstore
from fpstore.cli.output import summary
from fpstore.model.text import table_lines, visible_text

if TYPE_CHECKING:
    from fpstore.storage.database import Database

_LAST_SYNC = datetime(2025, 5, 1)
# The demo plays an application, which knows SQL and nothing of fpstore.
_PRODUCT = "lemon cake"
_PRODUCT_PAGE = (
    "SELECT partner, support, confidence, lift FROM fp_bought_together"
    f" WHERE space = 'default' AND item = '{_PRODUCT}' ORDER BY rank LIMIT 3"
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


def _product_page(shop: "Database") -> list[str]:
    with shop.reading() as session:
        rows = session.execute(_PRODUCT_PAGE)
        return list(table_lines([column[0] for column in rows.description], rows))


@click.command()
@click.argument("where", default=".", metavar="[FOLDER]", type=click.Path(file_okay=False, path_type=Path))
def demo(where: Path) -> None:
    """Make a small shop in SQLite, change it with plain SQL, and watch a product page follow.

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
        fpstore.create(db, min_support="5%", min_confidence="20%", partners=10) as store,
        Database(db) as shop,
    ):
        store.insert(baskets, sync=True, occurred_at=times)
        _step(
            f"1. A café's {len(baskets):,} orders from January to April are in {shown_db}."
            f" Its page for {_PRODUCT} asks what is bought with it:",
            f"{_PRODUCT_PAGE};",
            "",
            *_product_page(shop),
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

        cart, shown = [_PRODUCT, "jam"], ("item", "antecedent", "confidence", "lift")
        offers = ([getattr(offer, name) for name in shown] for offer in store.recommend(cart, top=3))
        _step(
            f"4. The same query now gives the page for {_PRODUCT} its summer partner:",
            *_product_page(shop),
            "",
            f"And a cart of {' and '.join(cart)} is offered these, each with its reason:",
            *table_lines(shown, offers),
        )

        store.report(report, title="What sells together at the café")
        _step(
            f"5. Open {shown_report} in a browser to see what sells together, and iced tea"
            " with lemon cake on the rise."
        )
    _step(
        "Try next:",
        f'fpstore trend {shown_db} "iced tea" "lemon cake" --by month',
        f"fpstore compare {shown_db} 2025-03 2025-05 --top 10",
        f"fpstore what-if {shown_db} --min-support 4%",
    )


COMMANDS: list[click.Command] = [demo]
