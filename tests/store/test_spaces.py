"""Spaces go their own ways: each has its window, its limits and only its own work."""

import threading

import pytest

import fpstore
from fpstore.services.sync import psm
from tests.operations.shop import filled, wait_for
from tests.oracle import baskets_of


@pytest.mark.parametrize("cold", [False, True])
def test_baskets_from_after_a_window_enter_as_it_reaches_them(db, cold):
    store = fpstore.create(db.target, min_count=1, window="7d")
    store.insert(baskets_of("ab ac ad"), occurred_at=["2020-01-10", "2020-06-10", "2020-12-10"])
    for as_of, counted in [
        ("2020-01-12", "ab"),
        ("2020-06-09", ""),
        ("2020-06-10", "ac"),
        ("2020-12-12", "ad"),
        ("2020-01-12", "ab"),
    ]:
        if cold:
            store.close()
            store = fpstore.open(db.target)
        assert store.what_if(as_of=as_of).transactions == len(baskets_of(counted))
        store.sync(as_of=as_of)
        db.assert_exact(baskets_of(counted), 1)
        assert store.verify().problems == ()
    store.insert([["z"]], occurred_at="2999-01-01", sync=True)
    assert store.status().transactions == 0
    store.set(window="off")
    db.assert_exact(baskets_of("ab ac ad z"), 1)
    store.close()


def test_a_space_that_passes_a_limit_stops_alone_and_catches_up(db, command):
    with filled(db) as store:
        fpstore.create(db.target, "few", min_count=1, max_patterns=5).close()
        fpstore.create(db.target, "rules", min_count=1, min_confidence=0, max_rules=6).close()
        (wide,) = db.insert([list("defg")])
        outcome = command("sync", db.target)
        assert outcome.status == 1
        assert all(told in outcome.err for told in ("'few'", "max_patterns=5", "'rules'", "max_rules=6"))
        assert "--target-patterns 5 " in outcome.err
        db.insert([["a"]])
        assert store.sync().inserted == 1
        db.assert_exact(baskets_of("ab ab ac defg a"), 1)
        for name in ("few", "rules"):
            db.assert_exact(baskets_of("ab ab ac"), 1, name)
        assert [(s.ok, s.lag > 0) for s in store.statuses()] == [(True, False), (False, True), (False, True)]
        assert store.verify(every_space=True).problems == ()

        assert command("set", db.target, "--space", "few", "--target-patterns", 5).status == 0
        db.assert_exact(baskets_of("ab ab ac defg a"), 2, "few")
        with fpstore.open(db.target, "rules") as stopped, pytest.raises(fpstore.PatternLimitError):
            stopped.sync()
        store.delete([wide])
        assert command("sync", db.target).status == 0
        db.assert_exact(baskets_of("ab ab ac a"), 1, "rules")
        assert db.sql("SELECT DISTINCT last_error FROM fp_status") == [(None,)]
        assert store.verify(every_space=True).problems == ()


def test_the_worker_goes_on_beside_a_stopped_space(db, caplog):
    stop = threading.Event()
    with filled(db) as store:
        fpstore.create(db.target, "few", min_count=1, max_patterns=5).close()
        (worker := threading.Thread(target=lambda: store.work(stop=stop))).start()
        try:
            for number, basket in enumerate(baskets_of("defg h i"), 4):
                db.insert([basket])
                wait_for(lambda count=number: db.view("fp_status", "transactions") == [(count,)])
        finally:
            stop.set()
            worker.join()
    assert caplog.text.count("'few' stays as it was") == 1


def test_a_new_space_is_read_alone_and_a_sync_skips_spaces_that_it_does_not_touch(db, monkeypatch):
    applied, apply = [], psm.apply
    with filled(db) as store:
        for number in range(3):
            fpstore.create(db.target, f"third {number}", min_count=1, where=f"tid % 3 = {number}").close()
        monkeypatch.setattr(psm, "apply", lambda *given: applied.append(given[3].task) or apply(*given))
        fpstore.create(db.target, "new", min_count=1, where="tid > 100").close()
        assert [(task.space.name, task.reads_everything) for task in applied] == [("new", True)]
        applied.clear()
        store.insert([["d"]], sync=True)
        assert [task.space.name for task in applied] == ["default", "third 1"]
    db.assert_exact(baskets_of("ab d"), 1, "third 1")


def test_the_chosen_count_and_its_reason_are_kept(db):
    with fpstore.create(db.target) as store:
        store.insert(baskets_of("ab ab ac"), sync=True)
        db.assert_exact(baskets_of("ab ab ac"), 2)
        store.set(target_patterns=1)
        db.assert_exact(baskets_of("ab ab ac"), 3)
        assert store.summary().target_patterns == 1 and store.summary().min_count_reason
        store.set(min_support="100%", min_count=2)
        assert (store.summary().target_patterns, store.summary().min_count) == (None, 3)
        store.set(min_count=2)
        db.assert_exact(baskets_of("ab ab ac"), 2)


def test_status_for_prometheus(db, command):
    filled(db).close()
    fpstore.create(db.target, 'a "b" \\', min_count=2).close()
    db.insert([["d"]])
    lines = command("status", db.target, "--format", "prometheus").out.splitlines()
    assert {
        'fpstore_pending_changes{space="default"} 1',
        'fpstore_min_count{space="a \\"b\\" \\\\"} 2',
    } <= set(lines)
    assert "# TYPE fpstore_ok gauge" in lines
