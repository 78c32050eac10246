"""What-if and the retrospective walk against mining again with pyfim: python -m benchmarks.timeline DATA"""

import argparse
import json
import random
import sqlite3
import tempfile
from collections.abc import Iterable
from contextlib import closing
from pathlib import Path
from statistics import geometric_mean
from typing import NamedTuple

import fim

import fpstore
from benchmarks.timing import timed
from benchmarks.workloads import WORKLOADS, read_workload
from fpstore.model.listing import table_lines
from fpstore.model.threshold import count_at, parse_share

Baskets = list[list[int]]


class Seconds(NamedTuple):
    """Totals over the same questions."""

    ours: float
    mining: float
    reading: float

    @property
    def ratios(self) -> tuple[float, float]:
        return self.mining / self.ours, (self.reading + self.mining) / self.ours


class Baseline:
    """Closed patterns plus generators, each by whichever of fpgrowth and eclat was faster at first."""

    def __init__(self, db: Path) -> None:
        self._db, self._miners = db, {target: [fim.fpgrowth, fim.eclat] for target in "cg"}

    def mine(self, baskets: Baskets, min_count: int, classes: int) -> float:
        """Its seconds, provided that it finds so many classes."""
        found, total = {}, 0.0
        for target, miners in self._miners.items():
            runs = {m: timed(m, baskets, target=target, supp=-min_count, report="#") for m in miners}
            fastest = min((seconds, place) for place, (_, seconds) in enumerate(runs.values()))[1]
            miners[:] = [miners[fastest]]
            spectrum, seconds = runs[miners[0]]
            found[target], total = int(sum(dict(spectrum).values())), total + seconds
        # pyfim leaves out the class of the items that are in every basket.
        expected = found["c"] + bool(set(baskets[0]).intersection(*baskets))
        if classes != expected:
            raise SystemExit(f"{classes:,} classes at count {min_count:,}, but pyfim implies {expected:,}")
        return total

    def read(self) -> float:
        def read_all() -> list[list[str]]:
            with closing(sqlite3.connect(self._db)) as connection:
                return [
                    json.loads(items) for (items,) in connection.execute("SELECT items FROM transactions")
                ]

        return timed(read_all)[1]


def time_what_if(store: fpstore.Store, baseline: Baseline, trials: Iterable[tuple[dict, Baskets]]) -> Seconds:
    """Each trial is `what_if`'s arguments and the baskets that they would leave. The first only warms up."""
    rows = []
    for edits, after in trials:
        changes, seconds = timed(store.what_if, **edits)
        rows.append((seconds, baseline.mine(after, changes.min_count, changes.classes), baseline.read()))
    return Seconds(*map(sum, zip(*rows[1:], strict=True)))


def time_walk(store: fpstore.Store, baseline: Baseline, stored: Baskets, steps: int, size: int) -> Seconds:
    """The baseline reads the baskets once, since it can keep them between steps."""
    store.walk(steps=1, step_size=size)
    walk, seconds = timed(store.walk, steps=steps, step_size=size)
    if walk.stopped:
        raise SystemExit(walk.stopped)
    mining = sum(baseline.mine(stored[: step.transactions], step.min_count, step.classes) for step in walk)
    return Seconds(seconds, mining, baseline.read())


def measure(name: str, given: argparse.Namespace, db: Path) -> dict[str, Seconds]:
    rng, baskets = random.Random(0), read_workload(given.data, name)
    size, trials = max(1, len(baskets) // 1000), given.trials + 1
    held_out = [baskets.pop(rng.randrange(len(baskets))) for _ in range(size * trials)]
    inserts = (held_out[trial::trials] for trial in range(trials))
    deletes = (set(rng.sample(range(1, len(baskets) + 1), size)) for _ in range(trials))
    baseline, step_size = Baseline(db), count_at(parse_share(given.step, "--step"), len(baskets))
    with fpstore.create(db, min_support=WORKLOADS[name]) as store:
        store.insert(baskets, sync=True)
        return {
            "what-if, insert 0.1%": time_what_if(
                store, baseline, (({"insert": new}, baskets + new) for new in inserts)
            ),
            "what-if, delete 0.1%": time_what_if(
                store,
                baseline,
                (
                    ({"delete": tids}, [basket for tid, basket in enumerate(baskets, 1) if tid not in tids])
                    for tids in deletes
                ),
            ),
            f"walk, {given.steps} steps of {given.step}": time_walk(
                store, baseline, baskets, given.steps, step_size
            ),
        }


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", metavar="DATA", help="the folder that holds fimi/")
    parser.add_argument("--only", nargs="+", choices=WORKLOADS, default=list(WORKLOADS))
    parser.add_argument("--trials", type=int, default=20, help="what-ifs of each kind")
    parser.add_argument("--steps", type=int, default=100)
    parser.add_argument("--step", default="0.5%", help="the share of the baskets in one step of the walk")
    given = parser.parse_args()
    with tempfile.TemporaryDirectory() as folder:
        results = {name: measure(name, given, Path(folder) / f"{name}.db") for name in given.only}
    for question in results[given.only[0]]:
        measured = {name: result[question] for name, result in results.items()}
        rows = [(name, *seconds, *(round(r) for r in seconds.ratios)) for name, seconds in measured.items()]
        means = map(geometric_mean, zip(*(seconds.ratios for seconds in measured.values()), strict=True))
        columns = ["data", "fpstore s", "mining s", "reading s", "against mining", "against reading + mining"]
        lines = table_lines(columns, [*rows, ("geometric mean", None, None, None, *map(round, means))])
        print(f"{question}, on SQLite", *lines, "", sep="\n")


if __name__ == "__main__":
    main()
