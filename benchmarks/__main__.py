"""The headline: how many times faster fpstore is than mining again with pyfim."""

import gc
import random
from pathlib import Path
from statistics import geometric_mean, mean

from benchmarks.baselines import ClassBaseline, other_miners
from benchmarks.report import draw_ratios, print_section, ratio
from benchmarks.subjects import LEVELS, Bench, check
from benchmarks.workloads import WORKLOADS, as_text, parser_for, read_workload
from fpstore.model.threshold import Threshold

# (share of the baskets in a batch, batches in a round, rounds); a round starts from a new build.
# Over a tenth of the baskets come and go in a round, so that it pays for a store's checkpoint.
BATCHES = {"one basket": (0, 200, 1), "0.1%": (0.001, 120, 1), "1%": (0.01, 20, 1), "10%": (0.1, 1, 2)}
COLUMNS = [f"{sign} {size}" for size in BATCHES for sign in "+-"] + ["threshold", "build"]
TARGETS = {
    "engine": (1500, 250, 60, 18, 12, 2.7),
    "sqlite": (450, 140, 40, 15, 10, 2.7),
    "postgresql": (200, 85, 30, 11, 7, 2),
}


def measure(bench, level, baskets, share, baseline):
    """The baseline's seconds, and the ratio for each column."""
    rng, total = random.Random(0), len(baskets)
    min_count = Threshold.parse(share).min_count(total)
    whole, lowered = baseline.spectra(baskets, min_count), int(min_count * 0.9)
    at_lowered = baseline.spectra(baskets, lowered)
    seconds = {column: [] for column in COLUMNS}
    for size, (part, batches, rounds) in BATCHES.items():
        for _ in range(rounds):
            step = max(1, round(part * total))
            baskets = rng.sample(baskets, total)
            built = total - step * batches
            with bench.subject(level, min_support=share) as subject:
                subject.build(baskets[:built])
                seconds[f"+ {size}"] += [
                    subject.update(insert=baskets[n : n + step]) for n in range(built, total, step)
                ]
                check(subject, whole)
                places = rng.sample(range(total), step * batches)
                tids = [subject.tids[place] for place in places]
                seconds[f"- {size}"] += [
                    subject.update(delete=tids[n : n + step]) for n in range(0, len(tids), step)
                ]
                left = [baskets[place] for place in sorted(set(range(total)) - set(places))]
                check(subject, baseline.spectra(left, Threshold.parse(share).min_count(len(left))))

    baseline_seconds = []
    for _ in range(2):
        with bench.subject(level, min_support=share) as subject:
            seconds["build"].append(subject.build(baskets))
            check(subject, whole)
            baseline_seconds.append(subject.remine(baskets, share, baseline))
            seconds["threshold"].append(subject.set(min_count=lowered))
            check(subject, at_lowered)
            # A lower threshold stands against mining again at that threshold.
            if len(baseline_seconds) == 1:
                at_lower = subject.remine(baskets, f"{(lowered - 0.5) / total:.12%}", baseline)
    base = min(baseline_seconds)
    return base, [(at_lower if column == "threshold" else base) / mean(seconds[column]) for column in COLUMNS]


def main():
    parser = parser_for("python -m benchmarks", __doc__)
    parser.add_argument("--levels", nargs="*", choices=LEVELS, default=list(LEVELS))
    parser.add_argument("--scale", type=float, default=1, help="multiplies each threshold")
    parser.add_argument("--others", action="store_true", help="time rusket and mlxtend too")
    parser.add_argument("--chart", type=Path, help="where to draw the ratios")
    arguments = parser.parse_args()
    data = {name: as_text(read_workload(arguments.data_folder, name)) for name in arguments.workloads}
    shares = {name: f"{float(WORKLOADS[name][:-1]) * arguments.scale:g}%" for name in data}
    baselines, panels = {name: ClassBaseline() for name in data}, {}
    gc.freeze()
    with Bench() as bench:
        bench.warm_up(arguments.levels)
        for level in arguments.levels:
            found = {name: measure(bench, level, data[name], shares[name], baselines[name]) for name in data}
            ratios = {name: row for name, (_, row) in found.items()}
            means = list(map(geometric_mean, zip(*ratios.values(), strict=True)))
            targets = [target for target in TARGETS[level][:4] for _ in "+-"] + list(TARGETS[level][4:])
            rows = [
                [f"{name} {shares[name]}", f"{found[name][0]:.2f} s", *map(ratio, row)]
                for name, row in ratios.items()
            ]
            rows += [
                ["**geometric mean**", "", *(f"**{ratio(m)}**" for m in means)],
                ["target", "", *map(str, targets)],
            ]
            missed = [
                column for column, got, target in zip(COLUMNS, means, targets, strict=True) if got < target
            ]
            print_section(
                level, ["workload", "baseline", *COLUMNS], rows, f"Missed: {', '.join(missed) or 'none'}."
            )
            panels[level] = (ratios, means, targets)
    if arguments.others:
        rows = [[name, *other_miners(data[name], shares[name])] for name in data]
        print_section("Other miners, all frequent itemsets", ["workload", "rusket", "mlxtend"], rows)
    if arguments.chart:
        draw_ratios(arguments.chart, COLUMNS, panels)


if __name__ == "__main__":
    main()
