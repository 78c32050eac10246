"""Inserts and deletes from Python."""

import pytest

import fpstore
from tests.oracle import baskets_of


def test_eager_edits_change_data_and_patterns_together(db):
    with fpstore.create(db.target, min_count=2) as store:
        tids = store.insert(baskets_of("ab ab a c"), sync=True)
        db.assert_exact(baskets_of("ab ab a c"), 2)
        store.delete(tids[:1], sync=True)
        db.assert_exact(baskets_of("ab a c"), 2)
        assert (list(db.baskets()), store.tids(["a"]), store.summary().pending) == (tids[1:], tids[1:3], 0)


def test_other_edits_wait_for_a_sync(db):
    with fpstore.create(db.target, min_count=1) as store:
        store.delete(store.insert(baskets_of("a b"))[:1])
        assert (store.support(["b"]), store.summary().pending) == (0, 3)
        store.sync()
    db.assert_exact([["b"]], 1)


@pytest.mark.parametrize("sync", [False, True])
def test_a_refusal_changes_nothing(db, sync):
    with fpstore.create(db.target, min_count=1) as store:
        [tid] = store.insert([["a"]], sync=True)
        before = store.summary()
        for message, edit in {
            "must be a list": lambda: store.insert([["b"], "tea"], sync),
            "text or an integer": lambda: store.insert([["b"], [1.5]], sync),
            "NUL": lambda: store.insert([["b\0"]], sync),
            "1 baskets but 2 times": lambda: store.insert([["b"]], sync, ["2026-01-01"] * 2),
            "no transaction with tid 99": lambda: store.delete([tid, 99], sync),
            "64-bit": lambda: store.delete([tid, "1"], sync),
        }.items():
            with pytest.raises(fpstore.InputError, match=message):
                edit()
            assert (store.summary(), db.baskets()) == (before, {tid: ["a"]})


def test_an_eager_insert_is_undone_if_its_patterns_cannot_be_kept(db):
    with fpstore.create(db.target, min_count=1, max_patterns=20) as store:
        store.insert([["a"]], sync=True)
        with pytest.raises(fpstore.PatternLimitError):
            store.insert([[item for item in range(12) if item != gap] for gap in range(12)], sync=True)
        assert list(db.baskets().values()) == [["a"]]
        store.insert([["a", "b"]], sync=True)
    db.assert_exact(baskets_of("a ab"), 1)
