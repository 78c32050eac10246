"""The application must not notice the triggers, and nothing may go stale while status says ok."""

import subprocess
from contextlib import closing

import psycopg
import pytest

import fpstore
from tests.clients import Client
from tests.operations.shop import add_lines, assert_follows, attach, attach_arguments, make_lines
from tests.sources.shop import assert_baskets, triggers_are


@pytest.fixture
def db(postgresql):
    return postgresql


@pytest.fixture
def roles(db):
    """Clients that log in as two new roles, which may create tables."""
    clients = []
    for number in range(2):
        name = f"role{number}_{db.target.rpartition('/')[2]}"
        db.sql(f"CREATE ROLE {name} LOGIN; GRANT CREATE ON SCHEMA public TO {name}")
        clients.append(Client(db.target.replace("postgres@", f"{name}@")))
        clients[-1].name = name
    yield clients
    for client in clients:
        client.close()


def make_partitioned(db):
    db.sql("CREATE TABLE lines (order_id bigint, sku text) PARTITION BY RANGE (order_id)")
    db.sql("CREATE TABLE early PARTITION OF lines FOR VALUES FROM (0) TO (10)")
    add_lines(db, 1, "a")


def test_the_owner_adds_partitions_and_nobody_else_can_use_the_function(db, roles):
    owner, stranger = roles
    make_partitioned(owner)
    with attach(db) as store:
        stranger.sql(
            "CREATE TABLE own (order_id text, sku text); CREATE TRIGGER t AFTER INSERT ON own"
            " FOR EACH ROW EXECUTE FUNCTION fpstore_enqueue(); INSERT INTO own VALUES ('junk', 'z')"
        )
        assert store.status().pending == 0
        owner.sql("CREATE TABLE late PARTITION OF lines FOR VALUES FROM (10) TO (20)")
        add_lines(owner, 11, "b")
        assert_follows(db, store)


def test_default_privileges_do_not_open_the_function(db, roles):
    db.sql(f"ALTER DEFAULT PRIVILEGES GRANT ALL ON FUNCTIONS TO {roles[0].name}")
    make_lines(db)
    attach(db).close()
    assert not roles[0].value("SELECT has_function_privilege('fpstore_enqueue()', 'EXECUTE')")


@pytest.mark.parametrize("and_back", [False, True])
def test_a_renamed_schema(db, and_back):
    make_lines(db)
    attach(db).close()
    db.sql("ALTER SCHEMA public RENAME TO app; SET search_path = app, public")
    add_lines(db, 4, "bd")
    assert db.view("fp_status", "triggers") == [("broken",)]
    if and_back:
        db.sql("ALTER SCHEMA app RENAME TO public")
    with fpstore.open(db.target) as store:
        assert_follows(db, store)
        add_lines(db, 5, "d")
        assert store.status().pending == 1 and triggers_are(db, store, "ok")


def test_the_tables_get_a_new_owner(db, roles):
    old, new = roles
    make_lines(old)
    attach(old).close()
    for (name,) in db.sql("SELECT relname FROM pg_class WHERE relkind IN ('r', 'v') AND oid >= 16384"):
        db.sql(f"ALTER TABLE {name} OWNER TO {new.name}")
    for (name,) in db.sql("SELECT oid::regprocedure::text FROM pg_proc WHERE starts_with(proname, 'fp_')"):
        db.sql(f"ALTER FUNCTION {name} OWNER TO {new.name}")
    add_lines(new, 4, "bd")
    with fpstore.open(new.target) as store:
        assert triggers_are(db, store, "broken")
        assert_follows(db, store)
        assert triggers_are(db, store, "ok")
        store.uninstall()
    assert not db.sql("SELECT FROM pg_trigger")


def test_a_dump_without_fpstores_tables(db, server):
    make_lines(db)
    attach(db).close()
    dump = server.run("pg_dump", "-T", "fpstore_*", "-T", "fp_*", db.target).stdout
    with closing(Client(server.new_database())) as copy:
        subprocess.run(
            [server.binaries / "psql", "-q", copy.target], input=dump, text=True, capture_output=True
        )
        add_lines(copy, 4, "d")
        copy.sql("UPDATE lines SET sku = 'e' WHERE sku = 'd'")
        with attach(copy) as store:
            add_lines(copy, 5, "d")
            assert_follows(copy, store)
    server.drop_database(copy.target)


