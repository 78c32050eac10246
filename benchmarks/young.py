"""Young and wide: a few days of Online Retail at 1%, in memory, against mining again with pyfim."""

import csv
import gc
import io
import multiprocessing
import random
import re
import tarfile
from pathlib import Path
from statistics import mean

import fpstore
from benchmarks.baselines import ClassBaseline, MismatchError, class_spectra
from benchmarks.report import print_section
from benchmarks.timing import timed
from benchmarks.workloads import parser_for
from fpstore.model.settings import DEFAULT_MAX_PATTERNS
from fpstore.model.threshold import Threshold

SHARE, UPDATES = "1%", 20
# The most that each may be: times pyfim's time, and bytes for a generator.
TARGETS = {"build": 2, "+ one basket": 1, "- one basket": 1, "memory": 1024}
# First days and lengths that hold the widest baskets.
HARD = [("2011-01-04", 3), ("2011-01-04", 4), ("2011-01-09", 3), ("2010-12-01", 10), ("2011-11-11", 5)]


def sales_by_day(folder):
    """Each trading day's baskets, without returns."""
    with tarfile.open(folder / "real" / "online_retail_by_day.tar.xz") as archive:
        files = {member.name: archive.extractfile(member).read() for member in archive if member.isfile()}
    days = {}
    for name in sorted(files):
        invoices = {}
        for line in csv.DictReader(io.StringIO(files[name].decode())):
            if int(line["Quantity"]) > 0:
                invoices.setdefault(line["InvoiceNo"], set()).add(line["StockCode"])
        days[Path(name).stem] = list(map(sorted, invoices.values()))
    return days


def _peak_bytes():
    return 1024 * int(re.search(r"VmHWM:\s*(\d+)", Path("/proc/self/status").read_text())[1])


def _warm_up():
    for max_size in (None, 2):
        fpstore.PatternSpace([[1, 2], [1], [2, 3]], min_count=1, max_size=max_size).update([[1, 3]], [0])


def build_memory(baskets):
    """What a build adds to the peak of an idle process. Run it in a new one."""
    _warm_up()
    Path("/proc/self/clear_refs").write_text("5")
    idle = _peak_bytes()
    fpstore.PatternSpace(baskets, min_support=SHARE)
    return _peak_bytes() - idle


def measure(baskets, rng):
    """The minimum count, the generators, pyfim's seconds, and the figures unless it was rightly refused."""
    baseline, min_count = ClassBaseline(), Threshold.parse(SHARE).min_count(len(baskets))
    expected = baseline.spectra(baskets, min_count)
    generators, base = int(sum(expected[1].values())), baseline.seconds(baskets, min_count)
    try:
        space, build = timed(fpstore.PatternSpace, baskets, min_support=SHARE)
    except fpstore.PatternLimitError:
        if generators < DEFAULT_MAX_PATTERNS:
            raise MismatchError(f"{generators:,} generators were refused") from None
        return min_count, generators, base, None
    deletes, inserts = [], []
    for tid in rng.sample(range(len(baskets)), UPDATES):
        deletes.append(timed(space.update, delete=[tid])[1])
        inserts.append(timed(space.update, insert=[baskets[tid]])[1])
    if class_spectra(space) != expected:
        raise MismatchError(f"the classes at count {min_count} differ from pyfim's")
    with multiprocessing.get_context("spawn").Pool(1) as pool:
        memory = pool.apply(build_memory, (baskets,))
    return (
        min_count,
        generators,
        base,
        [build / base, mean(inserts) / base, mean(deletes) / base, memory / generators],
    )


def main():
    parser = parser_for("python -m benchmarks.young", __doc__)
    parser.add_argument("--windows", type=int, default=15, help="how many random runs of days to add")
    parser.add_argument("--seed", type=int, default=0)
    arguments = parser.parse_args()
    days, rng = sales_by_day(arguments.data_folder), random.Random(arguments.seed)
    dates = list(days)
    windows = HARD + [(rng.choice(dates[:-10]), rng.randint(3, 10)) for _ in range(arguments.windows)]
    _warm_up()
    gc.freeze()
    rows, missed = [], []
    for first, length in sorted(windows):
        baskets = [basket for date in dates[dates.index(first) :][:length] for basket in days[date]]
        min_count, generators, base, figures = measure(baskets, rng)
        name = f"{length} days from {first}"
        cells = [*(f"{f:.2f}" for f in figures[:3]), f"{figures[3]:,.0f} B"] if figures else ["refused"] * 4
        rows.append(
            [name, f"{len(baskets):,}", str(min_count), f"{generators:,}", f"{base * 1e3:,.0f} ms", *cells]
        )
        missed += [
            f"{what} for {name}" for what, f in zip(TARGETS, figures or (), strict=False) if f > TARGETS[what]
        ]
    rows.append(["target, at most", "", "", "", "", *map(str, TARGETS.values())])
    print_section(
        f"Online Retail at {SHARE}: fpstore's time over pyfim's, and memory for a generator",
        ["window", "baskets", "min_count", "generators", "pyfim", *TARGETS],
        rows,
        f"Missed: {'; '.join(missed) or 'none'}.",
    )


if __name__ == "__main__":
    main()
