import pytest
import sqlalchemy

import fpstore
from tests.operations.shop import drop_triggers, engine_url, filled
from tests.oracle import baskets_of


@pytest.fixture
def engine(db):
    filled(db).close()
    made = sqlalchemy.create_engine(engine_url(db))
    yield made
    made.dispose()


def test_a_rollback_leaves_the_store_and_its_cache_right(db, engine):
    with fpstore.open(engine) as store, engine.connect() as connection:
        connection.exec_driver_sql("DELETE FROM transactions WHERE tid = 1")
        store.insert([["x", "y"]], connection=connection)
        changes = store.sync(connection=connection)
        assert (changes.inserted, changes.deleted) == (1, 1)
        db.assert_exact(baskets_of("ab ab ac"), 1)
        connection.rollback()

        store.insert([["y", "a"]], sync=True, connection=connection)
        connection.commit()
        db.assert_exact(baskets_of("ab ab ac ay"), 1)
        assert store.verify()


def test_a_failed_sync_leaves_the_callers_work(db, engine):
    with fpstore.open(engine) as store:
        with engine.begin() as connection:
            store.insert([["d"]], connection=connection)
            with pytest.raises(fpstore.PatternLimitError):
                store.set(max_patterns=1, connection=connection)
        store.sync()
    db.assert_exact(baskets_of("ab ab ac d"), 1)


def test_triggers_mended_in_the_callers_transaction(db, engine):
    drop_triggers(db)
    level = {} if db.is_sqlite else {"isolation_level": "REPEATABLE READ"}
    with fpstore.open(engine) as store:
        with engine.execution_options(**level).begin() as connection:
            connection.exec_driver_sql("SELECT 1")
            db.insert([["d"]])
            store.sync(connection=connection)
        store.sync()
    db.assert_exact(baskets_of("ab ab ac d"), 1)


@pytest.mark.parametrize("db", ["postgresql"], indirect=True)
def test_the_callers_settings_are_put_back(db, engine):
    with fpstore.open(engine) as store, engine.begin() as connection:
        connection.exec_driver_sql("SET LOCAL TimeZone = 'Asia/Tokyo'; SET LOCAL lock_timeout = '7s'")
        before = connection.exec_driver_sql("SHOW ALL").all()
        connection.exec_driver_sql("TRUNCATE transactions")
        assert store.sync(connection=connection).deleted == 3
        assert set(before) <= set(connection.exec_driver_sql("SHOW ALL"))


@pytest.mark.parametrize("db", ["postgresql"], indirect=True)
def test_a_serializable_transaction_is_refused_and_goes_on(db, engine):
    with fpstore.open(engine) as store:
        with engine.execution_options(isolation_level="SERIALIZABLE").begin() as connection:
            store.insert([["d"]], connection=connection)
            with pytest.raises(fpstore.InputError, match="READ COMMITTED"):
                store.sync(connection=connection)
        assert store.sync().inserted == 1
