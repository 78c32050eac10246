"""Time and memory against the number of baskets, beside the baseline script."""

import random
import tempfile
from itertools import chain, islice
from pathlib import Path
from statistics import mean

import fpstore
from benchmarks import processes, remine
from benchmarks.baselines import MismatchError
from benchmarks.report import print_section, ratio
from benchmarks.subjects import LEVELS, Bench, megabytes
from benchmarks.timing import timed
from benchmarks.workloads import parser_for, read_workload
from fpstore.files.quest import generate_baskets
from tests.clients import Client

SHARE, SINGLES = "0.1%", 1500


def baskets_of(kind, count, folder):
    if kind == "generated":
        return chain.from_iterable(generate_baskets(count, 10, 4))
    retail, rng = read_workload(folder, "retail"), random.Random(0)
    return (rng.choice(retail) for _ in range(count))


def measure(bench, level, path, size, later):
    """Whole processes first; then single baskets in a process that started cold and has warmed up."""
    step = size // 1000
    with bench.database(level) as target:
        load = processes.command("load", target, path, "--min-support", SHARE)
        client, colds = Client(target), []
        sizes = "{:,.0f} + {:,.0f} MiB".format(*megabytes(client))
        with fpstore.open(target) as store:
            for start in range(0, 3 * step, step):
                store.insert(later[start : start + step])
                colds.append(processes.command("sync", target))
            cold = processes.Cost(mean(c.seconds for c in colds), max(c.megabytes for c in colds))
            script = processes.python(processes.REMINE, target, SHARE, "eclat", "eclat")
            for view, table in zip(("fp_classes", "fp_generators"), remine.TABLES.values(), strict=True):
                if (
                    len(
                        {
                            tuple(client.sql(f"SELECT count(*), sum(support) FROM {name}"))
                            for name in (view, table)
                        }
                    )
                    > 1
                ):
                    raise MismatchError(f"{view} differs from the baseline's")
            # The baseline's tables are a change of schema, after which a sync compares everything.
            store.sync()
            inserts, deletes = [], []
            for basket in later[3 * step :]:
                store.insert([basket])
                inserts.append(timed(store.sync)[1])
            for tid in range(1, SINGLES + 1):
                store.delete([tid])
                deletes.append(timed(store.sync)[1])
            store.uninstall()
        first = processes.command("init", target, "--min-support", SHARE)
        client.close()
    singles = (f"{mean(times[1:]) * 1e3:.2f} ms" for times in (inserts, deletes))
    return [
        f"{size:,}",
        level,
        str(load),
        sizes,
        str(script),
        f"{first}: {ratio(script.seconds / first.seconds)}",
        str(cold),
        ratio(script.seconds / cold.seconds),
        *singles,
    ]


def main():
    parser = parser_for("python -m benchmarks.scale", __doc__)
    parser.add_argument("--sizes", nargs="+", type=int, default=[100_000, 1_000_000, 10_000_000])
    parser.add_argument("--levels", nargs="+", choices=LEVELS[1:], default=LEVELS[1:])
    parser.add_argument("--data", choices=["generated", "retail"], default="generated")
    arguments, rows = parser.parse_args(), []
    with Bench() as bench, tempfile.TemporaryDirectory() as folder:
        bench.warm_up(arguments.levels)
        for size in arguments.sizes:
            stream = baskets_of(arguments.data, size + 3 * (size // 1000) + SINGLES, arguments.data_folder)
            with (path := Path(folder) / "baskets.dat").open("w") as file:
                file.writelines(" ".join(map(str, basket)) + "\n" for basket in islice(stream, size))
            later = list(stream)
            rows += [measure(bench, level, path, size, later) for level in arguments.levels]
    header = [
        "baskets",
        "database",
        "`load`",
        "source + store",
        "baseline script",
        "first sync: ratio",
        "cold `sync` of 0.1%",
        "ratio",
    ]
    print_section(
        f"Scale: {arguments.data} baskets at {SHARE}", [*header, "+ one basket", "- one basket"], rows
    )


if __name__ == "__main__":
    main()
