import random

import pytest

from fpstore.model.errors import InputError
from fpstore.reference import IM
from tests import oracle
from tests.oracle import baskets_of
from tests.reference.inputs import as_changes, tiny_baskets, tiny_threshold

TABLE_2_DATABASE = baskets_of("facdgimp abcflmo bfhjo bcksp afcelpmn")
TABLE_2_INCREMENT = baskets_of("fabmplo abmplo abmplo")


class CountedScans(list):
    scans = 0

    def __iter__(self):
        self.scans += 1
        return super().__iter__()


def supports(changes):
    return {"".join(change.items): change.new_support for change in changes}


def expected_changes(before, old_min_count, after, new_min_count):
    old, new = oracle.frequent(before, old_min_count).keys(), oracle.frequent(after, new_min_count).keys()
    return {
        kind: {tuple(sorted(p)): (oracle.support(before, p), oracle.support(after, p)) for p in patterns}
        for kind, patterns in {"winners": new - old, "losers": old - new, "retainers": old & new}.items()
    }


def test_random_increments_and_thresholds_match_brute_force_in_one_scan_at_most():
    for seed in range(300):
        rng = random.Random(seed)
        stored, threshold = tiny_baskets(rng, 8), tiny_threshold(rng)
        im = IM(stored, **threshold)
        for _ in range(4):
            before, old_min_count = stored, oracle.min_count_for(stored, **threshold)
            increment, changed = tiny_baskets(rng, 4), rng.choice([{}, tiny_threshold(rng)])
            stored, threshold = stored + increment, changed or threshold
            min_count = oracle.min_count_for(stored, **threshold)
            original = im.hypertree.base = CountedScans(im.hypertree.base)

            changes = im.update(insert=increment, **changed)

            assert as_changes(changes) == expected_changes(before, old_min_count, stored, min_count), seed
            listed = {frozenset(itemset.items): itemset.support for itemset in im.itemsets()}
            assert listed == oracle.frequent(stored, min_count), seed
            assert original.scans <= 1, seed


def test_table_2():
    im = IM(TABLE_2_DATABASE, min_support="60%")
    assert len(im.itemsets()) == 18
    changes = im.update(insert=TABLE_2_INCREMENT)
    assert len(im.itemsets()) == 15
    assert (len(changes.winners), len(changes.losers), len(changes.retainers)) == (9, 12, 6)
    assert supports(changes.winners) == dict.fromkeys(
        ["l", "o", "al", "ap", "bo", "lm", "mp", "alm", "amp"], 5
    )
    assert " ".join(sorted(supports(changes.losers))) == "ac acf acfm acm af afm c cf cfm cm cp fm"
    assert supports(changes.retainers) == {"f": 5, "a": 6, "b": 6, "m": 6, "p": 6, "am": 6}


def test_extension_keeps_the_old_order_and_its_losers():
    im = IM(TABLE_2_DATABASE, min_support="60%")
    old_order = list(im.hypertree.fp_tree.ranks)
    im.update(insert=TABLE_2_INCREMENT)
    assert list(im.hypertree.fp_tree.ranks) == [*old_order, "l", "o"]
    assert im.hypertree.children["c"].is_loser


def test_original_data_is_scanned_only_for_items_that_were_never_frequent():
    im = IM(TABLE_2_DATABASE, min_support="60%")
    original = im.hypertree.base = CountedScans(im.hypertree.base)
    im.update(insert=TABLE_2_INCREMENT)
    assert original.scans == 1
    returned = im.update(insert=baskets_of("c c"), min_count=5)
    assert supports(returned.winners) == {"c": 6}
    assert original.scans == 1


@pytest.mark.parametrize(
    ("rows", "increment", "min_count", "winners"),
    [
        pytest.param("ab", "b ab", 2, {"a": 2, "b": 3, "ab": 2}, id="tuning appends every joining item"),
        pytest.param("a", "a", 2, {"a": 2}, id="the increment is counted before tuning"),
        pytest.param("ab", "", 1, {"a": 1, "b": 1, "ab": 1}, id="new children are not revisited"),
    ],
)
def test_repairs_of_the_printed_algorithm(rows, increment, min_count, winners):
    changes = IM(baskets_of(rows), min_count=2).update(insert=baskets_of(increment), min_count=min_count)
    assert supports(changes.winners) == winners
    assert (len(changes.winners), changes.losers, changes.retainers) == (len(winners), [], [])


def test_empty_conditional_trees_are_kept():
    changes = IM(baskets_of("ab a b"), min_count=2).update(insert=baskets_of("ab"))
    assert supports(changes.winners) == {"ab": 2}


@pytest.mark.parametrize(
    "wrong", [{"insert": [["a"], "ab"], "min_count": 1}, {"insert": [["a"]], "min_support": "200%"}]
)
def test_refused_update_changes_nothing(wrong):
    im = IM(baskets_of("a b"), min_support="100%")
    with pytest.raises(InputError):
        im.update(**wrong)
    assert im.min_count == 2
    assert as_changes(im.update()) == {"winners": {}, "losers": {}, "retainers": {}}
