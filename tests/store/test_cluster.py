"""Builds on a real Dask scheduler with worker processes, on the loopback address."""

import logging
import os
import random
import signal
import time
from concurrent.futures import ThreadPoolExecutor
from importlib.metadata import PackageNotFoundError

import pytest
from distributed import Client, LocalCluster, WorkerPlugin

import fpstore
from fpstore.files.quest import generate_baskets
from fpstore.services.state.stored_baskets import StoredBaskets
from tests import oracle
from tests.scenarios import random_baskets

QUEST = [basket for chunk in generate_baskets(6000, 8, 3, items=120, patterns=60) for basket in chunk]
LOOPBACK = {"host": "127.0.0.1", "dashboard_address": "127.0.0.1:0", "silence_logs": logging.CRITICAL}


@pytest.fixture(scope="module")
def client():
    with (
        LocalCluster(n_workers=2, threads_per_worker=1, **LOOPBACK) as cluster,
        # The command line has no default client to fall back on.
        Client(cluster, set_as_default=False) as client,
    ):
        yield client


@pytest.fixture(autouse=True)
def no_local_build(monkeypatch):
    """Until `undo`, this process may not read all baskets."""
    monkeypatch.setattr(
        StoredBaskets, "everything", lambda _: pytest.fail("all baskets came into one process")
    )


def order_lines(db, baskets):
    db.sql("CREATE TABLE lines (invoice text, item text)")
    db.sql("CREATE INDEX ON lines (invoice)")
    add_lines(db, baskets, 0)


def add_lines(db, baskets, first):
    pairs = [(f"n'{first + n}", str(item)) for n, basket in enumerate(baskets) for item in basket or [None]]
    invoices, items = [pair[0] for pair in pairs], [None if pair[1] == "None" else pair[1] for pair in pairs]
    db.sql("INSERT INTO lines SELECT * FROM unnest(?::text[], ?::text[])", invoices, items)


def local_classes(baskets, **threshold):
    return oracle.as_classes(
        fpstore.PatternSpace([list(map(str, b)) for b in baskets], **threshold).classes()
    )


def assert_verifies(db, monkeypatch):
    monkeypatch.undo()
    with fpstore.open(db.target) as store:
        assert store.verify().problems == ()


@pytest.mark.parametrize("seed", range(4))
def test_first_build_matches_brute_force(postgresql, client, seed):
    baskets = random_baskets(random.Random(seed))(40)
    fpstore.create(postgresql.target, min_count=4).close()
    postgresql.insert(baskets)
    with fpstore.open(postgresql.target, scheduler=client) as store:
        changes = store.sync()
        winners = {frozenset(w.items): (w.old_support, w.new_support) for w in changes.itemsets().winners}
    postgresql.assert_exact(baskets, 4)
    assert changes.inserted == 40
    assert winners == {items: (0, support) for items, support in oracle.frequent(baskets, 4).items()}


def test_build_then_maintain_then_rebuild(postgresql, client, monkeypatch, command):
    order_lines(postgresql, QUEST[:5900])
    address = client.scheduler.address
    fpstore.attach(postgresql.target, "lines", "invoice", "item", min_count=120, scheduler=address).close()
    assert postgresql.classes() == local_classes(QUEST[:5900], min_count=120)

    add_lines(postgresql, QUEST[5900:5950], 5900)
    assert command("sync", postgresql.target, "--scheduler", address).status == 0
    assert postgresql.classes() == local_classes(QUEST[:5950], min_count=120)

    add_lines(postgresql, QUEST[5950:], 5950)
    postgresql.sql("DELETE FROM lines WHERE invoice = ?", "n'0")
    ids = postgresql.class_ids()
    assert command("set", postgresql.target, "--min-count", 40, "--scheduler", address).status == 0
    assert postgresql.classes() == local_classes(QUEST[1:], min_count=40)
    assert all(ids.get(items, class_id) == class_id for items, class_id in postgresql.class_ids().items())
    assert_verifies(postgresql, monkeypatch)


def test_a_repair_builds_a_window_from_none_of_its_old_copy(postgresql, client, monkeypatch):
    monkeypatch.undo()
    baskets = random_baskets(random.Random(0))(20)
    with fpstore.create(postgresql.target, min_count=2, window=8, scheduler=client) as store:
        store.insert(baskets, sync=True)
        postgresql.sql("DELETE FROM fpstore_classes")
        found = store.verify(repair=True)
    assert found.repaired and found.problems == ()
    postgresql.assert_exact(baskets[-8:], 2)


class DieWhileGrowing(WorkerPlugin):
    """Kills the first worker that starts to grow a partition."""

    def __init__(self, flag):
        self.flag = flag

    def transition(self, key, start, finish, **_):
        if finish == "executing" and "grow" in str(key):
            try:
                self.flag.touch(exist_ok=False)
            except FileExistsError:
                return
            os.kill(os.getpid(), signal.SIGKILL)


def test_a_killed_worker_changes_nothing_in_the_result(postgresql, client, monkeypatch, tmp_path):
    order_lines(postgresql, QUEST)
    client.register_plugin(DieWhileGrowing(tmp_path / "killed"), name="killer")
    fpstore.attach(postgresql.target, "lines", "invoice", "item", min_count=60, scheduler=client).close()
    client.unregister_worker_plugin("killer")
    assert (tmp_path / "killed").exists()
    assert postgresql.classes() == local_classes(QUEST, min_count=60)
    assert_verifies(postgresql, monkeypatch)


