"""What shares the database with a store must not notice it."""

import os
import signal
import sqlite3
import tempfile
import threading
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from pathlib import Path

import psycopg
import pytest
import sqlalchemy

import fpstore
from fpstore.services.state import context
from fpstore.services.sync import run
from tests.clients import Client
from tests.operations.shop import attach, engine_url, filled, make_lines, object_names
from tests.oracle import baskets_of


def test_nothing_compiles_while_a_transaction_is_open(db, monkeypatch):
    compiled, open_transactions = [], []
    with filled(db) as store:

        def compile_engine(_):
            open_transactions.append(store._context.database.engine.pool.checkedout())
            compiled.append(True)

        monkeypatch.setattr(context, "ensure_compiled", compile_engine)
        monkeypatch.setattr(run, "is_compiled", lambda: bool(compiled))
        store.sync()
        assert not compiled
        db.insert([["d"]])
        for work in (
            store.sync,
            store.compile,
            store.verify,
            store.walk,
            store.what_if,
            lambda: store.insert([["e"]], sync=True),
        ):
            compiled.clear()
            work()
            assert compiled
    assert set(open_transactions) == {0}


def test_compile_leaves_nothing_for_later_commands(command):
    assert command("compile").status == 0
    assert command("compile").out == "the engine is already compiled\n"


def test_threads_that_share_a_store_do_not_wait_for_each_other_in_a_circle(db):
    filled(db).close()
    engine, is_syncing = sqlalchemy.create_engine(engine_url(db)), threading.Event()
    with fpstore.open(engine) as store, ThreadPoolExecutor(1) as pool, engine.connect() as connection:
        db.insert([["c"]])
        store.insert([["d"]], sync=True, connection=connection)
        sqlalchemy.event.listen(engine, "checkout", lambda *_: is_syncing.set())
        other = pool.submit(store.sync)
        assert is_syncing.wait(60)
        store.insert([["e"]], sync=True, connection=connection)
        connection.commit()
        other.result(60)
        assert store.verify()
    engine.dispose()
    db.assert_exact(baskets_of("ab ab ac c d e"), 1)


@pytest.mark.parametrize("method", ["sync", "work"])
def test_ctrl_c_in_mid_statement_stays_a_keyboard_interrupt(postgresql, monkeypatch, method):
    def interrupted(connection, generator, *_, **__):
        monkeypatch.undo()
        connection.pgconn.send_query(b"SELECT pg_sleep(0.2)")
        signal.default_int_handler(signal.SIGINT, None)

    with filled(postgresql) as store:
        postgresql.insert([["d"]])
        monkeypatch.setattr(psycopg.Connection, "wait", interrupted)
        with pytest.raises(KeyboardInterrupt):
            getattr(store, method)()
        assert store.sync().inserted == 1


@pytest.mark.parametrize("published", ["ALL TABLES", "TABLES IN SCHEMA public"])
def test_a_publication_that_would_take_in_our_tables_is_refused(postgresql, command, published):
    make_lines(postgresql)
    postgresql.sql(f"CREATE PUBLICATION shop FOR {published}")
    before = object_names(postgresql)
    with pytest.raises(fpstore.InputError, match="stop every subscriber"):
        attach(postgresql)
    outcome = command("init", postgresql.target)
    assert outcome.status == 2 and "--subscribers-ready" in outcome.err
    assert object_names(postgresql) == before
    elsewhere = command("init", postgresql.target, "--schema", "patterns")
    assert elsewhere.status == (2 if published == "ALL TABLES" else 0)
    assert command("init", postgresql.target, "--subscribers-ready").status == 0


@pytest.fixture
def anon(postgresql):
    """A role that default privileges give everything."""
    name = f"anon_{postgresql.target.rpartition('/')[2]}"
    postgresql.sql(f"CREATE ROLE {name} LOGIN; ALTER DEFAULT PRIVILEGES GRANT ALL ON TABLES TO {name}")
    return name


def access(db, role, privileges, prefix):
    query = "SELECT DISTINCT has_table_privilege(?, oid, ?) FROM pg_class WHERE relkind IN ('r', 'v')"
    return {found for (found,) in db.sql(f"{query} AND starts_with(relname, ?)", role, privileges, prefix)}


@pytest.mark.parametrize(
    ("restriction", "reads_tables", "reads_views"),
    [
        ("SELECT 1", True, True),
        ("REVOKE SELECT ON lines FROM {}", False, True),
        ("ALTER TABLE lines ENABLE ROW LEVEL SECURITY", False, False),
    ],
)
def test_default_privileges_give_no_more_than_the_source_does(
    postgresql, anon, restriction, reads_tables, reads_views
):
    make_lines(postgresql)
    postgresql.sql(restriction.format(anon))
    attach(postgresql).close()
    assert access(postgresql, anon, "INSERT, UPDATE, DELETE, TRUNCATE, TRIGGER", "fp") == {False}
    assert access(postgresql, anon, "SELECT", "fpstore_") == {reads_tables}
    assert access(postgresql, anon, "SELECT", "fp_") == {reads_views}


def test_row_security_that_comes_later_closes_the_copy(postgresql, anon):
    make_lines(postgresql)
    with attach(postgresql) as store:
        postgresql.sql("ALTER TABLE lines ENABLE ROW LEVEL SECURITY")
        store.sync()
    assert access(postgresql, anon, "SELECT", "fpstore_") == {False}


@pytest.mark.parametrize("cure", ["uninstall", "attach"])
def test_a_restore_without_our_rows(postgresql, server, command, cure):
    make_lines(postgresql)
    before = object_names(postgresql)
    attach(postgresql).close()
    dump = server.run("pg_dump", "--inserts", "--exclude-table-data", "fpstore_*", postgresql.target).stdout
    with closing(Client(server.new_database())) as copy:
        copy.sql("\n".join(line for line in dump.splitlines() if not line.startswith("\\")))
        copy.close()  # The dump empties the search path.
        copy.sql("INSERT INTO lines (order_id, sku) VALUES (4, 'd')")
        outcome = command("status", copy.target)
        assert outcome.status == 1 and "without their rows" in outcome.err
        if cure == "uninstall":
            assert command("uninstall", copy.target, "--yes").status == 0
            assert object_names(copy) == before
        else:
            attach(copy).close()
            copy.assert_exact(baskets_of("ab ab ac d"), 1)
    server.drop_database(copy.target)


@pytest.mark.skipif(os.geteuid() != 0, reason="only root can act as two accounts")
@pytest.mark.parametrize(("mode", "may_open"), [(0o660, True), (0o644, False)])
@pytest.mark.parametrize("address", ["{}", "sqlite:///file:{}?mode=ro&uri=true"])
def test_another_account_leaves_wal_files_that_the_application_can_write(mode, may_open, address):
    application, worker, shared = 61001, 61002, 61003
    with tempfile.TemporaryDirectory() as folder:
        os.chmod(folder, 0o777)
        path = Path(folder) / "shop.db"
        filled(Client(path)).close()
        os.chown(path, application, shared)
        path.chmod(mode)

        def as_account(account, work):
            if child := os.fork():
                return os.waitpid(child, 0)[1] == 0
            try:
                os.setgroups([shared]), os.setgid(account), os.setuid(account)
                _ = work()
                os._exit(0)  # As if killed, so that the files stay.
            finally:
                os._exit(1)

        assert as_account(worker, lambda: fpstore.open(address.format(path))) == may_open
        assert may_open == Path(f"{path}-shm").exists()
        insert = """INSERT INTO transactions (items) VALUES ('["d"]')"""
        assert as_account(application, lambda: sqlite3.connect(path, isolation_level=None).execute(insert))
