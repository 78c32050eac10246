"""The change log, net changes and retention."""

import random
from itertools import combinations_with_replacement

import pytest

import fpstore
from fpstore import InputError
from fpstore.services.sync import checkpoint
from tests import oracle
from tests.oracle import as_changes, baskets_of
from tests.scenarios import random_baskets, random_threshold
from tests.store.test_properties import edit_at_random


def assert_net_change(changes, before, old_min_count, after, min_count):
    assert as_changes(changes) == oracle.changes(before, old_min_count, after, min_count)
    assert (changes.transactions, changes.min_count) == (len(after), min_count)
    assert changes.classes == len(oracle.classes(after, min_count))
    old, new = oracle.frequent(before, old_min_count).keys(), oracle.frequent(after, min_count).keys()
    found = changes.itemsets()
    for rows, expected in (
        (found.winners, new - old),
        (found.losers, old - new),
        (found.retainers, old & new),
    ):
        assert {frozenset(row.items): (row.old_support, row.new_support) for row in rows} == {
            items: (oracle.support(before, items), oracle.support(after, items)) for items in expected
        }


@pytest.mark.parametrize("seed", range(6))
def test_any_two_retained_versions_match_brute_force(db, seed, monkeypatch):
    rng = random.Random(seed)
    monkeypatch.setattr(checkpoint, "_SNAPSHOT_BASKETS", 3)
    monkeypatch.setattr(checkpoint, "_TIDLIST_BASKETS", rng.choice([3, 1000]))
    draw, kept, states = random_baskets(rng), [3, 1000][seed % 2], {0: ([], 1)}
    with fpstore.create(db.target, min_support="20%", history_versions=kept) as store:
        db.insert(draw(12))
        for _ in range(8):
            synced = store.set(**random_threshold(rng, 12)) if rng.random() < 0.3 else store.sync()
            states[synced.version] = list(db.baskets().values()), synced.min_count
            assert not synced.all or sorted(store.changes().all) == sorted(synced.all)
            edit_at_random(db, rng, draw, 8)
        retained = [run.version for run in store.runs()]
        assert retained == sorted(states)[1:][-kept:]
        for since, version in combinations_with_replacement(retained, 2):
            assert_net_change(store.changes(version, since), *states[since], *states[version])
        assert_net_change(store.changes(retained[0]), *states[retained[0] - 1], *states[retained[0]])
        if retained[0] == 1:
            assert_net_change(store.changes(since=0), *states[0], *states[retained[-1]])
        else:
            with pytest.raises(InputError, match=f"holds versions {retained[0]} to {retained[-1]}"):
                store.changes(since=retained[0] - 1)
            assert db.value("SELECT count(*) FROM fpstore_retired WHERE version < ?", retained[0]) == 0


def test_im_table_2(db):
    with fpstore.create(db.target, min_support="60%") as store:
        store.insert(baskets_of("facdgimp abcflmo bfhjo bcksp afcelpmn"), sync=True)
        store.insert(baskets_of("fabmplo abmplo abmplo"), sync=True)
    with fpstore.open(db.target) as store:
        found = store.changes().itemsets()
    assert (len(found.winners), len(found.losers), len(found.retainers)) == (9, 12, 6)


def test_the_cause_of_a_net_change(sqlite):
    with fpstore.create(sqlite.target, min_count=3) as store:
        store.insert(baskets_of("a a b c c c"), sync=True)
        store.insert(baskets_of("d d d"), sync=True)
        store.insert(baskets_of("b"), sync=True)
        store.set(min_count=2)
        causes = {row.items: row.cause for row in store.changes(since=1).winners}
    assert causes == {("a",): "threshold", ("b",): "both", ("d",): "data"}


def test_history_expires_with_time(db):
    with fpstore.create(db.target, min_count=1, history="2d") as store:
        store.insert(baskets_of("a"), sync=True)
        db.sql("UPDATE fpstore_runs SET finished_at = '2001-01-01 00:00:00'")
        store.insert(baskets_of("b"), sync=True)
        assert [run.version for run in store.runs()] == [2]
        with pytest.raises(InputError, match="version 1 is not in the history"):
            store.changes(1)


def test_history_starts_again_after_a_repair(db):
    with fpstore.create(db.target, min_count=1) as store:
        store.insert(baskets_of("a"), sync=True)
        store.insert(baskets_of("ab"), sync=True)
        db.sql("DELETE FROM fpstore_tidlists")
        store.verify(repair=True)
        store.insert(baskets_of("b"), sync=True)
        assert [run.version for run in store.runs()] == [3, 4]
        assert_net_change(store.changes(since=3), baskets_of("a ab"), 1, baskets_of("a ab b"), 1)
        with pytest.raises(InputError, match="version 2 is not in the history"):
            store.changes(since=2)


def test_versions_that_never_were(sqlite):
    with fpstore.create(sqlite.target, min_count=1) as store:
        assert (store.changes().all, store.runs()) == ([], [])
        store.insert(baskets_of("a"), sync=True)
        for arguments, message in (
            ({"version": 9}, "no version 9"),
            ({"since": -1}, "no version -1"),
            ({"since": 2}, "must not be after"),
            ({"version": "1"}, "a version's number"),
        ):
            with pytest.raises(InputError, match=message):
                store.changes(**arguments)
