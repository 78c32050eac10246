"""Times, and the zone of those that have no offset."""

from datetime import UTC, datetime

import pytest

import fpstore
from fpstore.model.times import from_micros
from fpstore.storage.source.reader import Selection, reader_of


def attach(db, **options):
    return fpstore.attach(db.target, "t", "id", "sku", **{"time": "at", "min_count": 1, **options})


def times_of(store):
    def read(session, _):
        parts = reader_of(session, session.known.source).everything([Selection()])
        return [time and from_micros(time) for (rows,) in parts for _, _, time in sorted(rows)]

    return store._context.read(read)


@pytest.fixture
def los_angeles(postgresql):
    postgresql.sql(
        f"ALTER DATABASE {postgresql.target.rpartition('/')[2]} SET TimeZone = 'America/Los_Angeles'"
    )
    postgresql.close()
    return postgresql


def test_times_with_no_offset_are_in_the_given_zone(db):
    db.sql("CREATE TABLE t (id integer, sku text, at timestamp)")
    db.sql("INSERT INTO t VALUES (1, 'a', '2026-01-01 10:00'), (2, 'a', '2026-07-01 10:00')")
    with attach(db, time_zone="Europe/Berlin") as store:
        assert times_of(store) == [datetime(2026, 1, 1, 9, tzinfo=UTC), datetime(2026, 7, 1, 8, tzinfo=UTC)]


def test_a_default_of_now_is_in_the_databases_zone(los_angeles):
    los_angeles.sql("CREATE TABLE t (id integer, sku text, at timestamp DEFAULT now())")
    los_angeles.sql("INSERT INTO t VALUES (1, 'a')")
    with attach(los_angeles, window="6h") as store:
        assert store.status().transactions == 1


def test_a_condition_means_what_it_does_in_psql(los_angeles):
    los_angeles.sql("CREATE TABLE t (id integer, sku text, at timestamptz)")
    los_angeles.sql("INSERT INTO t VALUES (1, 'a', '2026-01-01 18:00'), (2, 'b', '2026-01-01 10:00')")
    attach(los_angeles, where="extract(hour from at) >= 17").close()
    los_angeles.assert_exact([["a"]], 1)


def test_the_zone_is_asked_for_where_it_cannot_be_known(los_angeles, sqlite):
    los_angeles.sql("CREATE TABLE t (id integer, sku text, at timestamp)")
    sqlite.sql("CREATE TABLE t (id integer, sku text, at text DEFAULT (datetime('now', 'localtime')))")
    for db in (los_angeles, sqlite):
        with pytest.raises(fpstore.InputError, match="time_zone="):
            attach(db)
        attach(db, time_zone="UTC").close()
        attach(db, where="id > 0").close()


@pytest.mark.parametrize("kind", ["", "text", "integer"])
def test_the_ways_in_which_sqlite_holds_a_time(sqlite, kind):
    noon, midnight = datetime(2024, 1, 31, 12, tzinfo=UTC), datetime(2024, 1, 30, 23, tzinfo=UTC)
    cases = [
        *((value, noon) for value in ["2024-01-31 13:00", "2024-01-31T12:00:00Z", "2024-01-31 07:00-05:00"]),
        *((value, noon) for value in [1706702400, 1706702400000, 2460341.0, 20240131130000]),
        *((value, midnight) for value in [20240131, "2024-01-31"]),
        *((value, None) for value in [0, -5, 7, 20241399, 10**15, "now", "12:30", "", "0000-00-00", b"\xff"]),
    ]
    sqlite.sql(f"CREATE TABLE t (id integer, sku text, at {kind})")
    for key, (value, _) in enumerate(cases):
        sqlite.sql("INSERT INTO t VALUES (?, 'a', ?)", key, value)
    with attach(sqlite, time_zone="Europe/Berlin", window="9000d") as store:
        assert times_of(store) == [time for _, time in cases]
        assert store.status().set_aside == 10 and store.verify()
