"""PostgreSQL's own traps."""

import os
import random
import subprocess
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing, suppress

import pytest

import fpstore
from tests import postgres
from tests.clients import Client
from tests.operations.shop import (
    add_lines,
    assert_follows,
    attach,
    attach_arguments,
    filled,
    make_lines,
    wait_for,
)
from tests.oracle import baskets_of


@pytest.fixture
def db(postgresql):
    return postgresql


@pytest.fixture
def other(db):
    with closing(Client(db.target)) as client:
        yield client


@pytest.fixture
def role(db):
    """A client that logs in as a new role with no grants."""
    name = f"role_{db.target.rpartition('/')[2]}"
    db.sql(f"CREATE ROLE {name} LOGIN")
    with closing(Client(db.target.replace("postgres@", f"{name}@"))) as client:
        client.name = name
        yield client


def someone_waits(db):
    return db.value("SELECT count(*) FROM pg_locks WHERE NOT granted")


def test_written_first_and_committed_last(db, other):
    with filled(db, "") as store:
        other.sql("BEGIN")
        other.insert([["a", "b"]])
        db.insert([["a", "c"]])
        store.sync()
        other.sql("COMMIT")
        store.sync()
    db.assert_exact(baskets_of("ab ac"), 1)


def test_two_open_transactions_add_to_one_order(db, other):
    make_lines(db, "a")
    with attach(db) as store:
        other.sql("BEGIN")
        add_lines(other, 1, "b")
        add_lines(db, 1, "c")
        store.sync()
        other.sql("COMMIT")
        store.sync()
    db.assert_exact(baskets_of("abc"), 1)


def test_attach_waits_for_an_open_write_without_stopping_others(db, other):
    make_lines(db)
    other.sql("BEGIN")
    add_lines(other, 4, "ab")
    with ThreadPoolExecutor(1) as pool:
        attaching = pool.submit(attach, db)
        wait_for(lambda: someone_waits(db))
        add_lines(db, 5, "b")
        other.sql("COMMIT")
        attaching.result().close()
    db.assert_exact(baskets_of("ab ab ac ab b"), 1)


def test_a_sync_that_waits_for_a_truncate_sees_its_commit(db, other):
    with filled(db) as store, ThreadPoolExecutor(1) as pool:
        other.sql("BEGIN; TRUNCATE transactions")
        other.insert([["d"]])
        syncing = pool.submit(store.sync)
        wait_for(lambda: someone_waits(db))
        other.sql("COMMIT")
        syncing.result()
    db.assert_exact([["d"]], 1)


def test_partitions_come_and_go(db, command):
    db.sql("CREATE TABLE lines (order_id bigint, sku text) PARTITION BY RANGE (order_id)")
    db.sql("CREATE TABLE early PARTITION OF lines FOR VALUES FROM (0) TO (10)")
    db.sql(command(*attach_arguments(db)).err.partition("Add one: ")[2].splitlines()[0])
    steps = [
        ("INSERT INTO early VALUES (1, 'a'), (1, 'b'), (2, 'a')", 2),
        ("CREATE TABLE late (LIKE lines); INSERT INTO late VALUES (11, 'c')", 2),
        ("ALTER TABLE lines ATTACH PARTITION late FOR VALUES FROM (10) TO (20)", 3),
        ("INSERT INTO late VALUES (12, 'a')", 4),
        ("UPDATE lines SET order_id = 12 WHERE order_id = 2", 3),
        ("ALTER TABLE late DISABLE TRIGGER ALL; INSERT INTO late VALUES (13, 'b')", 4),
        ("ALTER TABLE lines DETACH PARTITION late", 1),
        ("TRUNCATE early", 0),
        ("INSERT INTO early VALUES (3, 'd')", 1),
        ("DROP TABLE early", 0),
    ]
    with fpstore.open(db.target) as store:
        for statement, transactions in steps:
            db.sql(statement)
            assert_follows(db, store)
            assert store.status().transactions == transactions


def test_columns_rewritten_with_using(db):
    make_lines(db)
    with attach(db) as store:
        for change, keys in [
            ("sku TYPE text USING upper(sku)", [1, 2]),
            ("order_id TYPE text USING 'no' || order_id", ["no1", "no2"]),
            ("order_id TYPE integer USING substr(order_id, 3)::integer", [1, 2]),
        ]:
            db.sql(f"ALTER TABLE lines ALTER {change}")
            assert_follows(db, store)
            assert store.tids(["B"]) == keys


