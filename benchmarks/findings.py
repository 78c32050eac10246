"""`fpstore shortlist` as a whole process, on Online Retail and on a generated million lines."""

import argparse
import io
import json
import statistics
import sys
import tarfile
import tempfile
from pathlib import Path

import numpy as np
import pandas

import fpstore
from benchmarks.processes import command
from benchmarks.report import print_section
from fpstore.files.quest import generate_baskets

TARGET_SECONDS, RUNS, LINES = 3, 3, 1_000_000
VARIANTS = {"default": (), "--sort value": ("--sort", "value"), "--avoiding": ("--avoiding",)}


def online_retail(data):
    with tarfile.open(data / "real" / "online_retail_by_day.tar.xz") as archive:
        days = [io.BytesIO(archive.extractfile(member).read()) for member in archive if member.isfile()]
    texts = dict.fromkeys(("InvoiceNo", "StockCode", "CustomerID"), str)
    sales = pandas.concat(pandas.read_csv(day, dtype=texts) for day in days).query("Quantity > 0")
    columns = sales.InvoiceNo, sales.StockCode.str.strip(), sales.CustomerID, sales.Quantity * sales.UnitPrice
    return pandas.DataFrame(
        dict(zip(("basket", "item", "buyer", "amount"), map(np.asarray, columns), strict=True))
    )


def generated():
    rng = np.random.default_rng(0)
    baskets = [basket for chunk in generate_baskets(LINES // 9, 10, 4, seed=7) for basket in chunk]
    owners = np.repeat(np.arange(len(baskets)), list(map(len, baskets)))[:LINES]
    loyalty = rng.lognormal(0, 1, 10_000)
    buyers = rng.choice(len(loyalty), len(baskets), p=loyalty / loyalty.sum())
    items = [f"product {item}" for basket in baskets for item in basket][:LINES]
    amounts = rng.integers(1, 80, len(items)) / 4
    return pandas.DataFrame({"basket": owners, "item": items, "buyer": buyers[owners], "amount": amounts})


def check(rows, lines):
    for row in rows:
        own = lines[lines.item.isin(row["items"])]
        own = own[own.groupby("basket").item.transform("nunique") == len(row["items"])]
        counts = own.basket.nunique(), own.buyer.nunique()
        if counts != (row["support"], row["customers"]) or not np.isclose(own.amount.sum(), row["value"]):
            sys.exit(f"{row} differs from a recount: {counts}, {own.amount.sum()}")


def measure(name, lines, folder):
    db, out = folder / f"{name}.db", folder / "out.json"
    fpstore.load(db, lines, basket="basket", item="item", customer="buyer", value="amount").close()
    for variant, options in VARIANTS.items():
        costs = [command("shortlist", db, *options, "--output", out) for _ in range(RUNS)]
        check(rows := json.loads(out.read_text()), lines)
        seconds = statistics.median(cost.seconds for cost in costs)
        outcome = "met" if seconds < TARGET_SECONDS else "MISSED"
        memory = max(cost.megabytes for cost in costs)
        yield [name, variant, f"{len(lines):,}", str(len(rows)), f"{seconds:.2f}", f"{memory:,.0f}", outcome]


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path, help="the folder of public data sets")
    workloads = {"Online Retail": online_retail(parser.parse_args().data), "generated": generated()}
    with tempfile.TemporaryDirectory() as folder:
        rows = [row for name, lines in workloads.items() for row in measure(name, lines, Path(folder))]
    header = ["data", "options", "lines", "rows", "seconds", "MiB", f"under {TARGET_SECONDS} s"]
    note = f"SQLite, the default threshold, with customers and values; the median of {RUNS} processes."
    print_section("The shortlist", header, rows, note)


if __name__ == "__main__":
    main()
