"""A store of each released format goes on working. `tests/fixtures/write.py` made them."""

import lzma
from fractions import Fraction
from pathlib import Path

import pytest

import fpstore
from fpstore.storage.tables.schema import VERSION_TABLE
from tests import oracle
from tests.fixtures.write import FOLDER
from tests.sources import shop


def released(name):
    return sorted(int(path.name.split(".")[0].rpartition("-")[2]) for path in FOLDER.glob(f"{name}-*.sql.xz"))


def restore(db, number, folder=FOLDER, name="format"):
    data = lzma.decompress(
        (folder / f"{name}-{number}.{'sqlite' if db.is_sqlite else 'sql'}.xz").read_bytes()
    )
    if db.is_sqlite:
        Path(db.target).write_bytes(data)
    else:
        db.sql(data.decode())
        db.close()  # The dump empties the search path.


def shape(db):
    """The tables, their indexes and the views."""
    if db.is_sqlite:
        rows = db.sql("SELECT name, sql FROM sqlite_master WHERE name GLOB 'fp*' AND type <> 'trigger'")
        return {name: "".join(sql.split()) for name, sql in rows if name != VERSION_TABLE}
    return set(
        db.sql(
            "SELECT relname, concat_ws(' ', relreplident, reloptions, attname, atttypid,"
            " attnotnull, attstorage, pg_get_indexdef(c.oid), pg_get_viewdef(c.oid))"
            " FROM pg_class c LEFT JOIN pg_attribute ON attrelid = c.oid AND attnum > 0 AND NOT attisdropped"
            f" WHERE relname LIKE 'fp%' AND relname NOT LIKE '{VERSION_TABLE}%'"
        )
    )


def everything_shown(db):
    """Less the columns of names that format 2 adds at the end."""
    views = {"classes": 6, "border": 4, "changes": 7, "rules": 10}
    views |= dict.fromkeys(["generators", "runs", "labels", "set_aside"])
    shown = [[row[:width] for row in db.sql(f"SELECT * FROM fp_{name}")] for name, width in views.items()]
    status = db.sql("SELECT space, version, transactions, min_count, classes FROM fp_status")
    queued = db.sql("SELECT basket FROM fpstore_queue WHERE basket IS NOT NULL")
    return [sorted(map(repr, rows)) for rows in (status, queued, *shown)]


def test_the_migrations_arrive_at_the_schema(db):
    restore(db, 1)
    fpstore.open(db.target).close()
    migrated = shape(db)
    with fpstore.open(db.target) as store:
        store.uninstall()
    fpstore.create(db.target).close()
    assert migrated == shape(db)


def test_an_upgrade_keeps_what_the_views_show_and_the_users_own_views(db):
    restore(db, 1)
    db.sql("INSERT INTO fpstore_labels VALUES ('tea', 'Green tea')")
    show_rules_from = "UPDATE fpstore_spaces SET confidence_numerator = {} WHERE space_id = 0".format
    db.sql(show_rules_from(0))
    db.sql("CREATE VIEW mine AS SELECT r.*, s.version FROM fp_rules r JOIN fp_status s USING (space)")
    if db.is_sqlite:
        db.sql("CREATE VIEW broken AS SELECT * FROM gone")
    mine = "SELECT antecedent, consequent, support, version FROM mine ORDER BY 1, 2, 3"
    before = everything_shown(db), db.sql(mine)
    with fpstore.open(db.target) as store:
        assert (everything_shown(db), db.sql(mine)) == before
        assert before[1]
        db.sql(show_rules_from(1))
        assert store.changes(since=1).itemsets().retainers
        assert store.verify(every_space=True).problems == ()


def test_an_interrupted_upgrade_leaves_the_store_as_it_was(db, monkeypatch):
    def interrupt(*_):
        raise KeyboardInterrupt

    restore(db, 1)
    before = shape(db), everything_shown(db), db.sql(f"SELECT * FROM {VERSION_TABLE}")
    with monkeypatch.context() as patch, pytest.raises(KeyboardInterrupt):
        patch.setattr("fpstore.storage.neighbours.close", interrupt)
        fpstore.open(db.target)
    assert (shape(db), everything_shown(db), db.sql(f"SELECT * FROM {VERSION_TABLE}")) == before


