"""An application's table of order lines, and small steps that the operations tests share."""

import time

import fpstore
from benchmarks.soak.scenario import source_baskets
from tests.oracle import baskets_of


def make_lines(db, text="ab ab ac", key="bigint", indexed=True):
    db.sql(f"CREATE TABLE lines (order_id {key}, sku text, state text DEFAULT 'paid')")
    if indexed:
        db.sql("CREATE INDEX lines_order ON lines (order_id)")
    for number, basket in enumerate(baskets_of(text), 1):
        add_lines(db, number if key == "bigint" else str(number), basket)


def add_lines(db, key, items, table="lines"):
    for item in items:
        db.sql(f"INSERT INTO {table} (order_id, sku) VALUES (?, ?)", key, item)


def attach(db, **options):
    return fpstore.attach(db.target, "lines", "order_id", "sku", **{"min_count": 1, **options})


def attach_arguments(db):
    return [
        "attach",
        db.target,
        "--table",
        "lines",
        "--basket",
        "order_id",
        "--item",
        "sku",
        "--min-count",
        1,
    ]


def assert_follows(db, store):
    store.sync()
    db.assert_exact(source_baskets(db), 1)
    assert store.verify().problems == ()


def filled(db, text="ab ab ac", **settings):
    store = fpstore.create(db.target, **{"min_count": 1, **settings})
    store.insert(baskets_of(text), sync=True)
    return store


def object_names(db):
    if db.is_sqlite:
        return {name for (name,) in db.sql("SELECT name FROM sqlite_master")}
    rows = db.sql(
        "SELECT relname FROM pg_class WHERE oid >= 16384 AND relname NOT LIKE 'pg_toast%'"
        " UNION SELECT proname FROM pg_proc WHERE oid >= 16384 UNION SELECT tgname FROM pg_trigger"
    )
    return {name for (name,) in rows}


def drop_triggers(db):
    if db.is_sqlite:
        for (name,) in db.sql("SELECT name FROM sqlite_master WHERE type = 'trigger'"):
            db.sql(f"DROP TRIGGER {name}")
    else:
        db.sql("DROP FUNCTION fpstore_enqueue CASCADE")


def engine_url(db):
    return f"sqlite:///{db.target}" if db.is_sqlite else db.target.replace(":", "+psycopg:", 1)


def wait_for(condition):
    """The deadline only keeps a broken test from hanging."""
    deadline = time.monotonic() + 120
    while not condition():
        assert time.monotonic() < deadline, "it never happened"
        time.sleep(0.01)
