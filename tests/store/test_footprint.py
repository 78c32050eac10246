"""A sync's reads and writes follow its batch."""

import os
import re
import sqlite3
from collections import Counter

import psycopg
import pytest

import fpstore
from benchmarks.workloads import read_workload
from fpstore.engine.maintainer import Maintainer
from fpstore.files.quest import generate_baskets
from fpstore.storage.postgresql.statements import PostgresqlSession
from fpstore.storage.sqlite.statements import SqliteSession
from fpstore.storage.tables import store_row


def quest(count):
    return [basket for chunk in generate_baskets(count, 10, 4) for basket in chunk]


@pytest.mark.parametrize("data", ["T10I4D100K", "generated"])
def test_one_basket_writes_under_512_kib_of_wal(sqlite, request, data):
    baskets = (
        quest(100_000) if data == "generated" else read_workload(request.getfixturevalue("data_folder"), data)
    )
    with fpstore.create(sqlite.target, min_support="0.05%") as store:
        store.insert(baskets[:-10], sync=True)
    for basket in baskets[-10:]:
        sqlite.insert([basket])
        sqlite.sql("PRAGMA wal_checkpoint(TRUNCATE)")
        with fpstore.open(sqlite.target) as store:
            assert store.sync().inserted == 1
        assert 0 < os.path.getsize(sqlite.target + "-wal") < 512 * 1024


@pytest.fixture
def rows_read(monkeypatch):
    """Counts the rows that queries return, by the tables that they name."""
    counts = Counter()

    def note(sql, rows):
        for table in set(re.findall(r'FROM (?:"?public"?\.)?"?(\w+)', sql)):
            counts[table] += len(rows)
        return rows

    def counting(method):
        return lambda self, sql, *parameters: note(sql, method(self, sql, *parameters))

    def counting_stream(method):
        return lambda self, sql, *parameters: (note(sql, rows) for rows in method(self, sql, *parameters))

    for name in ("among", "binary_rows"):
        monkeypatch.setattr(PostgresqlSession, name, counting(getattr(PostgresqlSession, name)))
    for session in (SqliteSession, PostgresqlSession):
        monkeypatch.setattr(session, "rows", counting(session.rows))
        monkeypatch.setattr(session, "stream", counting_stream(session.stream))
    return counts


def test_a_cold_sync_neither_mines_nor_reads_everything(db, rows_read, monkeypatch):
    baskets = quest(100_000)
    with fpstore.create(db.target, min_support="0.5%") as store:
        store.insert(baskets[:-300], sync=True)
    blobs, crossed = db.value("SELECT count(*) FROM fpstore_tidlists"), 0
    with monkeypatch.context() as patches:
        patches.setattr(Maintainer, "build_with", lambda *_: pytest.fail("it mined again"))
        for start in range(99_700, 100_000, 100):
            db.insert(baskets[start : start + 100])
            rows_read.clear()
            with fpstore.open(db.target) as store:
                crossed += store.sync().counts()["winner"]
            assert 100 <= rows_read["transactions"] <= 200
            assert 0 < rows_read["fpstore_blocks"] < 100_000 / 128 * 0.9
            assert 0 < rows_read["fpstore_tidlists"] < blobs / 3
            # The rows since the checkpoint, for the TID-lists, the engine and its row keys.
            journalled = (start - 99_700) // 100
            assert journalled <= rows_read["fpstore_journal"] <= 8 * journalled
            assert db.value("SELECT count(*) FROM fpstore_classes") and not rows_read["fpstore_classes"]
    assert crossed > 0
    with fpstore.open(db.target) as store:
        assert store.verify().problems == ()


def test_a_new_n_rewrites_no_pattern_row(sqlite):
    with fpstore.create(sqlite.target, min_count=2, min_confidence="10%") as store:
        store.insert([["a", "b"], ["a", "b"], ["a"], ["c"]], sync=True)
        for table in ("classes", "generators", "border", "rules", "class_counts", "item_counts"):
            for event in ("INSERT", "UPDATE", "DELETE"):
                sqlite.sql(
                    f"CREATE TRIGGER no_{event}_{table} BEFORE {event} ON fpstore_{table}"
                    " BEGIN SELECT raise(ABORT, 'rewritten'); END"
                )
        store.insert([["z"]], sync=True)
    assert sqlite.view("fp_rules", "consequent, lift", rest="ORDER BY 1") == [("a", 5 / 3), ("b", 5 / 3)]
    with pytest.raises(sqlite3.IntegrityError, match="rewritten"):
        sqlite.sql("DELETE FROM fpstore_rules")


def test_a_sliding_window_keeps_the_store_at_its_size(sqlite):
    stream, sizes = quest(30_000), []
    with fpstore.create(sqlite.target, min_support="2%", history_versions=5) as store:
        for start in range(0, len(stream), 200):
            last = store.insert(stream[start : start + 200])[-1]
            sqlite.sql("DELETE FROM transactions WHERE tid <= ?", last - 1000)
            store.sync()
            sizes.append(
                sqlite.sql("SELECT (SELECT max(block_id) FROM fpstore_blocks), count(*) FROM fp_runs")[0]
            )
    assert max(sizes[10:]) <= (9, 5) and {runs for _, runs in sizes[10:]} == {5}


def test_a_warm_sync_takes_six_round_trips_and_a_look_takes_one(postgresql, monkeypatch):
    trips, wait = [], psycopg.Connection.wait

    def counting(connection, work, *rest, **named):
        # Ending a transaction that is not open sends nothing.
        if connection.info.transaction_status or (
            "commit" not in work.__name__ and "rollback" not in work.__name__
        ):
            trips.append(work.__name__)
        return wait(connection, work, *rest, **named)

    with fpstore.create(postgresql.target, min_support="2%") as store:
        store.insert(quest(3000), sync=True)
        for edit in (lambda: postgresql.insert(quest(3000)[:1]), lambda: store.delete([7])):
            edit()
            with monkeypatch.context() as patch:
                patch.setattr(psycopg.Connection, "wait", counting)
                trips.clear()
                assert store.sync().transactions in (3000, 3001)
                assert 3 < len(trips) <= 6, trips
                trips.clear()
                assert not store._context.database.run("look", store_row.look)[1]
                assert len(trips) == 1