def test_a_failed_build_commits_nothing(postgresql, client):
    fpstore.create(postgresql.target, min_count=1, max_patterns=100).close()
    postgresql.insert([[str(item) for item in range(22) if item != lacking] for lacking in range(22)])
    with fpstore.open(postgresql.target, scheduler=client) as store, pytest.raises(fpstore.PatternLimitError):
        store.sync()
    assert postgresql.view("fp_status", "transactions, classes, pending") == [(0, 0, 22)]


def test_sqlite_is_refused(sqlite, client):
    with pytest.raises(fpstore.InputError, match="PostgreSQL"):
        fpstore.create(sqlite.target, min_count=1, scheduler=client)


def test_a_build_gives_way_to_an_alter_table_that_waits_for_it(postgresql, client):
    """Workers queue behind the ALTER, which waits for the sync: a deadlock that PostgreSQL cannot see."""
    order_lines(postgresql, QUEST[:200])
    waiting = "SELECT count(*) FROM pg_locks WHERE relation = 'lines'::regclass AND NOT granted"
    altering = []

    def alter():
        with postgresql.connect() as connection:
            connection.execute("SET lock_timeout = '20s'; ALTER TABLE lines ADD note text")

    def progress(step, *_):
        if step == "Finding patterns on the cluster" and not altering:
            altering.append(pool.submit(alter))
            while not postgresql.value(waiting):
                time.sleep(0.01)

    with ThreadPoolExecutor() as pool:
        options = {"min_count": 10, "scheduler": client, "progress": progress}
        fpstore.attach(postgresql.target, "lines", "invoice", "item", **options).close()
        altering[0].result()
    assert postgresql.classes() == local_classes(QUEST[:200], min_count=10)


def test_no_password_is_told_when_a_worker_fails(postgresql, client, command):
    order_lines(postgresql, QUEST[:50])
    url = postgresql.target.replace("postgres@", "postgres:hunter2@") + "?password=hunter2"
    status, out, err = command(
        *("attach", url, "--table", "lines", "--basket", "invoice", "--item", "item", "--min-count", 2),
        *("--where", "1 / (length(item) - 2) < 9", "--scheduler", client.scheduler.address),
    )
    logs = str([client.get_worker_logs(), client.get_scheduler_logs(), client.get_events()])
    assert status == 1 and "division by zero" in err and "division by zero" in logs
    assert "hunter2" not in out + err + logs


def test_keys_that_look_like_placeholders_can_bound_ranges(postgresql, client):
    order_lines(postgresql, QUEST[:100])
    postgresql.sql(r"UPDATE lines SET invoice = '%s?\' || invoice")
    fpstore.attach(postgresql.target, "lines", "invoice", "item", min_count=5, scheduler=client).close()
    assert postgresql.classes() == local_classes(QUEST[:100], min_count=5)


@pytest.mark.parametrize(
    ("found", "told"), [("0.0.1", "has fpstore 0.0.1"), (PackageNotFoundError("fpstore"), "has no fpstore")]
)
def test_a_worker_without_this_release_is_refused(postgresql, client, monkeypatch, found, told):
    def version(_):
        if os.getpid() == here:
            return "1.0"
        if isinstance(found, Exception):
            raise found
        return found

    here = os.getpid()
    monkeypatch.setattr("fpstore.services.sync.cluster.version", version)
    order_lines(postgresql, QUEST[:10])
    with pytest.raises(fpstore.FpstoreError, match=f"worker tcp.* {told}"):
        fpstore.attach(postgresql.target, "lines", "invoice", "item", min_count=2, scheduler=client)


def test_a_build_says_that_it_waits_for_a_worker(postgresql, caplog):
    order_lines(postgresql, QUEST[:100])
    with LocalCluster(n_workers=0, threads_per_worker=1, **LOOPBACK) as cluster, ThreadPoolExecutor() as pool:
        options = {"min_count": 5, "scheduler": cluster.scheduler_address}
        attaching = pool.submit(fpstore.attach, postgresql.target, "lines", "invoice", "item", **options)
        deadline = time.monotonic() + 20
        while "has no workers" not in caplog.text and time.monotonic() < deadline:
            time.sleep(0.01)
        cluster.scale(1)
        attaching.result().close()
    assert "has no workers" in caplog.text
    assert postgresql.classes() == local_classes(QUEST[:100], min_count=5)


def test_a_new_store_with_a_scheduler_and_baskets_from_after_a_window(postgresql, client, monkeypatch):
    with fpstore.create(postgresql.target, min_count=1, scheduler=client) as store:
        store.set(window="7d", as_of="2020-01-12")
        store.insert([["a"], ["a", "b"], ["c"]], occurred_at=["2020-01-10", "2020-06-10", "2019-01-10"])
        store.sync(as_of="2020-01-12")
        postgresql.assert_exact([["a"]], 1)
        monkeypatch.undo()
        assert store.verify().problems == ()
        store.sync(as_of="2020-06-12")
    postgresql.assert_exact([["a", "b"]], 1)
