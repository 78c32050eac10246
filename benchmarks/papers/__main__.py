"""Rerun the papers' experiments: Markdown tables on standard output, and charts."""

import argparse
import gc
import sys
from pathlib import Path

from benchmarks.workloads import WORKLOADS, read_workload, workload_path

EXPERIMENTS = ("batch", "eager", "threshold", "im")


def parse_arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser(prog="python -m benchmarks.papers", description=__doc__)
    parser.add_argument("data_folder", type=Path, help="holds fimi/retail.dat.gz and the other data sets")
    parser.add_argument("--charts", type=Path, default=Path("docs/images"), help="default: %(default)s")
    parser.add_argument("--only", nargs="+", choices=EXPERIMENTS, default=EXPERIMENTS)
    parser.add_argument("--workloads", nargs="+", choices=WORKLOADS, default=list(WORKLOADS))
    parser.add_argument(
        "--trials", type=int, default=1, help="for each batch size and threshold change; the thesis takes 5"
    )
    arguments = parser.parse_args()
    if arguments.trials < 1:
        parser.error("--trials must be at least 1")
    return arguments


def run_experiments(arguments: argparse.Namespace, names: list[str]) -> None:
    # Imported late, so that skipping and --help work without the benchmark extra.
    from benchmarks.papers import baselines, engine_trials, im_paper, thesis

    data_sets = {
        name: engine_trials.EngineTrials(name, read_workload(arguments.data_folder, name)) for name in names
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


def main() -> None:
    arguments = parse_arguments()
    if not arguments.data_folder.is_dir():
        print(f"There is no data folder {arguments.data_folder}, so nothing was run.", file=sys.stderr)
        return
    names = []
    for name in arguments.workloads:
        path = workload_path(arguments.data_folder, name)
        if path.is_file():
            names.append(name)
        else:
            print(f"Skipping {name}: there is no {path}.", file=sys.stderr)
    if names:
        run_experiments(arguments, names)


if __name__ == "__main__":
    main()
