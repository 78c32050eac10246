"""Every public method and view, on both databases, on a small and a large generated input."""

import argparse
import gc
import tempfile
from collections import defaultdict
from datetime import UTC, datetime, timedelta
from itertools import chain
from pathlib import Path
from threading import Event

import fpstore
from benchmarks.report import print_section
from benchmarks.subjects import LEVELS, Bench
from benchmarks.timing import timed
from fpstore.files.quest import generate_baskets

DATABASES = LEVELS[1:]
# How many baskets, and their min_support.
INPUTS = {"small": (2_000, "0.5%"), "large": (200_000, "0.1%")}
VIEWS = "status classes class_items generators border rules runs changes set_aside labels"
BATCH = 20


def generated(count):
    """Baskets of text items, and times that spread them over one year."""
    baskets = chain.from_iterable(generate_baskets(count, 10, 4, seed=7))
    start, gap = datetime(2025, 1, 1, tzinfo=UTC), timedelta(days=365) / count
    return [[f"item {n}" for n in basket] for basket in baskets], [start + gap * n for n in range(count)]


def questions(store, client, batch, folder):
    """Calls that change nothing. Listings are read to their end, since some are lazy."""
    pair = store.patterns(min_size=2, top=1)[0].items[:2]
    yield from {
        "status": store.status,
        "statuses": store.statuses,
        "summary": store.summary,
        "labels": store.labels,
        "commonest_item": store.commonest_item,
        "unknown_items": lambda: store.unknown_items(["iten 7"]),
        "support": lambda: store.support(pair),
        "tids": lambda: store.tids(pair),
        "baskets, top 20": lambda: store.baskets(pair, top=20),
        "patterns, top 20": lambda: store.patterns(top=20),
        "patterns with an item": lambda: store.patterns(containing=pair[0]),
        "patterns": store.patterns,
        "patterns, generators": lambda: store.patterns("generators"),
        "patterns, maximal": lambda: store.patterns("maximal"),
        "iter_patterns, all": lambda: list(store.iter_patterns("all")),
        "count, all": lambda: store.count("all"),
        "border": store.border,
        "classes": store.classes,
        "rules, top 20": lambda: store.rules(top=20),
        "rules to an item": lambda: store.rules(consequent=pair[0]),
        "rules from an item": lambda: store.rules(antecedent=pair[0]),
        "rules, top 20 derived": lambda: store.rules("10%", top=20),
        "rules": store.rules,
        "recommend, first": lambda: store.recommend(pair),
        "recommend, again": lambda: store.recommend(pair),
        "bought_with": lambda: store.bought_with(pair[0]),
        "shortlist": store.shortlist,
        "patterns, damped": lambda: store.patterns(half_life="30d", top=20),
        "runs": store.runs,
        "changes": lambda: store.changes().winners,
        "changes, since 1": lambda: store.changes(since=1).winners,
        "changes, itemsets": lambda: store.changes().itemsets(),
        "what_if": lambda: store.what_if(insert=batch).winners,
        "sweep": lambda: store.sweep(["2%", "1%"]),
        "trend": lambda: store.trend(pair, by="month"),
        "crossings": lambda: store.crossings(pair),
        "walk, 3 weeks": lambda: store.walk(by="week", steps=3).events,
        "compare, 2 quarters": lambda: store.compare("2025-01..2025-03", "2025-04..2025-06"),
        "report": lambda: store.report(folder / "report.html"),
        "verify": store.verify,
    }.items()
    # The server reads every column, and the client receives 20 rows.
    queries = {f"fp_{view}": "ORDER BY space" for view in VIEWS.split()}
    queries |= {f"fp_{view}": "ORDER BY support DESC" for view in ("classes", "generators", "border")}
    queries |= {"fp_rules": "ORDER BY lift DESC", "fp_class_items": "ORDER BY item"}
    queries |= {"fp_changes": "AND version = 2 ORDER BY new_support"}
    for view, order in queries.items():
        yield f"{view}, top 20", lambda view=view, rest=f"{order} LIMIT 20": client.view(view, "*", rest=rest)


def calls(subject, baskets, times, folder):
    """A store's life, as (name, call). Each call is made before the next is asked for."""
    store, batch, stop, tids = subject.store, baskets[:BATCH], Event(), []
    yield "insert, all", lambda: store.insert(baskets, occurred_at=times)
    yield "sync, first", store.sync
    yield f"insert, {BATCH}", lambda: tids.extend(store.insert(batch, occurred_at=times[-1]))
    yield f"sync, {BATCH}", store.sync
    yield "sync, idle", store.sync
    yield from questions(store, subject.client, batch, folder)
    yield f"delete, {BATCH}", lambda: store.delete(tids)
    yield f"sync_spaces, {BATCH}", store.sync_spaces
    (folder / "more.csv").write_text("".join(",".join(basket) + "\n" for basket in batch))
    yield f"load, {BATCH}", lambda: store.load(folder / "more.csv")
    store.insert(batch)
    yield f"work, one sync of {BATCH}", lambda: store.work(lambda _: stop.set(), stop=stop)
    yield "set, min_confidence", lambda: store.set(min_confidence="30%")
    yield "set, min_support 1%", lambda: store.set(min_support="1%")
    fpstore.create(subject.client.target, space="other", min_support="2%", window=1000).close()
    yield "drop_space", lambda: store.drop_space("other")
    yield "uninstall", store.uninstall
    yield "close", store.close


def measure(bench, level, data, share):
    """(name, seconds) of each call."""
    with (
        bench.subject(level, min_support=share, min_confidence="20%") as subject,
        tempfile.TemporaryDirectory() as folder,
    ):
        return [(name, timed(call)[1]) for name, call in calls(subject, *data, Path(folder))]


def main():
    parser = argparse.ArgumentParser(prog="python -m benchmarks.breadth", description=__doc__)
    parser.add_argument("--levels", nargs="+", choices=DATABASES, default=DATABASES)
    parser.add_argument("--inputs", nargs="+", choices=INPUTS, default=list(INPUTS))
    arguments = parser.parse_args()
    header, cells = ["call"], defaultdict(list)
    with Bench() as bench:
        # So that no figure includes importing or compiling.
        measure(bench, arguments.levels[0], generated(500), "2%")
        for count, share in map(INPUTS.get, arguments.inputs):
            data = generated(count)
            gc.freeze()
            for level in arguments.levels:
                header.append(f"{level}, {count:,} at {share}")
                for name, seconds in measure(bench, level, data, share):
                    cells[name].append(f"{seconds * 1e3:,.1f}")
    print_section("Milliseconds for one call", header, ([name, *row] for name, row in cells.items()))


if __name__ == "__main__":
    main()