def test_a_reader_of_the_views_alone_can_tell_and_blocks_no_migration(db, roles):
    db.sql("CREATE SCHEMA shop; SET search_path = shop, public")
    make_lines(db)
    fpstore.attach(db.target, "shop.lines", "order_id", "sku").close()
    db.sql(f"GRANT SELECT ON fp_status TO {roles[0].name}")
    assert roles[0].view("fp_status", "triggers, queue_age") == [("ok", None)]
    db.sql("ALTER TABLE lines ALTER sku TYPE varchar(9), DROP order_id")
    db.sql("INSERT INTO lines VALUES ('a')")
    assert roles[0].view("fp_status", "triggers") == [("broken",)]


def test_a_widened_key_costs_one_full_read(db):
    make_lines(db, "", key="integer")
    with attach(db) as store:
        add_lines(db, 1, "a")
        db.sql("ALTER TABLE lines ALTER order_id TYPE bigint")
        add_lines(db, 2, "b")
        store.sync()
        add_lines(db, 2**40, "c")
        assert db.sql("SELECT basket FROM fpstore_queue") == [(str(2**40),)]
        assert_follows(db, store)


@pytest.mark.parametrize(
    "where", ["is_ok(sku)", "lines.is_ok", "sku ### 'x'", "sku <> current_setting('a.b', true)"]
)
def test_a_function_that_is_not_immutable_is_refused(db, where):
    make_lines(db)
    for arguments in ("text", "lines", "text, text"):
        db.sql(
            f"CREATE FUNCTION is_ok({arguments}) RETURNS boolean STABLE"
            " LANGUAGE plpgsql AS 'BEGIN RETURN 1; END'"
        )
    db.sql("CREATE OPERATOR ### (leftarg = text, rightarg = text, function = is_ok)")
    with pytest.raises(fpstore.InputError, match=r"go stale.*not IMMUTABLE"):
        attach(db, where=where)


def test_a_replaced_function_is_followed(db):
    make_lines(db)
    define = "CREATE OR REPLACE FUNCTION is_ok(text) RETURNS boolean IMMUTABLE RETURN $1 <> '{}'"
    db.sql(define.format("a"))
    with attach(db) as store:
        fpstore.create(db.target, "some", where="is_ok(sku)", min_count=1).close()
        for _ in range(3):
            assert_baskets(db, store, "b b c", "some")
        db.sql(define.format("b"))
        assert_baskets(db, store, "a a ac", "some")


def test_generated_columns(db):
    """They are virtual where the server can do that, which is from PostgreSQL 18."""
    is_virtual = int(db.value("SHOW server_version_num")) >= 180000
    kind = "VIRTUAL" if is_virtual else "STORED"
    make_lines(db)
    db.sql(
        f"ALTER TABLE lines ADD code text GENERATED ALWAYS AS (upper(sku)) {kind},"
        f" ADD n bigint GENERATED ALWAYS AS (order_id) {kind}"
    )
    if is_virtual:
        with pytest.raises(fpstore.InputError, match="virtual"):
            fpstore.attach(db.target, "lines", "n", "sku")
    with fpstore.attach(db.target, "lines", "order_id" if is_virtual else "n", "code", min_count=1) as store:
        db.sql("UPDATE lines SET sku = 'z' WHERE sku = 'a'")
        db.sql("UPDATE lines SET order_id = 1 WHERE sku = 'c'")
        for _ in range(3):
            assert_baskets(db, store, "ZBC ZB Z")
        db.sql(
            "ALTER TABLE lines ALTER code SET EXPRESSION AS (lower(sku))"
            if is_virtual
            else "ALTER TABLE lines DROP code, ADD code text GENERATED ALWAYS AS (lower(sku)) STORED"
        )
        assert_baskets(db, store, "zbc zb z")


def test_an_interrupted_detach(db):
    make_partitioned(db)
    with attach(db) as store, closing(Client(db.target)) as reader:
        store.sync()
        reader.sql("BEGIN; SELECT FROM lines")
        db.sql("SET lock_timeout = 50")
        with pytest.raises(psycopg.errors.LockNotAvailable):
            db.sql("ALTER TABLE lines DETACH PARTITION early CONCURRENTLY")
        reader.sql("COMMIT")
        assert_baskets(db, store, "")


