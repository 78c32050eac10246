"""Rerun the papers' experiments: Markdown tables on standard output, and charts."""

import argparse
import gc
import sys
from pathlib import Path

from benchmarks.workloads import parser_for, read_workload

EXPERIMENTS = ("batch", "eager", "threshold", "im")


def parse_arguments() -> argparse.Namespace:
    parser = parser_for("python -m benchmarks.papers", __doc__)
    parser.add_argument("--charts", type=Path, default=Path("docs/images"), help="default: %(default)s")
    parser.add_argument("--only", nargs="+", choices=EXPERIMENTS, default=EXPERIMENTS)
    parser.add_argument(
        "--trials", type=int, default=1, help="for each batch size and threshold change; the thesis takes 5"
    )
    arguments = parser.parse_args()
    if arguments.trials < 1:
        parser.error("--trials must be at least 1")
    return arguments


def run_experiments(arguments: argparse.Namespace) -> None:
    # Imported late, so that skipping and --help work without the benchmark extra.
    from benchmarks import baselines
    from benchmarks.papers import engine_trials, im_paper, thesis

    data_sets = {
        name: engine_trials.EngineTrials(name, read_workload(arguments.data_folder, name))
        for name in arguments.workloads
    }
    # Spares every later collection a walk through the data sets.
    gc.freeze()
    if set(arguments.only) != {"im"}:
        engine_trials.warm_up()
    try:
        if "batch" in arguments.only:
            thesis.run_batches(data_sets, arguments.trials, arguments.charts)
        if "eager" in arguments.only:
            thesis.run_eager(data_sets, arguments.charts)
        if "threshold" in arguments.only:
            thesis.run_threshold_change(data_sets, arguments.trials, arguments.charts)
        if "im" in arguments.only and im_paper.WORKLOAD in data_sets:
            im_paper.run(data_sets[im_paper.WORKLOAD].baskets, arguments.charts)
        elif "im" in arguments.only:
            print(f"Skipping IM's experiments, which need {im_paper.WORKLOAD}.", file=sys.stderr)
    except baselines.MismatchError as error:
        sys.exit(f"Wrong result: {error}")


if __name__ == "__main__":
    run_experiments(parse_arguments())
