"""Everything beside the headline: large batches, start-up, triggers, memory, size, reports and options."""

import gc
import random
import tempfile
from itertools import product
from statistics import geometric_mean, median

from benchmarks import processes
from benchmarks.baselines import ClassBaseline
from benchmarks.report import print_section, ratio
from benchmarks.subjects import LEVELS, Bench, check, megabytes
from benchmarks.timing import timed
from benchmarks.workloads import WORKLOADS, as_text, parser_for, read_workload, workload_path
from fpstore.model.threshold import Threshold
from tests.clients import Client

DATABASES = LEVELS[1:]


def large_batches(bench, data, _):
    def one_ratio(level, baskets, share, size, baseline):
        with bench.subject(level, min_support=share) as subject:
            subject.build(baskets[size:])
            seconds = subject.update(insert=baskets[:size])
            check(subject, baseline.spectra(baskets, Threshold.parse(share).min_count(len(baskets))))
            return subject.remine(baskets, share, baseline) / seconds

    rows, parts = [], (20, 50, 90)
    for name, baskets in data.items():
        baskets, baseline = random.Random(0).sample(baskets, len(baskets)), ClassBaseline()
        rows.append([name])
        for level, part in product(LEVELS, parts):
            size = len(baskets) * part // 100
            ratios = [one_ratio(level, baskets, WORKLOADS[name], size, baseline) for _ in range(2)]
            rows[-1].append(geometric_mean(ratios))
    rows.append(["geometric mean", *map(geometric_mean, list(zip(*rows, strict=True))[1:])])
    rows = [[name, *map(ratio, ratios)] for name, *ratios in rows]
    header = ["workload", *(f"{level} {part}%" for level, part in product(LEVELS, parts))]
    print_section("Large batches: times faster than the baseline", header, rows)


