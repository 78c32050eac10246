"""A first build and a cold sync of more baskets than the baseline can hold.

The table has a million generated baskets many times over, so pyfim can check the result from their weights.
"""

import argparse
import resource
import sqlite3
import sys
import threading
import time
from collections import Counter
from contextlib import ExitStack, closing, contextmanager
from itertools import chain, islice

import fim

import fpstore
from benchmarks import processes
from benchmarks.baselines import MismatchError
from benchmarks.report import print_section
from benchmarks.subjects import LEVELS, Bench, megabytes
from fpstore.files.quest import generate_baskets
from fpstore.model.threshold import Threshold
from tests.clients import Client

SHARE, DISTINCT = "0.1%", 1_000_000


def fill(target, baskets, times):
    """With no store, so that nothing is queued."""
    with fpstore.create(target, min_support=SHARE) as store, closing(Client(target)) as client:
        store.insert(baskets)
        store.uninstall()
        for _ in range(times - 1):
            client.sql(
                f"INSERT INTO transactions (items) SELECT items FROM transactions WHERE tid <= {len(baskets)}"
            )


@contextmanager
def longest_wait(target, level):
    """For SQLite's write lock, as an application that writes twenty times a second would have it."""
    waits, is_done = [0.0], threading.Event()

    def write():
        with closing(sqlite3.connect(target, isolation_level=None, timeout=3600)) as connection:
            while not is_done.wait(0.05):
                start = time.perf_counter()
                connection.executescript("BEGIN IMMEDIATE; COMMIT")
                waits.append(time.perf_counter() - start)

    writer = threading.Thread(target=write if level == "sqlite" else None)
    writer.start()
    try:
        yield waits
    finally:
        is_done.set()
        writer.join()


def check(client, weights):
    min_count = Threshold.parse(SHARE).min_count(weights.total())
    expected = {
        frozenset(map(str, items)): n for items, n in fim.eclat(dict(weights), "c", -min_count, report="a")
    }
    if {client.itemset(items): n for items, n in client.view("fp_classes", "items, support")} != expected:
        raise MismatchError("the closed patterns differ from pyfim's")


def peak_megabytes():
    return resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1024


def baskets_held(dask_worker):
    """The distinct baskets that a worker has whole: a part and its counted baskets share their first slot."""
    parts = (
        dask_worker.data.get(key) for key in list(dask_worker.data) if key.startswith(("_placed", "counted"))
    )
    return sum({int(part.slots[0]): len(part.slots) for part in parts if part and len(part.slots)}.values())


@contextmanager
def most_held(dask):
    """By any one worker, looking once a second."""
    counts, is_done = [0], threading.Event()

    def look():
        while dask and not is_done.wait(1):
            counts.extend(dask.run(baskets_held).values())

    looker = threading.Thread(target=look)
    looker.start()
    try:
        yield counts
    finally:
        is_done.set()
        looker.join()


def main():
    parser = argparse.ArgumentParser(prog="python -m benchmarks.huge", description=__doc__)
    parser.add_argument("millions", type=int)
    parser.add_argument("--level", choices=LEVELS[1:], default="sqlite")
    parser.add_argument("--workers", type=int, default=0, help="build on a local Dask cluster of so many")
    arguments = parser.parse_args()
    size, level, notes = arguments.millions * DISTINCT, arguments.level, []
    with ExitStack() as stack:
        bench, dask, on_cluster = stack.enter_context(Bench()), None, []
        if arguments.workers:
            from distributed import Client as DaskClient

            # Before the baskets are made: a child's peak memory starts at its parent's size.
            dask = DaskClient(
                n_workers=arguments.workers, threads_per_worker=1, host="127.0.0.1", dashboard_address=None
            )
            on_cluster = ["--scheduler", stack.enter_context(dask).scheduler.address]
        target = stack.enter_context(bench.database(level))
        stream = chain.from_iterable(generate_baskets(DISTINCT + 3 * size // 1000, 10, 4))
        baskets = list(islice(stream, DISTINCT))
        fill(target, baskets, arguments.millions)
        weights = Counter(
            {basket: n * arguments.millions for basket, n in Counter(map(tuple, baskets)).items()}
        )
        client = stack.enter_context(closing(Client(target)))
        with longest_wait(target, level) as waits, most_held(dask) as held:
            build = processes.command("init", target, "--min-support", SHARE, *on_cluster)
        print(f"built: {build}", file=sys.stderr)
        check(client, weights)
        if arguments.workers:
            peaks = ", ".join(f"{peak:,.0f}" for peak in dask.run(peak_megabytes).values())
            notes.append(f"The workers' peaks are {peaks} MiB. None held over {max(held):,} baskets.")
        colds = []
        for _ in range(3):
            weights.update(map(tuple, batch := list(islice(stream, size // 1000))))
            with fpstore.open(target) as store:
                store.insert(batch)
            colds.append(processes.command("sync", target))
        check(client, weights)
        source, own = megabytes(client)
    row = [
        f"{size:,}",
        level,
        str(build),
        f"{max(waits):.1f} s" if level == "sqlite" else "",
        f"{own:,.0f} MiB, {own / source:.2f} of the source",
        "; ".join(map(str, colds)),
    ]
    header = ["baskets", "database", "first build", "write lock", "store", "three cold syncs of 0.1%"]
    print_section(f"Generated baskets at {SHARE}", header, [row], *notes)


if __name__ == "__main__":
    main()