@pytest.mark.parametrize(
    ("change", "left"),
    [
        ("ALTER TABLE lines DROP state, ADD state text DEFAULT 'new'", ""),
        ("ALTER TABLE lines RENAME state TO old; ALTER TABLE lines RENAME next TO state", ""),
        ("ALTER TYPE product RENAME VALUE 'a' TO 'z'", "zb zb zc"),
    ],
)
def test_values_that_change_with_no_row_written(db, change, left):
    make_lines(db)
    db.sql("CREATE TYPE product AS ENUM ('a', 'b', 'c')")
    db.sql("ALTER TABLE lines ALTER sku TYPE product USING sku::product, ADD next text")
    with attach(db, where="state = 'paid'") as store:
        db.sql(change)
        store.sync()
    db.assert_exact(baskets_of(left), 1)


def test_a_crash_empties_an_unlogged_table(server):
    # The shared server only shows that there are binaries; this one gets crashed.
    with closing(postgres.Server()) as own, closing(Client(own.new_database())) as db:
        make_lines(db)
        db.sql("ALTER TABLE lines SET UNLOGGED")
        with attach(db) as store:
            assert store.status().lag == 0
            own.crash()
            own.start()
            assert store.sync().deleted == 3


def test_a_domain_counts_as_its_base_type(db):
    db.sql("CREATE DOMAIN time_slot AS integer; CREATE DOMAIN day AS date")
    make_lines(db, key="time_slot")
    db.sql("ALTER TABLE lines ADD sold day")
    with pytest.raises(fpstore.InputError, match="not date"):
        fpstore.attach(db.target, "lines", "sold", "sku", min_count=1)
    with attach(db, time="sold") as store:
        db.sql("DELETE FROM lines WHERE order_id = 1; ALTER DOMAIN time_slot ADD CHECK (VALUE > 1)")
        assert_follows(db, store)
        assert store.tids(["a"]) == [2, 3]


def test_a_key_too_long_to_index(db):
    make_lines(db, key="text", indexed=False)
    with attach(db) as store:
        add_lines(db, random.Random(1).randbytes(2000).hex(), "d")
        assert_follows(db, store)


def test_impossible_times_and_nested_arrays_are_set_aside(db):
    with filled(db, window="30d") as store:
        db.sql(
            "INSERT INTO transactions (items, occurred_at) VALUES"
            " ('{a}', 'infinity'), ('{a}', '294276-01-01'), ('{{a},{b}}', now()), ('{d}', now())"
        )
        store.sync()
        assert store.status().set_aside == 3
    db.assert_exact(baskets_of("ab ab ac d"), 1)


def test_uuid_keys_and_replicated_writes(db):
    make_lines(db, "", key="uuid")
    key = "a0eebc99-9c0b-4ef8-bb6d-6bb9bd380a11"
    with attach(db) as store:
        db.sql("SET session_replication_role = replica")
        add_lines(db, key, "ab")
        assert_follows(db, store)
        assert store.tids(["a"]) == [key]


def test_a_database_that_publishes_all_tables(db):
    db.sql("CREATE PUBLICATION everything FOR ALL TABLES")
    with filled(db, subscribers_ready=True) as store:
        store.delete([1], sync=True)
    db.assert_exact(baskets_of("ab ac"), 1)


def test_a_chosen_schema_and_a_writer_with_no_grants_on_it(db, role):
    make_lines(db)
    db.sql(f"GRANT ALL ON lines TO {role.name}")
    with attach(db, schema="My Patterns") as store, attach(db, schema="second") as second:
        add_lines(role, 4, "bc")
        assert store.sync().inserted == 1
        second.uninstall()
        role.sql("TRUNCATE lines")
        assert store.sync().deleted == 4
    assert db.sql("SELECT tablename FROM pg_tables WHERE schemaname = 'public'") == [("lines",)]


def test_a_read_only_role_answers_and_cannot_sync(db, role, command):
    filled(db).close()
    db.insert([["d"]])
    db.sql(f"GRANT SELECT ON ALL TABLES IN SCHEMA public TO {role.name}")
    with fpstore.open(role.target) as store:
        assert store.support(["a"]) == 3 and store.status().pending == 1 and store.verify()
    outcome = command("sync", role.target)
    assert outcome.status == 1 and "permission denied" in outcome.err and outcome.err.count("\n") == 1


