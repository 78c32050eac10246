"""Blocks give back what they were given, and a copy of many blocks follows its source."""

import random
from datetime import datetime, timedelta

import numpy as np
import pytest

import fpstore
from fpstore.services.sync import first_build, windows, write_tidlists
from fpstore.storage.postgresql import statements
from fpstore.storage.sqlite import bulk_read
from fpstore.storage.tables.block_format import NO_TIME, Stored, decode, encode, key_array


@pytest.mark.parametrize("keys", [[-(2**63), 2**63 - 1, 0, 7], ["é", "", 'a"b', "7"], [1, "1", b"\xff", 1.5]])
@pytest.mark.parametrize("highest_item", [9, 2**31 - 1])
def test_a_block_gives_back_its_baskets(keys, highest_item):
    times, items = [NO_TIME, 2**62, 0, -5], np.array([0, highest_item, 3, 4, 5, 1], np.int32)
    given = Stored(
        np.array([0, 127, 128, 9000]), key_array(keys), np.array(times), np.array([2, 0, 3, 1]), items
    )
    assert [column.tolist() for column in decode(*encode(given))] == [column.tolist() for column in given]


@pytest.mark.parametrize("seed", range(6))
def test_windows_over_many_blocks_match_a_plain_recount(sqlite, monkeypatch, seed):
    rng, rows, start = random.Random(seed), {}, datetime(2020, 1, 1)
    monkeypatch.setattr(windows, "_LEAST_RESERVE", 1)
    new_key = [lambda n: n, lambda n: rng.randrange(-(2**62), 2**62), lambda n: f"{rng.random()}"][seed % 3]
    sqlite.sql("CREATE TABLE lines (basket, item, sold_at)")
    sqlite.sql("CREATE INDEX lines_basket ON lines (basket)")
    sqlite.sql("PRAGMA synchronous = OFF")
    store = fpstore.attach(sqlite.target, "lines", "basket", "item", "sold_at", min_count=5)
    fpstore.create(sqlite.target, "last", min_count=5, window=300).close()
    fpstore.create(sqlite.target, "recent", min_count=5, window="6d").close()
    for day in range(5, 30):
        for key in rng.sample(sorted(rows), min(len(rows), rng.choice([0, 3, 40, 350]))):
            sqlite.sql("DELETE FROM lines WHERE basket = ?", key)
            del rows[key]
        changed = rng.sample(sorted(rows), min(len(rows), 5))
        for key in [*changed, *(new_key(day * 1000 + n) for n in range(rng.choice([1, 100, 400])))]:
            # Whole days, so that keys decide among many baskets of one time.
            rows[key] = start + timedelta(days=day + rng.choice([0, 0, 0, -1, -9, 3])), rng.choice("abc")
            sqlite.sql("DELETE FROM lines WHERE basket = ?", key)
            sqlite.sql("INSERT INTO lines VALUES (?, ?, ?)", key, rows[key][1], str(rows[key][0]))
        if rng.random() < 0.4:
            store.close()
            store = fpstore.open(sqlite.target)
        store.sync(as_of=(end := start + timedelta(days=day)))

        expected = {
            "default": list(rows),
            "last": sorted(rows, key=lambda key: (rows[key][0], key))[-300:],
            "recent": [key for key in rows if end - timedelta(days=6) <= rows[key][0] <= end],
        }
        for name, keys in expected.items():
            with fpstore.open(sqlite.target, name) as space:
                assert space.tids([]) == sorted(keys), (day, name)
                assert space.support(["a"]) == sum(rows[key][1] == "a" for key in keys)
        assert day % 4 or store.verify(every_space=True).problems == ()
    store.close()


@pytest.mark.parametrize("items_kept", [0, 10_000])
def test_a_first_build_of_several_chunks_is_packed_as_it_is_read(db, monkeypatch, items_kept):
    for module in (first_build, write_tidlists):
        monkeypatch.setattr(module, "CHUNK_BITS", 8)
    monkeypatch.setattr(first_build, "_MOST_ITEMS_KEPT", items_kept)
    rng, packed, pack = random.Random(0), [], first_build._pack
    monkeypatch.setattr(first_build, "_pack", lambda *given: packed.append(given) or pack(*given))
    rows = [(rng.sample("abcde", rng.randint(0, 3)), rng.randint(1, 28)) for _ in range(1000)]
    with fpstore.create(db.target, min_count=10) as store:
        store.insert([row[0] for row in rows], occurred_at=[f"2020-01-{day:02}" for _, day in rows])
        assert store.set(window="15d", as_of="2020-01-20").inserted == sum(5 <= day <= 20 for _, day in rows)
        assert len(packed) == 4 and store.verify().problems == ()
        db.assert_exact([basket for basket, day in rows if 5 <= day <= 20], 10)
        store.sync(as_of="2020-01-27")
        db.assert_exact([basket for basket, day in rows if 12 <= day <= 27], 10)
        assert store.verify().problems == ()


@pytest.mark.parametrize("count", [0, 7, 20, 23])
def test_a_source_is_read_in_parts_whatever_its_keys(db, monkeypatch, count):
    for module in (bulk_read, statements):
        monkeypatch.setattr(module, "ROWS_AT_A_TIME", 5)
    rng = random.Random(count)
    tids = [-(2**63), 2**63 - 1, *rng.sample(range(-50, 50), 21)][:count]
    baskets = {tid: rng.sample("abcé", rng.randint(0, 3)) for tid in tids}
    unfit = {tid: ["x" * 501] for tid in tids[5:6]}
    with fpstore.create(db.target, min_count=2) as store:
        for tid, items in (baskets | unfit).items():
            db.sql(
                "INSERT INTO transactions (tid, items, occurred_at) VALUES (?, ?, NULL)", tid, db.array(items)
            )
        store.sync()
        db.assert_exact([items for tid, items in baskets.items() if tid not in unfit], 2)
        assert [tid for (tid,) in db.view("fp_set_aside", "basket")] == list(unfit)
        assert store.verify().problems == ()