def processes_and_size(bench, data, folder):
    rows = []
    for name, share in [*((name, WORKLOADS[name]) for name in data), *[("chess", "40%")] * ("chess" in data)]:
        baseline = ClassBaseline()
        baseline.spectra(data[name], Threshold.parse(share).min_count(len(data[name])))
        for level in DATABASES:
            with bench.database(level) as target:
                load = processes.command("load", target, workload_path(folder, name), "--min-support", share)
                client = Client(target)
                sizes = "{:.0f} + {:.0f} MiB".format(*megabytes(client))
                client.insert(random.Random(0).sample(data[name], len(data[name]) // 1000))
                cold = processes.command("sync", target)
                script = processes.python(processes.REMINE, target, share, *baseline.miners)
                client.close()
            rows.append([f"{name} {share}", level, str(load), sizes, str(cold), str(script)])
    header = ["workload", "database", "`load`", "source + store", "cold `sync` of 0.1%", "baseline script"]
    print_section("Whole processes", header, rows)


def start_up(bench, data, folder):
    def best(run, *arguments):
        return min(run(*arguments).seconds for _ in range(5))

    floor = best(processes.python, "-c", "import sqlalchemy")
    commands = [
        ["sync"],
        ["status"],
        ["support", "39"],
        ["patterns", "--top", "20"],
        ["rules", "--top", "20"],
        ["recommend", "39"],
    ]
    rows = [[f"`{' '.join(words)}`"] for words in commands]
    for level in DATABASES:
        with bench.database(level) as target:
            processes.command(
                "load",
                target,
                workload_path(folder, "retail"),
                "--min-support",
                "0.1%",
                "--min-confidence",
                "20%",
            )
            for row, (name, *rest) in zip(rows, commands, strict=True):
                row.append(f"{best(processes.command, name, target, *rest) / floor:.2f}")
    with tempfile.TemporaryDirectory() as cache:
        note = (
            f"Compiling everything takes {processes.command('compile', NUMBA_CACHE_DIR=cache).seconds:.1f} s."
        )
    print_section(
        f"Start-up on retail, as a multiple of importing SQLAlchemy ({floor:.2f} s)",
        ["command", *DATABASES],
        rows,
        note,
    )


def triggers(bench, data, _):
    rows = []
    for level in DATABASES:
        with bench.subject(level, min_count=9) as watched, bench.subject(level, min_count=9) as plain:
            plain.store.uninstall()
            times = {watched: [], plain: []}
            for number in range(6000):
                subject = plain if number // 100 % 2 else watched
                items = subject.client.array(["milk", "bread"])
                times[subject].append(
                    timed(subject.client.sql, "INSERT INTO transactions (items) VALUES (?)", items)[1]
                )
        bare, triggered = median(times[plain]), median(times[watched])
        rows.append([level, f"{bare * 1e6:.0f} µs", f"{triggered * 1e6:.0f} µs", f"{triggered / bare:.2f}"])
    print_section("A one-row commit", ["database", "without triggers", "with", "ratio"], rows)


def reports(bench, data, _):
    queries = {
        "top 20 by support": "SELECT * FROM fp_classes ORDER BY support DESC LIMIT 20",
        "top 20 that contain an item": "SELECT * FROM fp_classes WHERE {} ORDER BY support DESC LIMIT 20",
        "the same through `fp_class_items`": "SELECT c.* FROM fp_classes c"
        " JOIN fp_class_items i USING (space, class_id) WHERE i.item = '27' ORDER BY support DESC LIMIT 20",
        "one class's generators": "SELECT * FROM fp_generators WHERE class_id = 5000",
        "the last sync's changes": "SELECT * FROM fp_changes WHERE version = 2",
    }
    holds_item = {
        "sqlite": """instr(items, '"27"') AND '27' IN (SELECT value FROM json_each(items))""",
        "postgresql": "'27' = ANY (items)",
    }
    rows = [[name] for name in queries]
    for level in DATABASES:
        with bench.subject(level, min_support="50%") as subject:
            subject.build(data["chess"][1:])
            subject.update(insert=data["chess"][:1])
            if level == "postgresql":
                # Autovacuum would, within a minute.
                subject.client.sql("VACUUM ANALYZE")
            for row, template in zip(rows, queries.values(), strict=True):
                query = template.format(holds_item[level])
                row.append(f"{median(timed(subject.client.sql, query)[1] for _ in range(3)) * 1e3:,.1f} ms")
    print_section("SQL reports on chess at 50%", ["report", *DATABASES], rows)


def options(bench, data, _):
    choices = {
        "defaults": {},
        "rules": {"min_confidence": "20%", "max_rules": 10**7},
        "class TID-lists": {"class_tidlists": True},
        "border floor 0": {"border_floor": 0},
    }
    rows = []
    for name in sorted({"retail", "T10I4D100K", "mushroom"} & data.keys()):
        baskets = random.Random(0).sample(data[name], len(data[name]))
        step = len(baskets) // 100
        for label, settings in choices.items():
            with bench.subject("sqlite", min_support=WORKLOADS[name], **settings) as subject:
                build = subject.build(baskets[step + 20 :])
                size = megabytes(subject.client)[1]
                one = sum(subject.update(insert=[basket]) for basket in baskets[:20]) / 20
                batch = subject.update(insert=baskets[20 : step + 20])
            rows.append(
                [
                    name,
                    label,
                    f"{build:.2f} s",
                    f"{one * 1e3:,.1f} ms",
                    f"{batch * 1e3:,.0f} ms",
                    f"{size:,.0f} MiB",
                ]
            )
    print_section(
        "What the options cost on SQLite", ["workload", "option", "build", "one basket", "1%", "store"], rows
    )


PARTS = {
    part.__name__: part for part in (large_batches, processes_and_size, start_up, triggers, reports, options)
}


def main():
    parser = parser_for("python -m benchmarks.conditions", __doc__)
    parser.add_argument("--only", nargs="+", choices=PARTS, default=list(PARTS))
    arguments = parser.parse_args()
    data = {name: as_text(read_workload(arguments.data_folder, name)) for name in arguments.workloads}
    gc.freeze()
    with Bench() as bench:
        bench.warm_up(LEVELS)
        for name in arguments.only:
            PARTS[name](bench, data, arguments.data_folder)


if __name__ == "__main__":
    main()
