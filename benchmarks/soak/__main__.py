"""python -m benchmarks.soak [--seconds N] [--data FOLDER]"""

import logging
import tempfile
import time
from collections.abc import Iterator, Mapping
from contextlib import closing, contextmanager

import click

from benchmarks.soak import speed
from benchmarks.soak.scenario import Scenario
from tests.postgres import Server

_DATABASES = ("sqlite", "postgresql")


@contextmanager
def _throwaway(database: str) -> Iterator[tuple[str, Server | None]]:
    if database == "sqlite":
        with tempfile.TemporaryDirectory() as folder:
            yield f"{folder}/soak.db", None
    else:
        with closing(Server(durable=True)) as server:
            yield server.new_database(), server


def _soak(database: str, seconds: float, seed: int) -> dict[str, str]:
    with _throwaway(database) as (target, server):
        end = time.monotonic() + seconds
        counts = Scenario(target, seed, server).run(lambda _: time.monotonic() > end)
    return {event: f"{number:,}" for event, number in sorted(counts.items())}


def _print(title: str, figures: Mapping[str, str]) -> None:
    print(title, *(f"  {name:<34}{figure:>10}" for name, figure in figures.items()), sep="\n", flush=True)


@click.command()
@click.option("--seconds", default=300.0, help="How long to soak each database; 0 skips it (300).")
@click.option("--seed", default=0, help="Seeds the writes and the faults.")
@click.option("--database", "databases", type=click.Choice(_DATABASES), multiple=True, default=_DATABASES)
@click.option("--data", type=click.Path(exists=True), help="Also time the worker on fimi/retail.dat.gz here.")
@click.option("--rate", default=5000, help="The baskets a second to load the worker with (5000).")
@click.option("--load-seconds", default=20.0, help="How long to keep up that load (20).")
def main(
    seconds: float, seed: int, databases: tuple[str, ...], data: str | None, rate: int, load_seconds: float
) -> None:
    """Soak throwaway databases. Fails at the first wrong result, torn read or failed write."""
    # The worker would report every fault that it is given.
    logging.getLogger("fpstore").setLevel(logging.CRITICAL)
    for database in databases:
        if seconds:
            _print(f"{database}: exact for {seconds:g} s", _soak(database, seconds, seed))
        if data:
            with _throwaway(database) as (target, _):
                _print(f"{database}: the worker on retail", speed.measure(target, data, rate, load_seconds))


if __name__ == "__main__":
    main()
