"""An application writes a shop's three tables while fpstore attaches, syncs, is killed and loses its server.

Every application transaction keeps as many baskets with "x" as with "y", so a stored copy that mixes
two states of the source shows itself. Readers also mine the copy by brute force.
"""

import random
import subprocess
import sys
import time
from array import array
from collections import Counter
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing, suppress
from itertools import count
from pathlib import Path
from threading import Event, Lock

import psycopg
from pyroaring import BitMap

import fpstore
from fpstore.storage.tables.block_format import decode
from tests import oracle
from tests.clients import Client
from tests.postgres import Server

_SUPPORT = "10%"
_JOINS = ["orders ON orders.id = lines.order_id", "products ON products.id = lines.product_id"]
_PAID = "orders.status = 'paid'"
_WRITERS, _ORDERS_KEPT = 3, 40


def stored_copy(client: Client) -> list[list[str]]:
    """The first space's counted baskets. Each journalled basket flips its slot in the list of all."""
    counted = BitMap()
    for (blob,) in client.sql("SELECT slots FROM fpstore_tidlists WHERE space_id = 0 AND item_id = -1"):
        counted |= BitMap.deserialize(blob)
    journal = "fpstore_journal j JOIN fpstore_spaces USING (space_id) WHERE j.version > tidlists_version"
    for (blob,) in client.sql(f"SELECT slots FROM {journal} AND space_id = 0"):
        for slot in array("i", blob):
            counted ^= BitMap([slot])
    blocks = dict(client.sql("SELECT block_id, data FROM fpstore_blocks WHERE block_id < 4294967296"))
    names, stored = (
        dict(client.sql("SELECT item_id, item FROM fpstore_items")),
        decode([*blocks], [*blocks.values()]),
    )
    baskets = zip(stored.slots.tolist(), stored.sizes.cumsum(), stored.sizes, strict=True)
    return [
        [names[i] for i in stored.items[end - size : end]] for slot, end, size in baskets if slot in counted
    ]


def source_baskets(client: Client, lines: str = "lines") -> list[list[str]]:
    baskets: dict[int, list[str]] = {}
    for key, item in client.sql(f"SELECT order_id, sku FROM {lines}"):
        baskets.setdefault(key, []).append(item)
    return list(baskets.values())


