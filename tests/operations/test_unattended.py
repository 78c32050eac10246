"""Cron's commands, the worker and the pattern limit."""

import json
import resource
import signal
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from threading import Event

import pytest

import fpstore
from fpstore.services.sync import worker
from tests.operations.shop import drop_triggers, filled, wait_for
from tests.oracle import baskets_of

FPSTORE = [sys.executable, "-m", "fpstore"]


def test_sync_reports_every_space_and_is_safe_to_repeat(db, command):
    filled(db).close()
    fpstore.create(db.target, "recent", min_count=1, window="1d").close()
    db.insert([["d"]])
    first, again, later = (
        json.loads(command("sync", db.target, "--format", "json", *extra).out)
        for extra in ([], [], ["--as-of", "2999-01-01"])
    )
    assert [(row["space"], row["inserted"], row["winners"]) for row in first] == [
        ("default", 1, 1),
        ("recent", 1, 1),
    ]
    assert [(row["version"], row["inserted"]) for row in again] == [(row["version"], 0) for row in first]
    assert [row["transactions"] for row in later] == [4, 0]


def test_overlapping_syncs_take_turns(db):
    def sync(_):
        with fpstore.open(db.target) as store:
            return store.sync().inserted

    filled(db).close()
    db.insert(baskets_of("d da"))
    with ThreadPoolExecutor(4) as pool:
        assert sorted(pool.map(sync, range(4))) == [0, 0, 0, 2]


def test_status_fails_when_stale_or_broken(db, command):
    def status(*options):
        outcome = command("status", db.target, "--format", "json", *options)
        (row,) = json.loads(outcome.out)
        assert outcome.status == bool(row["problems"]) == bool(outcome.err)
        return row

    filled(db).close()
    fresh = status("--max-lag", "26h")
    columns = ["space", "version", "transactions", "min_support", "min_count", "classes", "pending"]
    assert [tuple(map(fresh.get, columns))] == db.sql(f"SELECT {', '.join(columns)} FROM fp_status")
    assert (fresh["problems"], fresh["queue_age"], fresh["triggers"]) == ([], None, "ok")

    db.insert([["d"]])
    db.sql("UPDATE fpstore_queue SET queued_at = queued_at - 27 * 3600")
    assert status()["queue_age"] >= 27 * 3600 and not status()["problems"]
    assert "behind" in status("--max-lag", "26h")["problems"][0]
    drop_triggers(db)
    assert status()["triggers"] == "broken"
    assert command("sync", db.target).status == 0
    assert not status("--max-lag", "26h")["problems"]
    assert "default" in command("status", db.target).out


def test_status_counts_baskets_that_should_have_expired(db):
    with fpstore.create(db.target, min_count=1, window="1d") as store:
        store.insert([["a"]], occurred_at="2020-01-01")
        store.sync(as_of="2020-01-01")
        assert store.status().pending == 0 and not store.status("26h").ok


@pytest.mark.parametrize(("name", "heavy"), [("sync", {"numba"}), ("status", {"numba", "numpy"})])
def test_idle_commands_load_no_engine(db, name, heavy):
    filled(db).close()
    script = "import sys; from fpstore.cli import run; assert not run(sys.argv[1:]); print(*sys.modules)"
    loaded = subprocess.run([sys.executable, "-c", script, name, db.target], capture_output=True, check=True)
    assert not heavy & set(loaded.stdout.decode().split())


@contextmanager
def working(target, **options):
    stop = Event()
    with fpstore.open(target) as store, ThreadPoolExecutor(1) as pool:
        running = pool.submit(store.work, stop=stop, **options)
        try:
            yield
        finally:
            stop.set()
            running.result()