def test_a_foreign_partition_added_later(db):
    make_partitioned(db)
    with attach(db) as store:
        db.sql("CREATE FOREIGN DATA WRAPPER nothing; CREATE SERVER nowhere FOREIGN DATA WRAPPER nothing")
        db.sql("CREATE FOREIGN TABLE far PARTITION OF lines FOR VALUES FROM (10) TO (20) SERVER nowhere")
        assert triggers_are(db, store, "broken")
        with pytest.raises(fpstore.StoreError, match="'far' is not an ordinary"):
            store.sync()


@pytest.mark.parametrize("key", ["daterange", "outer_day", "pair"])
def test_keys_whose_text_depends_on_settings_are_refused(db, key):
    db.sql("CREATE DOMAIN day AS date; CREATE DOMAIN outer_day AS day; CREATE TYPE pair AS (a date, b int)")
    make_lines(db, "", key=key)
    with pytest.raises(fpstore.InputError, match="must hold integers or text"):
        attach(db)


@pytest.mark.parametrize("encoding", ["SQL_ASCII", "WIN1252"])
def test_a_byte_that_is_no_text_sets_one_basket_aside(server, encoding):
    server.execute(f"CREATE DATABASE old_bytes ENCODING '{encoding}' TEMPLATE template0")
    with closing(Client(server.url("old_bytes") + "?client_encoding=utf8")) as db:
        make_lines(db, "a", key="text")
        with attach(db, label="state") as store:
            db.sql(r"INSERT INTO lines VALUES (E'k\x81', E'\x81'), (E'\x81', 'b'), ('é', 'é')")
            assert_baskets(db, store, "a b é")
            assert store.status().set_aside == 1 and store.tids(["é"]) == ["é"] and store.verify()
    server.drop_database(server.url("old_bytes"))


def test_sqlite_writes_go_on_at_speed_once_a_unique_index_is_dropped(sqlite):
    make_lines(sqlite, "")
    sqlite.sql("CREATE UNIQUE INDEX one ON lines (json_extract(state, '$'))")
    sqlite.sql(
        "WITH n (i) AS (SELECT 1 UNION ALL SELECT i + 1 FROM n LIMIT 500)"
        " INSERT INTO lines SELECT 1, 'a', i FROM n"
    )
    with attach(sqlite) as store, closing(sqlite.connect()) as writer:
        sqlite.sql("VACUUM")
        assert triggers_are(sqlite, store, "ok")
        writer.execute("DROP INDEX one")
        steps = []
        writer.set_progress_handler(lambda: steps.append(1), 1)
        writer.execute("INSERT INTO lines VALUES (2, 'b', 'no JSON')")
        assert len(steps) < 500 and triggers_are(sqlite, store, "broken")
        assert_follows(sqlite, store)


def test_sqlite_replace_by_a_column_that_is_not_read(sqlite):
    sqlite.sql("CREATE TABLE lines (order_id integer, place integer, sku text)")
    sqlite.sql("CREATE UNIQUE INDEX one ON lines (order_id, place)")
    sqlite.sql("INSERT INTO lines VALUES (1, 1, 'a'), (1, 2, 'b')")
    with attach(sqlite) as store:
        sqlite.sql("UPDATE OR REPLACE lines SET place = 1 WHERE sku = 'b'")
        assert_baskets(sqlite, store, "b")
        sqlite.sql("DROP INDEX one")
        sqlite.sql("ALTER TABLE lines DROP COLUMN place")
        assert_baskets(sqlite, store, "b")


def test_sqlite_generated_items_are_watched(sqlite):
    sqlite.sql("CREATE TABLE lines (order_id integer, a text, b text, sku AS (a || b))")
    sqlite.sql("INSERT INTO lines VALUES (1, 'x', 'y')")
    with attach(sqlite) as store:
        sqlite.sql("UPDATE lines SET a = 'z'")
        assert_baskets(sqlite, store, [["zy"]])


def test_attach_on_sqlite_names_the_applications_two_settings(sqlite, command):
    make_lines(sqlite)
    told = command(*attach_arguments(sqlite)).err
    assert "busy_timeout" in told and "BEGIN IMMEDIATE" in told