def test_hidden_rows_do_not_look_deleted(db, role):
    db.sql(f"GRANT CREATE ON SCHEMA public TO {role.name}")
    make_lines(role)
    with attach(role) as store:
        role.sql("ALTER TABLE lines ENABLE ROW LEVEL SECURITY, FORCE ROW LEVEL SECURITY")
        add_lines(db, 1, "c")
        with pytest.raises(fpstore.StoreError, match="row-level security"):
            store.sync()
    db.assert_exact(baskets_of("ab ab ac"), 1)


def test_behind_pgbouncer(db, server):
    if not postgres.find_pgbouncer():
        (pytest.fail if os.environ.get("CI") else pytest.skip)(postgres.NO_PGBOUNCER)
    make_lines(db)
    with server.pooled(db.target) as url, closing(Client(url)) as pooled, attach(pooled) as store:
        for key in range(4, 16):
            add_lines(db, key, "bd")
            store.sync()
        assert_follows(db, store)
        settings = "SELECT current_setting('row_security'), count(*) FROM pg_prepared_statements"
        assert {pooled.sql(settings)[0] for _ in range(4)} == {("on", 0)}


@pytest.mark.parametrize("mishap", ["DEALLOCATE ALL", "SELECT 1 / 0"])
def test_repeated_statements_are_prepared_on_our_own_connections_and_outlive_a_mishap(db, mishap):
    def sync_often(first):
        for key in range(first, first + 5):
            add_lines(db, key, "bd")
            store.sync()
        assert_follows(db, store)
        return database.run("read", lambda s: s.value("SELECT count(*) FROM pg_prepared_statements"))

    make_lines(db)
    with attach(db) as store:
        database = store._context.database
        assert 5 < sync_often(10) < 30
        with suppress(fpstore.StoreError):
            database.run("write", lambda session: session.execute(mishap))
        assert sync_often(20) < 30


def test_dump_and_restore(db, server):
    make_lines(db, key="text")
    attach(db).close()
    add_lines(db, "queued", "bc")
    dump = server.run("pg_dump", db.target).stdout
    with closing(Client(server.new_database())) as copy:
        restore = [server.binaries / "psql", "-q", "-v", "ON_ERROR_STOP=1", copy.target]
        subprocess.run(restore, input=dump, text=True, check=True, capture_output=True)
        add_lines(copy, "later", "cd")
        with fpstore.open(copy.target) as store:
            assert_follows(copy, store)
        assert db.class_ids().items() <= copy.class_ids().items()
    server.drop_database(copy.target)


def test_a_failing_commit_keeps_the_last_state_and_the_queue(db):
    with filled(db) as store:
        db.sql(
            "CREATE FUNCTION refuse() RETURNS trigger LANGUAGE plpgsql AS $$ BEGIN RAISE disk_full; END $$;"
            " CREATE CONSTRAINT TRIGGER refuse AFTER INSERT ON fpstore_runs INITIALLY DEFERRED"
            " FOR EACH ROW EXECUTE FUNCTION refuse()"
        )
        db.insert([["b", "d"]])
        with pytest.raises(fpstore.StoreError, match="disk_full"):
            store.sync()
        db.assert_exact(baskets_of("ab ab ac"), 1)
        assert "disk_full" in store.status().last_error
        db.sql("DROP FUNCTION refuse CASCADE")
        store.sync()
        assert store.status().ok
    db.assert_exact(baskets_of("ab ab ac bd"), 1)


@pytest.mark.parametrize(
    "spelling",
    [
        "postgresql://postgres:s3cr3t@{host}/absent",
        "postgresql://postgres:s3cr3t@{host}/postgres",
        "postgresql://postgres:s3cr3t@{host}/postgres?bogus=1",
        "postgresql://postgres:x@s3cr3t@{host}/postgres",
        "postgresql://postgres@{host}/absent?password=s3cr3t",
        "postgresql:/postgres:s3cr3t@{host}/postgres",
        "mysql://postgres:s3cr3t@{host}/postgres",
        "dbname=postgres password=s3cr3t",
    ],
)
def test_errors_never_show_a_password(server, command, spelling):
    url = spelling.format(host=f"127.0.0.1:{server.port}")
    with pytest.raises(fpstore.FpstoreError) as raised:
        fpstore.open(url)
    outcome = command("sync", url)
    assert outcome.status and outcome.err.count("\n") == 1
    assert "s3cr3t" not in f"{raised.value} {outcome}"