def test_a_reader_that_cannot_upgrade_is_told_who_can(db):
    restore(db, 1)
    if db.is_sqlite:
        target = f"sqlite:///file:{db.target}?mode=ro&uri=true"
    else:
        role = f"early_{db.target.rpartition('/')[2]}"
        db.sql(f"CREATE ROLE {role} LOGIN; GRANT SELECT ON ALL TABLES IN SCHEMA public TO {role}")
        target = db.target.replace("postgres@", f"{role}@")
    with pytest.raises(fpstore.StoreError, match="still has format 1, so run fpstore upgrade"):
        fpstore.open(target)
    fpstore.open(db.target).close()
    with fpstore.open(target) as store:
        assert store.classes()


def test_an_upgrade_keeps_readers_grants_and_closes_what_default_privileges_opened(postgresql):
    reader, anon = (f"{name}_{postgresql.target.rpartition('/')[2]}" for name in ("reader", "anon"))
    postgresql.sql(f"CREATE ROLE {reader} LOGIN; CREATE ROLE {anon}")
    postgresql.sql(f"ALTER DEFAULT PRIVILEGES GRANT ALL ON TABLES TO {anon}")
    restore(postgresql, 1)
    postgresql.sql(f"GRANT SELECT ON ALL TABLES IN SCHEMA public TO {reader}")
    postgresql.sql("ALTER TABLE transactions ENABLE ROW LEVEL SECURITY")
    fpstore.open(postgresql.target).close()
    with fpstore.open(postgresql.target.replace("postgres@", f"{reader}@")) as store:
        assert store.tids(["tea"]) and store.classes() and store.rules(0)
    may = "has_table_privilege(?, oid, 'SELECT, INSERT, UPDATE, DELETE')"
    query = (
        f"SELECT relname FROM pg_class WHERE relkind IN ('r', 'v') AND starts_with(relname, 'fp') AND {may}"
    )
    assert postgresql.sql(query, anon) == []


@pytest.mark.parametrize("number", released("format"))
def test_a_released_format_opens_syncs_and_verifies(db, number):
    restore(db, number)
    assert db.value("SELECT count(*) FROM fpstore_queue")
    assert db.value("SELECT min(version - snapshot_version) FROM fpstore_spaces") > 0
    old_ids = db.class_ids()

    with fpstore.open(db.target) as store:
        assert store.sync().inserted == 6

    baskets = list(db.baskets().values())
    min_count = oracle.min_count_for(baskets, "5%")
    db.assert_exact(baskets, min_count)
    db.assert_exact(baskets[-50:], 4, "last")
    assert db.rules() == oracle.rules(baskets, min_count, Fraction(1, 2))
    kept = {items: class_id for items, class_id in db.class_ids().items() if items in old_ids}
    assert kept and kept.items() <= old_ids.items()
    for space in ("default", "last"):
        with fpstore.open(db.target, space) as store:
            assert store.verify().problems == ()


@pytest.mark.parametrize("number", released("shop"))
def test_a_released_shop_opens_syncs_and_verifies(db, number):
    restore(db, number, name="shop")
    shop.add_order(db, 42, "bc")
    with fpstore.open(db.target) as store:
        store.sync()
        assert store.verify(every_space=True).problems == ()
        min_count = store.status().min_count
    baskets = {}
    lines = f"SELECT order_id, sku, kind FROM lines JOIN {' JOIN '.join(shop.JOINS)} WHERE status = 'paid'"
    for order, sku, kind in db.sql(lines):
        baskets.setdefault(order, set()).update([sku, f"kind={kind}"])
    db.assert_exact(list(baskets.values()), min_count)
    assert ("d", "Soup") in db.view("fp_labels", "item, label")
    assert db.view("fp_bought_together", "item") and db.view("fp_status", "transactions", "kinds") == [(41,)]
