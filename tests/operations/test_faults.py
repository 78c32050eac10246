"""Killed syncs, forks, failing filters, and the soak in brief."""

import os
import signal
import time
from collections import Counter
from contextlib import closing
from itertools import count

import pytest

import fpstore
from benchmarks.soak.scenario import Scenario
from fpstore.storage.postgresql.statements import PostgresqlSession
from fpstore.storage.sqlite.statements import SqliteSession
from tests import oracle, postgres
from tests.operations.shop import add_lines, assert_follows, attach, filled, make_lines

ENOUGH = Counter({"writes": 200, "checked reads": 30, "worker syncs": 10, "cold syncs": 5, "kills": 8})


def sync_is_killed(db, statements):
    """Runs a sync in a process that dies after so many statements. False if it had fewer."""
    db.close()
    if child := os.fork():
        status = os.waitpid(child, 0)[1]
        assert status in (0, signal.SIGKILL)
        return bool(status)
    try:
        kind, numbers = SqliteSession if db.is_sqlite else PostgresqlSession, count(1)
        store, execute = fpstore.open(db.target), kind.execute

        def execute_and_perhaps_die(*arguments, **options):
            result = execute(*arguments, **options)
            if next(numbers) == statements:
                os.kill(os.getpid(), signal.SIGKILL)
            return result

        kind.execute = execute_and_perhaps_die
        store.sync()
        os._exit(0)
    finally:
        os._exit(1)


def test_kill_9_after_each_statement_of_a_sync(db):
    with filled(db, "ab ab", min_confidence="50%") as store:
        store.insert([["a", "c"]], sync=True)
    before = list(db.baskets().values())
    db.insert(oracle.baskets_of("bd cd"))
    db.sql("DELETE FROM transactions WHERE tid = 3")
    after = list(db.baskets().values())
    kills = 0
    while sync_is_killed(db, kills + 1):
        kills += 1
        db.assert_exact(before if db.value("SELECT pending FROM fp_status") else after, 1)
    db.assert_exact(after, 1)
    with fpstore.open(db.target) as store:
        assert kills > 4 and store.verify()


def test_a_forked_child_shares_no_connection(db):
    with filled(db) as store:
        pooled = store._context.database.engine
        assert pooled.pool.checkedin()
        if not (child := os.fork()):
            try:
                inherited = pooled.pool.checkedin()
                store.insert([["d"]], sync=True)
                store.close()
                os._exit(inherited)
            finally:
                os._exit(1)
        assert os.waitpid(child, 0)[1] == 0
        assert store.support(["d"]) == 1


def test_a_filter_that_raises_on_one_row(db, command):
    make_lines(db)
    db.sql("UPDATE lines SET state = '1'")
    fragile = "json_extract(state, '$') > 0" if db.is_sqlite else "state::integer > 0"
    with attach(db, where=fragile) as store:
        add_lines(db, 4, "d")
        with pytest.raises(fpstore.StoreError, match="where condition may fail on some row"):
            store.sync()
        assert "correct or delete that row" in command("status", db.target).err
        db.sql("UPDATE lines SET state = '1'")
        assert_follows(db, store)
        assert store.status().ok
        store.uninstall()
    attach(db).close()
    assert command("set", db.target, "--where", fragile).status == 0
    add_lines(db, 5, "e")
    assert command("sync", db.target).status == 1
    assert command("set", db.target, "--where", "state = '1'").status == 0
    db.assert_exact(oracle.baskets_of("ab ab ac d"), 1)


def shortfall(scenario, wanted):
    """Runs until all that is wanted has happened. The deadline only keeps a broken test from hanging."""
    deadline = time.monotonic() + 300
    counts = scenario.run(lambda counts: counts >= wanted or time.monotonic() > deadline)
    return wanted - counts


def test_sqlite_soak(sqlite):
    assert not shortfall(Scenario(sqlite.target, seed=1), ENOUGH)


def test_postgresql_soak_with_a_crash_and_dropped_connections(server):
    # The shared server only shows that there are binaries; this one gets crashed.
    enough = ENOUGH + Counter({"restarts": 1, "dropped connections": 5})
    with closing(postgres.Server()) as own:
        assert not shortfall(Scenario(own.new_database(), seed=1, server=own), enough)