def test_the_worker_tells_what_crosses_or_nears_the_threshold(db, caplog):
    filled(db, "a a a a a b b b", min_count=5).close()
    caplog.set_level("INFO", "fpstore")
    synced, seen = [], []
    with working(db.target, on_sync=synced.append, on_sighting=seen.append, near="80%"):
        wait_for(lambda: "watching" in caplog.text)
        db.insert([["b"]])
        wait_for(lambda: len(seen) == 1)
        db.insert([["c"]])
        wait_for(lambda: len(synced) == 2)
        db.sql("UPDATE transactions SET items = ? WHERE tid = 1", db.array(["b"]))
        wait_for(lambda: len(seen) == 3)
    assert sorted((s.version, s.change, s.items, s.new_support) for s in seen) == [
        (2, "near", ("b",), 4),
        (4, "loser", ("a",), 4),
        (4, "winner", ("b",), 5),
    ]
    assert [changes.version for changes in synced] == [2, 3, 4] and caplog.text.count(" version ") == 3


def test_the_worker_rests_at_a_lasting_error_and_wakes_when_it_is_cured(db, caplog, monkeypatch):
    attempts, sync = [], worker.sync
    monkeypatch.setattr(worker, "sync", lambda *given: attempts.append(1) or sync(*given))
    monkeypatch.setattr(worker, "_FIRST_RETRY_SECONDS", 3600)
    monkeypatch.setattr(worker, "_PEEK_SECONDS", 0.01)
    with filled(db, max_patterns=5) as store:
        db.insert(baskets_of("d e f g"))
        with working(db.target):
            wait_for(lambda: "max_patterns" in caplog.text)
            assert not store.status().ok and len(attempts) == 1
            store.set(min_count=2)
            db.insert([["d"]])
            wait_for(lambda: store.status().transactions == 8)
    db.assert_exact(baskets_of("ab ab ac d e f g d"), 2)


def test_the_worker_reconnects_and_stops_on_sigterm_with_no_password_in_its_log(postgresql, server):
    filled(postgresql).close()
    command = [*FPSTORE, "worker", postgresql.target.replace("@", ":s3cr3t@"), "--watch", "--format", "jsonl"]
    with subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.PIPE, text=True) as process:
        try:
            log = process.stderr.readline()
            name = postgresql.value("SELECT current_database()")
            server.execute(f"ALTER DATABASE {name} ALLOW_CONNECTIONS false")
            server.drop_connections("fpstore")
            log += process.stderr.readline()
            postgresql.insert([["d"]])
            server.execute(f"ALTER DATABASE {name} ALLOW_CONNECTIONS true")
            assert json.loads(process.stdout.readline())["items"] == ["d"]
        finally:
            process.send_signal(signal.SIGTERM)
        log += process.stderr.read()
    assert process.returncode == 0 and "s3cr3t" not in log
    assert "sync failed" in log and log.endswith("Stopped.\n")


def test_sqlite_writers_get_as_long_as_a_sync_held_the_lock(sqlite, monkeypatch):
    clock = iter([10.0, 13.0, 14.0])
    with filled(sqlite) as store, monkeypatch.context() as patch:
        database = store._context.database
        patch.setattr("time.monotonic", clock.__next__)
        with database.writing():
            pass
        assert database.courtesy_pause() == 2


def test_an_explosion_stops_in_4_gib_and_a_higher_threshold_recovers(sqlite):
    def limit():
        resource.setrlimit(resource.RLIMIT_AS, (4 << 30, 4 << 30))
        resource.setrlimit(resource.RLIMIT_CPU, (30, 30))

    with filled(sqlite) as store:
        sqlite.insert([[f"i{item}" for item in range(60) if item != gap] for gap in range(60)])
        outcome = subprocess.run(
            [*FPSTORE, "sync", sqlite.target], preexec_fn=limit, capture_output=True, text=True
        )
        assert outcome.returncode == 1 and "--target-patterns" in outcome.stderr
        sqlite.assert_exact(baskets_of("ab ab ac"), 1)
        assert store.status().pending == 60 and "max_patterns" in store.status().last_error
        assert store.set(min_count=59).classes == 60
        assert store.status().ok
