"""Making, upgrading and removing a store."""

import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from threading import Barrier

import pytest
import sqlalchemy
from alembic.autogenerate import compare_metadata
from alembic.migration import MigrationContext

import fpstore
from fpstore.services.admin import new_store
from fpstore.storage.migrate import FORMAT
from tests.operations.shop import add_lines, attach, engine_url, filled, make_lines, object_names
from tests.oracle import baskets_of


@pytest.mark.parametrize("names", [("one", "two"), ("same", "same")])
def test_two_first_inits_at_once(db, monkeypatch, names):
    both_saw_no_store, found = Barrier(2), new_store.with_own_table

    def found_together(*arguments):
        both_saw_no_store.wait(60)
        return found(*arguments)

    def init(name):
        try:
            fpstore.create(db.target, name, min_count=1).close()
        except fpstore.InputError as error:
            return "already has the space" in str(error) and "refused"
        return name

    monkeypatch.setattr(new_store, "with_own_table", found_together)
    with ThreadPoolExecutor(2) as pool:
        assert set(pool.map(init, names)) == ({"same", "refused"} if "same" in names else set(names))
    db.insert(baskets_of("ab a"))
    with fpstore.open(db.target, names[0]) as store:
        store.sync()
    for name in names:
        db.assert_exact(baskets_of("ab a"), 1, name)


def test_an_unrelated_transactions_table_is_left_alone(db):
    def contents():
        return Path(db.target).read_bytes() if db.is_sqlite else db.sql("SELECT xmin, * FROM transactions")

    db.sql("CREATE TABLE transactions (id integer, amount integer)")
    db.sql("INSERT INTO transactions VALUES (1, 250)")
    before = contents(), object_names(db)
    with pytest.raises(fpstore.InputError, match="already has a table named transactions"):
        fpstore.create(db.target, min_count=1)
    assert (contents(), object_names(db)) == before


def test_a_failed_init_leaves_no_file(tmp_path):
    with pytest.raises(fpstore.InputError):
        fpstore.create(tmp_path / "new.db", min_count=1, where="nonsense > 1")
    assert list(tmp_path.iterdir()) == []


def test_alembic_from_the_clone_then_init(db):
    upgrade = [sys.executable, "-m", "alembic", "-x", f"db={db.target}", "upgrade", "head"]
    subprocess.run(upgrade, cwd=Path(__file__).parents[2], check=True)
    assert db.sql("SELECT * FROM fp_status") == []
    filled(db).close()
    db.sql("CREATE VIEW mine AS SELECT * FROM fp_classes")
    subprocess.run(upgrade, cwd=Path(__file__).parents[2], check=True)
    db.assert_exact(baskets_of("ab ab ac"), 1)


def test_an_applications_autogenerate_leaves_our_tables(db):
    make_lines(db)
    attach(db).close()
    engine = sqlalchemy.create_engine(engine_url(db), poolclass=sqlalchemy.NullPool)
    with engine.connect() as connection:
        context = MigrationContext.configure(connection, opts={"include_name": fpstore.include_name})
        steps = compare_metadata(context, sqlalchemy.MetaData())
    assert {step[1].name for step in steps} == {"lines", "lines_order"}


def test_a_newer_store_is_refused_untouched(db, command):
    def stored():
        return object_names(db), [db.sql(f"SELECT * FROM fpstore_{n}") for n in ("store", "spaces", "queue")]

    with filled(db) as store:
        assert f"already has format {FORMAT}" in command("upgrade", db.target).err
        db.insert([["z"]])
        db.sql(f"UPDATE fpstore_alembic_version SET version_num = '{FORMAT + 1}'")
        before = stored()
        for name, *options in (
            ["sync"],
            ["status"],
            ["upgrade"],
            ["verify", "--repair"],
            ["uninstall", "--yes"],
        ):
            outcome = command(name, db.target, *options)
            assert outcome.status == 1 and "newer release" in outcome.err
        with pytest.raises(fpstore.StoreError, match="newer release"):
            store.sync()
    assert stored() == before


@pytest.mark.parametrize(
    "damage", [None, "UPDATE fpstore_store SET source = '{'", "DROP TABLE fpstore_journal"]
)
def test_uninstall_leaves_rows_and_writes(db, command, damage):
    make_lines(db)
    before = object_names(db)
    attach(db).close()
    if damage:
        db.sql(damage)
    assert command("uninstall", db.target).status == 2
    assert command("uninstall", db.target, "--yes").status == 0
    add_lines(db, 4, "d")
    assert object_names(db) == before and db.value("SELECT count(*) FROM lines") == 7


def test_uninstall_without_the_source_table(db, command):
    make_lines(db)
    attach(db).close()
    db.sql("DROP TABLE lines")
    assert command("uninstall", db.target, "--yes").status == 0
    assert object_names(db) == set()


def test_init_adopts_the_table_that_uninstall_left(db):
    with filled(db) as store:
        store.uninstall()
    db.insert([["d"]])
    fpstore.create(db.target, min_count=1).close()
    db.assert_exact(baskets_of("ab ab ac d"), 1)


def test_uninstall_with_a_space_removes_only_that(db, command):
    filled(db).close()
    fpstore.create(db.target, "other", min_count=2).close()
    assert command("uninstall", db.target, "--space", "default", "--yes").status == 0
    assert db.sql("SELECT space FROM fp_status") == [("other",)]
    assert [command(name, db.target).status for name in ("sync", "status", "verify")] == [0, 0, 0]
