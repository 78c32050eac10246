"""Data that nothing was tuned to: a long drifting stream of text items, and Online Retail day by day."""

import gc
import os
from collections import deque
from pathlib import Path

import numpy as np

from benchmarks.baselines import ClassBaseline
from benchmarks.report import print_section, ratio
from benchmarks.subjects import LEVELS, Bench, check, megabytes
from benchmarks.workloads import parser_for, retail_days
from fpstore.files.quest import generate_baskets
from fpstore.model.threshold import Threshold

WINDOW, SHARE, QUARTERS = 20_000, "0.2%", 4


def drifting(count):
    """Baskets whose items trade places, a few at a time, until the commonest are the rarest."""
    baskets = [basket for chunk in generate_baskets(count, 10, 4, seed=7) for basket in chunk]
    by_count = np.argsort(np.bincount(np.concatenate(baskets))).tolist()
    opposite = dict(zip(by_count, reversed(by_count), strict=True))
    turn = dict(zip(by_count, np.random.default_rng(0).random(len(by_count)).tolist(), strict=True))
    return [
        list(
            {
                f"product {opposite[item] if turn[min(item, opposite[item])] < n / count else item}"
                for item in basket
            }
        )
        for n, basket in enumerate(baskets)
    ]


def resident_megabytes():
    return int(Path("/proc/self/statm").read_text().split()[1]) * os.sysconf("SC_PAGE_SIZE") / 2**20


def sliding(bench, level, updates):
    """Each update inserts one basket and deletes the oldest."""
    stream, rows = drifting(WINDOW + updates), []
    gc.freeze()
    with bench.subject(level, min_support=SHARE) as subject:
        subject.build(stream[:WINDOW])
        for quarter in np.array_split(np.arange(updates), QUARTERS):
            times = [
                subject.update(insert=[stream[WINDOW + n]], delete=[subject.tids[n]])
                for n in quarter.tolist()
            ]
            size = "" if level == "engine" else f"{megabytes(subject.client)[1]:.0f} MiB"
            milliseconds = (f"{value * 1e3:.2f}" for value in np.percentile(times, [50, 99, 100]))
            rows.append(
                [level, f"{quarter[-1] + 1:,}", *milliseconds, f"{resident_megabytes():.0f} MiB", size]
            )
        check(subject, ClassBaseline().spectra(stream[-WINDOW:], Threshold.parse(SHARE).min_count(WINDOW)))
    return rows


def day_by_day(bench, level, days, share="1%", kept_days=90):
    baseline, seconds, window = ClassBaseline(), [], deque(days[:kept_days])
    with bench.subject(level, min_support=share) as subject:
        subject.build([basket for day in window for basket in day])
        first = 0
        for day in days[kept_days:]:
            leaving = len(window.popleft())
            window.append(day)
            seconds.append(subject.update(insert=day, delete=subject.tids[first : first + leaving]))
            first += leaving
        baskets = [basket for day in window for basket in day]
        min_count = Threshold.parse(share).min_count(len(baskets))
        check(subject, baseline.spectra(baskets, min_count))
        base = subject.remine(baskets, share, baseline)
    last = np.mean(seconds[-20:])
    return [
        level,
        f"{np.mean(seconds) * 1e3:.1f} ms",
        f"{last * 1e3:.1f} ms",
        f"{base * 1e3:.0f} ms",
        ratio(base / last),
    ]


def many_items(bench, level, count=200_000):
    """Five items of each basket occur nowhere else, and one tid is huge."""
    baskets = [basket for chunk in generate_baskets(count + 50, 10, 4) for basket in chunk]
    baskets = [[*map(str, basket), *(f"{n}.{k}" for k in range(5))] for n, basket in enumerate(baskets)]
    with bench.subject(level, min_support="0.1%") as subject:
        if level != "engine":
            subject.client.sql(
                "INSERT INTO transactions (tid, items) VALUES (?, ?)", 2**62, subject.client.array(["0"])
            )
        build = subject.build(baskets[:count])
        one = np.median([subject.update(insert=[basket]) for basket in baskets[count:]])
        sizes = "" if level == "engine" else "{:.0f} + {:.0f} MiB".format(*megabytes(subject.client))
    return [level, f"{build:.1f} s", f"{one * 1e3:.2f} ms", sizes]


def main():
    parser = parser_for("python -m benchmarks.streams", __doc__)
    parser.add_argument("--levels", nargs="+", choices=LEVELS, default=LEVELS)
    parser.add_argument("--updates", type=int, default=100_000)
    arguments = parser.parse_args()
    with Bench() as bench:
        bench.warm_up(arguments.levels)
        rows = [row for level in arguments.levels for row in sliding(bench, level, arguments.updates)]
        header = ["level", "updates", "median ms", "99th", "worst", "process", "store"]
        print_section(f"A sliding window of {WINDOW:,} drifting baskets at {SHARE}", header, rows)
        rows = [many_items(bench, level) for level in arguments.levels]
        print_section(
            "A million distinct items", ["level", "build", "one basket, median", "source + store"], rows
        )
        days = list(retail_days(arguments.data_folder))
        header = ["level", "a day", "a day, last 20", "baseline, last day", "ratio"]
        print_section(
            "Online Retail, 90 trading days at 1%",
            header,
            [day_by_day(bench, level, days) for level in arguments.levels],
        )


if __name__ == "__main__":
    main()