class Scenario:
    """With a `server`, it drops fpstore's connections and crashes that server."""

    def __init__(self, target: str, seed: int, server: Server | None = None) -> None:
        self.target, self.seed, self.server = target, seed, server
        self.counts: Counter[str] = Counter()
        self._counting, self._done = Lock(), Event()

    def run(self, is_enough: Callable[[Counter[str]], bool]) -> Counter[str]:
        """Returns what happened how often. Raises at a wrong result, a torn read or a failed write."""
        with closing(Client(self.target)) as client:
            client.sql("CREATE TABLE orders (id bigint PRIMARY KEY, status text)")
            client.sql("CREATE TABLE products (id bigint PRIMARY KEY, sku text)")
            for sku in "abcdexy":
                client.sql("INSERT INTO products VALUES (?, ?)", ord(sku), sku)
            client.sql("CREATE TABLE lines (order_id bigint, product_id bigint)")
            client.sql("CREATE INDEX lines_product ON lines (product_id)")
            client.sql("CREATE INDEX lines_order ON lines (order_id)")
        with ThreadPoolExecutor(_WRITERS + 6) as pool:
            try:
                tasks = [pool.submit(self._write, number) for number in range(_WRITERS)]
                while self.counts["writes"] < 10 and not any(task.done() for task in tasks):
                    time.sleep(0.01)
                fpstore.attach(
                    self.target, "lines", "order_id", "sku", where=_PAID, join=_JOINS, min_support=_SUPPORT
                ).close()
                roles = [self._read, self._work, self._sync, self._kill, *[self._disrupt] * bool(self.server)]
                tasks += map(pool.submit, roles)
                while not is_enough(self._counted()) and not any(task.done() for task in tasks):
                    time.sleep(0.05)
            finally:
                self._done.set()
            for task in tasks:
                task.result()
        self._check_final_state()
        return self.counts

    def _count(self, event: str) -> None:
        with self._counting:
            self.counts[event] += 1

    def _counted(self) -> Counter[str]:
        with self._counting:
            return self.counts.copy()

    def _repeat(self, event: str, pause: float, step: Callable[[Client], None]) -> None:
        """Only a crash of the server may interrupt a plain client."""
        with closing(Client(self.target)) as client:
            while not self._done.wait(pause):
                try:
                    step(client)
                    self._count(event)
                except psycopg.OperationalError as error:
                    if not self.counts["crashes"] or (error.sqlstate or "08")[:2] not in ("08", "57"):
                        raise
                    client.close()

    def _write(self, writer: int) -> None:
        rng, pairs = random.Random(f"{self.seed} {writer}"), count()

        def keys(pair: int) -> tuple[int, int]:
            first = 2 * (pair * _WRITERS + writer)
            return first, first + 1

        def write(client: Client) -> None:
            pair = next(pairs)
            recent = keys(max(0, pair - rng.randint(0, 5)))[0]
            client.sql("BEGIN IMMEDIATE" if client.is_sqlite else "BEGIN")
            for key, mark in zip(keys(pair), "xy", strict=True):
                client.sql("INSERT INTO orders VALUES (?, 'paid')", key)
                for item in [mark, *rng.choices("aaabbcde", k=rng.randint(0, 3))]:
                    client.sql("INSERT INTO lines VALUES (?, ?)", key, ord(item))
            late_line = "INSERT INTO lines SELECT order_id, ? FROM lines WHERE order_id = ? LIMIT 1"
            client.sql(late_line, ord(rng.choice("abcde")), recent)
            swap = "UPDATE lines SET product_id = ? WHERE order_id = ? AND product_id = ?"
            client.sql(swap, ord("b"), recent + 1, ord(rng.choice("ac")))
            status = rng.choice(["paid", "paid", "cancelled"])
            client.sql("UPDATE orders SET status = ? WHERE id IN (?, ?)", status, recent, recent + 1)
            if rng.random() < 0.1:
                client.sql("UPDATE products SET sku = ? WHERE id = ?", rng.choice("cde"), ord("cde"[writer]))
            client.sql("DELETE FROM orders WHERE id IN (?, ?)", *keys(pair - _ORDERS_KEPT))
            client.sql("DELETE FROM lines WHERE order_id IN (?, ?)", *keys(pair - _ORDERS_KEPT - 1))
            client.sql("ROLLBACK" if rng.random() < 0.05 else "COMMIT")

        self._repeat("writes", 0.01, write)

    def _read(self) -> None:
        def read(client: Client) -> None:
            client.sql("BEGIN" if client.is_sqlite else "BEGIN ISOLATION LEVEL REPEATABLE READ")
            copy = stored_copy(client)
            assert oracle.support(copy, "x") == oracle.support(copy, "y"), "the copy mixes two states"
            client.assert_exact(copy, oracle.min_count_for(copy, _SUPPORT))
            client.sql("COMMIT")

        self._repeat("checked reads", 0.03, read)

    def _work(self) -> None:
        """Opening can meet a crash; a worker that has started must outlive it."""
        while not self._done.is_set():
            try:
                store = fpstore.open(self.target)
            except fpstore.StoreError:
                if not self.server:
                    raise
                continue
            with store:
                store.work(lambda _: self._count("worker syncs"), stop=self._done)

    def _sync(self) -> None:
        while not self._done.wait(0.1):
            try:
                with fpstore.open(self.target) as store:
                    store.sync()
                self._count("cold syncs")
            except fpstore.StoreError as error:
                if not self.server or "verify" in str(error):
                    raise

    def _kill(self) -> None:
        command = [sys.executable, "-m", "benchmarks.soak.victim", self.target, str(self.seed)]
        root, pipe = Path(__file__).parents[2], subprocess.PIPE
        with subprocess.Popen(command, cwd=root, stdin=pipe, stdout=pipe) as victim:
            assert victim.stdin and victim.stdout
            while not self._done.is_set() and victim.stdout.readline():
                self._count("kills")
            victim.communicate()
        assert victim.returncode == 0, "the process that kills syncers failed"

    def _disrupt(self) -> None:
        assert self.server
        rng = random.Random(self.seed)
        for number in count(1):
            if self._done.wait(rng.uniform(0.2, 0.8)):
                return
            if number % 8 == 4:
                self._count("crashes")
                self.server.crash()
                self.server.start()
                self._count("restarts")
                continue
            with suppress(psycopg.OperationalError):
                self.server.drop_connections("fpstore")
                self._count("dropped connections")

    def _check_final_state(self) -> None:
        with fpstore.open(self.target) as store, closing(Client(self.target)) as client:
            store.sync()
            baskets = source_baskets(client, f"lines JOIN {' JOIN '.join(_JOINS)} WHERE {_PAID}")
            client.assert_exact(baskets, oracle.min_count_for(baskets, _SUPPORT))
            assert store.verify().problems == ()
