import random
from datetime import UTC, datetime
from fractions import Fraction

import pytest

import fpstore
from fpstore.storage.tables import views
from tests import oracle

AWKWARD = ["a", "B", "a b", 'q"', "it's", "%?", "é\\"]


def random_baskets(seed):
    chance = random.Random(seed)
    return [[item for item in AWKWARD if chance.random() < 0.55] for _ in range(24)]


def by_items(rows):
    found = {frozenset(row.items): row.support for row in rows}
    assert len(found) == len(rows)
    return found


def test_every_kind_equals_brute_force_under_filters(db):
    baskets = random_baskets(1)
    classes, frequent = oracle.classes(baskets, 4), oracle.frequent(baskets, 4)
    expected = {
        "closed": {items: support for items, (support, _) in classes.items()},
        "generators": {items: support for support, minimal in classes.values() for items in minimal},
        "maximal": {items: n for items, n in frequent.items() if not any(items < more for more in frequent)},
        "all": frequent,
        "border": oracle.border(baskets, 4, Fraction(0)),
    }
    fpstore.create(db.target, "first", min_count=2).close()
    with fpstore.create(db.target, min_count=4, border_floor=0) as store:
        store.insert(baskets, sync=True)
        for kind, everything in expected.items():
            for held, low, high in [
                ([], None, None),
                (['q"'], 2, 3),
                (["%?", "é\\"], 0, 10**30),
                (["x"], 1, 1),
            ]:
                filters = {"containing": held, "min_size": low, "max_size": high}
                wanted = {
                    items: support
                    for items, support in everything.items()
                    if items >= set(held) and (low or 0) <= len(items) <= (high or 99)
                }
                rows = store.patterns(kind, **filters)
                assert by_items(rows) == wanted
                assert [row.support for row in rows] == sorted(wanted.values(), reverse=True)
                assert store.count(kind, **filters) == len(wanted)
                assert list(store.iter_patterns(kind, top=3, **filters)) == rows[:3]
        assert by_items(store.border()) == expected["border"] != {}
        assert {frozenset(row.items): row.class_id for row in store.patterns()} == db.class_ids()


@pytest.mark.parametrize("kept", [None, "40%", "90%"])
def test_rules_are_the_same_from_the_view_and_from_the_classes(db, kept):
    baskets = random_baskets(2)
    with fpstore.create(db.target, min_count=3, min_confidence=kept) as store:
        store.insert(baskets, sync=True)
        for asked in (None, 0, "60%", "0.66666666666666666666667"):
            text = str((kept or "10%") if asked is None else asked)
            confidence = Fraction(text.rstrip("%")) / (100 if "%" in text else 1)
            expected = oracle.rules(baskets, 3, confidence)
            rules = store.rules(asked)
            assert {(frozenset(rule[0]), rule[1]): rule[2:5] for rule in rules} == expected != {}
            assert store.rules(asked, consequent="it's") == [r for r in rules if r.consequent == "it's"]


def test_what_is_warm_is_reused_until_any_client_changes_the_patterns(db, monkeypatch):
    reads = []
    read_classes = views.read_classes
    monkeypatch.setattr(views, "read_classes", lambda *given: reads.append(1) or read_classes(*given))

    def offered():
        return [offer.item for offer in store.recommend(["a"])]

    with fpstore.create(db.target, min_count=2) as store, fpstore.open(db.target) as other:
        store.insert(oracle.baskets_of("ab ab c"), sync=True)
        assert (offered(), store.count("maximal"), len(reads)) == (["b"], 1, 2)
        assert (offered(), store.count("maximal"), len(reads)) == (["b"], 1, 2)
        other.insert(oracle.baskets_of("ac ac ac"), sync=True)
        assert (offered(), store.count("maximal")) == (["b", "c"], 2)
        other.set(min_confidence="50%")
        assert offered() == ["c"]


def test_a_space_made_again_under_its_old_name_is_not_answered_from_memory(db):
    with fpstore.create(db.target, min_count=1) as store:
        store.insert(oracle.baskets_of("ab ab ac d"), sync=True)
        with fpstore.create(db.target, "trial", min_count=1) as trial:
            assert len(trial.recommend(["a"])) == 2
            store.drop_space("trial")
            with pytest.raises(fpstore.InputError, match="no space 'trial'"):
                trial.recommend(["a"])
            fpstore.create(db.target, "trial", min_count=2).close()
            assert len(trial.recommend(["a"])) == 1


def test_drill_down_gives_the_baskets_as_last_synced(db):
    with fpstore.create(db.target, min_count=9) as store:
        tids = store.insert([["b", "a"], ["c"], ["a", 7]], sync=True, occurred_at="2026-03-01 12:00")
        store.delete(tids[:1])
        noon = datetime(2026, 3, 1, 12, tzinfo=UTC)
        assert store.baskets(["a"]) == [(tids[0], None, noon, ("a", "b")), (tids[2], None, noon, ("7", "a"))]
        assert store.baskets(top=1).to_pandas()["tid"].tolist() == tids[:1]
        assert store.baskets([7]).to_polars()["items"].to_list() == [["7", "a"]]
        assert store.baskets(["a", "x"]) == []


def test_an_attached_store_answers_with_its_own_keys(db):
    db.sql("CREATE TABLE lines (bill text, sku text)")
    db.sql("INSERT INTO lines VALUES ('B2', 'a'), ('B2', 'b'), ('B1', 'a'), ('B1', 'b'), ('B3', 'c')")
    with fpstore.attach(db.target, "lines", "bill", "sku", min_count=2) as store:
        assert store.baskets(["a"]) == [("B1", None, None, ("a", "b")), ("B2", None, None, ("a", "b"))]
        assert [offer.item for offer in store.recommend(["a"])] == ["b"]


@pytest.mark.parametrize(
    ("ask", "message"),
    [
        (lambda store: store.patterns("open"), "kind must be one of"),
        (lambda store: store.count("open"), "kind must be one of"),
        (lambda store: store.iter_patterns(top=0), "top must be"),
        (lambda store: store.rules(20), "20%"),
        (lambda store: store.recommend("tea"), "must be a list"),
        (lambda store: store.baskets("tea"), "must be a list"),
    ],
)
def test_bad_questions_are_refused(ask, message):
    with fpstore.create(":memory:", min_count=1) as store, pytest.raises(fpstore.InputError, match=message):
        ask(store)
