"""All of Online Retail, day by day, through a 7-day and a 90-day window with the default threshold and rules.

Both spaces are in one SQLite file, with the shop's own tables. No sync may fail, the store must verify,
and neither the process nor the file may pass 1 GiB.
"""

import sys
import tempfile
from contextlib import closing
from itertools import groupby, pairwise
from pathlib import Path
from statistics import median

import fpstore
from benchmarks.report import print_section
from benchmarks.shop import JOINS, PAID, Shop, read_shop
from benchmarks.timing import timed
from benchmarks.workloads import parser_for
from benchmarks.young import _peak_bytes

WINDOWS, CONFIDENCE, MOST_BYTES = {"default": "7d", "quarter": "90d"}, "10%", 2**30


def attach(path):
    columns = "lines", "order_id", "products.sku", "orders.created_at", PAID
    store = fpstore.attach(path, *columns, join=JOINS, window=WINDOWS["default"], min_confidence=CONFIDENCE)
    fpstore.create(path, "quarter", window=WINDOWS["quarter"], min_confidence=CONFIDENCE).close()
    return store


def replay(path, shop, store, days):
    """For each day: its sync's seconds, the bytes of the file and its log, and each space's minimum count."""
    for day in days:
        seconds = timed(store.sync, as_of=shop.sell(day))[1]
        status = shop.client.sql(
            "SELECT space, min_count, coalesce(last_error, nullif(pending, 0)) FROM fp_status"
        )
        if stalled := [row for row in status if row[2]]:
            sys.exit(f"stalled on {day[0].at.date()}: {stalled}")
        size = sum(file.stat().st_size for file in path.parent.iterdir())
        yield seconds, size, {space: count for space, count, _ in status}


def _mib(size):
    return f"{size / 2**20:,.0f} MiB" + " MISSED" * (size >= MOST_BYTES)


def main():
    parser = parser_for("python -m benchmarks.replay", __doc__)
    parser.add_argument("--days", type=int, help="stop after so many trading days")
    options = parser.parse_args()
    products, orders = read_shop(options.data_folder)
    first, *days = [list(day) for _, day in groupby(orders, lambda order: order.at.date())][: options.days]
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder) / "shop.db"
        with closing(Shop(str(path), products, first)) as shop, attach(str(path)) as store:
            seconds, sizes, counts = zip(*replay(path, shop, store, days), strict=True)
            syncing = _peak_bytes()
            if problems := store.verify(every_space=True).problems:
                sys.exit("\n".join(problems))
    slowest = days[seconds.index(max(seconds))][0].at.date()
    rows = [
        ["all syncs", f"{sum(seconds):,.0f} s"],
        ["the median day", f"{median(seconds):.2f} s"],
        [f"the slowest day, {slowest}", f"{max(seconds):.2f} s"],
        ["peak memory", _mib(syncing)],
        ["the same with verify", _mib(_peak_bytes())],
        ["the file and its log, at their largest", _mib(max(sizes))],
    ]
    for space, window in WINDOWS.items():
        chosen = [day[space] for day in counts]
        moves = sum(before != after for before, after in pairwise(chosen))
        rows.append([f"min_count, {window}", f"{min(chosen)} to {max(chosen)}; it moved on {moves} days"])
    note = "No sync stalled, and both spaces verify. The limit for memory and for the file is 1 GiB."
    print_section(f"Online Retail replayed: {len(days)} days after the first", ["", "measured"], rows, note)


if __name__ == "__main__":
    main()
