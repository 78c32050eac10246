"""The public data sets that the benchmarks run on."""

import gzip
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
