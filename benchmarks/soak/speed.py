"""How fresh a worker process keeps the patterns of retail, one basket at a time and under load."""

import random
import statistics
import subprocess
import sys
import time
from collections.abc import Iterator
from contextlib import closing
from itertools import cycle, islice

import psutil

import fpstore
from benchmarks.workloads import WORKLOADS, read_workload
from tests.clients import Client

_SINGLE_BASKETS, _COMMITS_A_SECOND = 200, 50


def measure(target: str, data_folder: str, rate: int, seconds: float) -> dict[str, str]:
    baskets = [list(map(str, basket)) for basket in read_workload(data_folder, "retail")]
    with fpstore.create(target, min_support=WORKLOADS["retail"]) as store:
        store.insert(baskets, sync=True)
    random.Random(0).shuffle(baskets)
    arrivals = cycle(baskets)
    command = [sys.executable, "-m", "fpstore", "worker", target]
    with subprocess.Popen(command, stderr=subprocess.DEVNULL) as worker, closing(Client(target)) as client:
        try:
            _latency(client, worker, next(arrivals))  # Includes the worker's start.
            latencies = sorted(_latency(client, worker, b) for b in islice(arrivals, _SINGLE_BASKETS))
            written, deepest = _load(client, arrivals, rate, seconds)
            catching_up = _wait_until_fresh(client, worker)
            idle = _share_of_a_core(worker)
        finally:
            worker.terminate()
    with fpstore.open(target) as store:
        assert store.verify().problems == ()
    return {
        "commit to fresh, median": f"{statistics.median(latencies) * 1000:.0f} ms",
        "commit to fresh, 95th percentile": f"{latencies[len(latencies) * 95 // 100] * 1000:.0f} ms",
        "baskets written a second": f"{written:,.0f}",
        "deepest queue under that load": f"{deepest:,}",
        "fresh after the last write in": f"{catching_up * 1000:.0f} ms",
        "idle, share of a core": f"{idle:.1%}",
    }


def _share_of_a_core(worker: subprocess.Popen[bytes], seconds: float = 15) -> float:
    """Of the worker's own process, once it has gone quiet."""
    time.sleep(4)
    process = psutil.Process(worker.pid)
    before = sum(process.cpu_times()[:2])
    time.sleep(seconds)
    return (sum(process.cpu_times()[:2]) - before) / seconds


def _pending(client: Client) -> int:
    return client.value("SELECT pending FROM fp_status")


def _wait_until_fresh(client: Client, worker: subprocess.Popen[bytes]) -> float:
    started = time.perf_counter()
    while _pending(client):
        assert worker.poll() is None, "the worker has stopped"
        time.sleep(0.002)
    return time.perf_counter() - started


def _latency(client: Client, worker: subprocess.Popen[bytes], basket: list[str]) -> float:
    # Commits must not fall in step with the worker's polls.
    time.sleep(random.uniform(0, 0.05))
    client.insert([basket])
    return _wait_until_fresh(client, worker)


def _load(client: Client, arrivals: Iterator[list[str]], rate: int, seconds: float) -> tuple[float, int]:
    """The rate that the application reached, and the longest queue that it saw."""
    size, commits = max(1, rate // _COMMITS_A_SECOND), int(seconds * _COMMITS_A_SECOND)
    statement = f"INSERT INTO transactions (items) VALUES {', '.join(['(?)'] * size)}"
    started, deepest = time.perf_counter(), 0
    for number in range(1, commits + 1):
        client.sql(statement, *map(client.array, islice(arrivals, size)))
        if number % 10 == 0:
            deepest = max(deepest, _pending(client))
        time.sleep(max(0, started + number / _COMMITS_A_SECOND - time.perf_counter()))
    return size * commits / (time.perf_counter() - started), deepest
