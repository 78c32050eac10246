"""The public data sets that the benchmarks run on."""

import argparse
import csv
import gzip
import io
import sys
import tarfile
from pathlib import Path

# Each data set's min_support.
WORKLOADS = {
    "retail": "0.1%",
    "T10I4D100K": "0.05%",
    "bms2": "0.05%",
    "mushroom": "0.5%",
    "chess": "50%",
    "connect": "50%",
}


def workload_path(data_folder: Path | str, name: str) -> Path:
    return Path(data_folder) / "fimi" / f"{name}.dat.gz"


def read_workload(data_folder: Path | str, name: str) -> list[list[int]]:
    """The baskets of a file in the FIMI format: one a line, as integers between spaces."""
    with gzip.open(workload_path(data_folder, name), "rt") as lines:
        return [list(map(int, line.split())) for line in lines]


def retail_days(folder):
    with tarfile.open(folder / "real" / "online_retail_by_day.tar.xz") as archive:
        files = {member.name: archive.extractfile(member).read() for member in archive if member.isfile()}
    for name in sorted(files):
        invoices = {}
        for line in csv.DictReader(io.StringIO(files[name].decode())):
            invoices.setdefault(line["InvoiceNo"], set()).add(line["StockCode"])
        yield list(map(list, invoices.values()))


def as_text(baskets: list[list[int]]) -> list[list[str]]:
    """As users have them: each occurrence of an item is a string of its own, as from a parser."""
    return [list(map(str, basket)) for basket in baskets]


def _data_folder(text: str) -> Path:
    if not (Path(text) / "fimi").is_dir():
        print(f"There is no data folder {text} with fimi/ in it, so nothing was run.", file=sys.stderr)
        sys.exit(0)
    return Path(text)


def parser_for(program: str, description: str | None) -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(prog=program, description=description)
    parser.add_argument(
        "data_folder", type=_data_folder, help="holds fimi/retail.dat.gz and the other data sets"
    )
    parser.add_argument("--workloads", nargs="+", choices=WORKLOADS, default=list(WORKLOADS))
    return parser
