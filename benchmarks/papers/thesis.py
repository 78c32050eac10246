"""The thesis's experiments, with the engine in place of TRUM and PSM."""

from collections.abc import Mapping
from pathlib import Path
from statistics import harmonic_mean, mean
from typing import get_args

from benchmarks.papers import published
from benchmarks.papers.engine_trials import EAGER_SECONDS, THRESHOLD_DROPS, UPDATE_SIZES, EngineTrials
from benchmarks.report import Curves, draw_chart, percent, print_section, ratio, verdict
from benchmarks.workloads import WORKLOADS

DataSets = Mapping[str, EngineTrials]

BASELINES = (
    "Our figures are the engine's speed-ups over pyfim mining closed patterns and generators, with the "
    "faster of its two miners and no output built. The thesis compares with FPgrowth* and GC-growth on "
    "a 2.4 GHz PC, and does not list the update sizes behind its averages; ours is the arithmetic mean "
    "of the sizes shown, which the smallest dominates. So compare shapes, not single figures. Every "
    "trial's number of classes equals pyfim's; after each 10% batch, so do the numbers of closed "
    "patterns and of generators of every size and support."
)


def run_batches(data_sets: DataSets, trials: int, charts: Path) -> None:
    panels = {
        f"{table.direction}s, as Table {table.number}": _run_table(table, data_sets, trials)
        for table in published.TABLES
    }
    print(BASELINES, end="\n\n")
    draw_chart(charts / "papers-batch.png", "batch size", panels)


def _run_table(table: published.PublishedTable, data_sets: DataSets, trials: int) -> Curves:
    curves, lines = {}, []
    for row in table.rows:
        if row.workload not in data_sets:
            continue
        batch = data_sets[row.workload].batch
        # The harmonic mean of speed-ups is the speed-up of the mean update time.
        curve = curves[row.workload] = {
            size: harmonic_mean([batch(table.direction, row.threshold, size) for _ in range(trials)])
            for size in UPDATE_SIZES
        }
        ours = map(ratio, [*curve.values(), mean(curve.values())])
        lines.append(
            [row.workload, str(row.threshold), *ours, f"{row.over_fpgrowth:,}", f"{row.over_gc_growth:,}"]
        )
    least = published.LEAST_AT_TEN_PERCENT[table.algorithm]
    theirs = [f"{table.algorithm} over {baseline}" for baseline in ("FPgrowth*", "GC-growth")]
    print_section(
        f"Batch {table.direction}s (Table {table.number})",
        ["data", "threshold", *map(percent, UPDATE_SIZES), "our mean", *theirs],
        lines,
        verdict(
            f"a speed-up of at least {least} for a 10% batch",
            least,
            {name: curve[UPDATE_SIZES[-1]] for name, curve in curves.items()},
        ),
    )
    return curves


def run_eager(data_sets: DataSets, charts: Path) -> None:
    panels = {
        f"eager {direction}s": {name: data_set.eager(direction) for name, data_set in data_sets.items()}
        for direction in get_args(published.Direction)
    }
    print_section(
        "Eager updates (Figure 5.4)",
        ["data", "threshold", "update", *map(percent, UPDATE_SIZES)],
        [
            [name, WORKLOADS[name], title, *(ratio(curve.get(size)) for size in UPDATE_SIZES)]
            for title, curves in panels.items()
            for name, curve in curves.items()
        ],
        "Baskets are applied one at a time, and the baseline would mine again after each: its time is one "
        f"run multiplied by their number. A dash marks a size not reached in {EAGER_SECONDS:g} s of updates. "
        "The thesis plots eager deletions only, and its text gives no figure for them.",
    )
    draw_chart(charts / "papers-eager.png", "baskets applied one at a time", panels)


def run_threshold_change(data_sets: DataSets, trials: int, charts: Path) -> None:
    curves = {
        name: {
            drop: harmonic_mean([data_set.lowered_threshold(drop) for _ in range(trials)])
            for drop in THRESHOLD_DROPS
        }
        for name, data_set in data_sets.items()
    }
    least = published.LEAST_FOR_LOWERED_THRESHOLD
    print_section(
        "Lowering the threshold (Figure 6.10)",
        ["data", "threshold", *(f"{percent(drop)} lower" for drop in THRESHOLD_DROPS)],
        [[name, WORKLOADS[name], *map(ratio, curve.values())] for name, curve in curves.items()],
        verdict(
            f"a speed-up of at least {least} for a change of up to 20% (read as 20% of the threshold)",
            least,
            {name: min(curve.values()) for name, curve in curves.items()},
        ),
    )
    draw_chart(charts / "papers-threshold.png", "threshold lowered by", {"threshold change": curves})
