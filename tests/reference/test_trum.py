import random

import pytest

from fpstore.model.errors import InputError
from fpstore.model.patterns import EquivalenceClass
from fpstore.reference import TRUM
from tests import oracle
from tests.oracle import as_classes, baskets_of
from tests.reference.inputs import tiny_baskets, tiny_threshold


def supports(trum):
    return {"".join(c.items): c.support for c in trum.classes()}


def assert_header_lists_the_tree(tree):
    nodes, pending = set(), [tree.root]
    while pending:
        node = pending.pop()
        assert node.children or node.borders or node is tree.root, "a branch leads to no class"
        assert all(child.parent is node and child.tid == tid for tid, child in node.children.items())
        nodes.update(node.children.values())
        pending.extend(node.children.values())
    assert {(tid, node) for tid, linked in tree.header.items() for node in linked} == {
        (node.tid, node) for node in nodes
    }


def test_random_deletions_match_brute_force():
    for seed in range(500):
        rng = random.Random(seed)
        stored, threshold = dict(enumerate(tiny_baskets(rng, 14))), tiny_threshold(rng)
        buffer = rng.choice([None, 0, "10%"]) if "min_support" in threshold else None
        trum = TRUM(stored.values(), buffer=buffer, **threshold)
        while True:
            left = list(stored.values())
            expected = oracle.classes(left, oracle.min_count_for(left, **threshold))
            assert as_classes(trum.classes()) == expected, seed
            assert_header_lists_the_tree(trum.tree)
            if not stored:
                break
            gone = rng.sample(list(stored), rng.randint(1, min(3, len(stored))))
            trum.update(delete=gone)
            stored = {tid: basket for tid, basket in stored.items() if tid not in gone}


def test_classes_merge_and_drop_out_on_data_that_fits_figure_5_1():
    trum = TRUM(baskets_of("abcd bd acd ac b"), min_count=2)
    assert supports(trum) == {"ac": 3, "d": 3, "bd": 2, "b": 3, "acd": 2}
    trum.update(delete=[2])
    assert supports(trum) == {"ac": 2, "bd": 2, "b": 3}
    assert EquivalenceClass(("b", "d"), (("d",),), 2) in trum.classes()
    assert trum.rebuilds == 0


def test_siblings_with_one_tid_are_fused():
    # The empty basket keeps a and b out of the empty set's class.
    trum = TRUM(baskets_of("a ab -"), min_count=1)
    trum.update(delete=[0])
    assert trum.classes() == [EquivalenceClass(("a", "b"), (("a",), ("b",)), 1)]


def test_items_left_in_every_basket_have_the_empty_generator():
    trum = TRUM(baskets_of("a ab"), min_count=1)
    trum.update(delete=[0])
    assert trum.classes() == [EquivalenceClass(("a", "b"), ((),), 1)]


def test_buffer_holds_the_classes_on_its_lower_edge():
    trum = TRUM(baskets_of("abc ac a a"), min_support="100%", buffer="50%")
    trum.update(delete=[0, 1])
    assert (supports(trum), trum.rebuilds) == ({"a": 2}, 0)

    trum = TRUM(baskets_of("abc ac a a"), min_support="100%", buffer="50%")
    trum.update(delete=[2, 3])
    assert (supports(trum), trum.rebuilds) == ({"ac": 2}, 0)


def test_buffer_is_rebuilt_only_when_it_runs_out():
    trum = TRUM([["a"]] * 3 + [["b"]] * 7, min_support="50%", buffer="10%")
    trum.update(delete=[9, 8, 7])
    assert (supports(trum), trum.rebuilds) == ({"b": 4}, 0)
    trum.update(delete=[6])
    assert (supports(trum), trum.rebuilds) == ({"a": 3, "b": 3}, 1)


def test_tid_lists_may_be_longer_than_the_recursion_limit():
    trum = TRUM([["a"], ["b"]] + [["a", "b"]] * 3000, min_count=2)
    trum.update(delete=[0, 1])
    assert supports(trum) == {"ab": 3000}


def test_items_need_not_be_comparable():
    trum = TRUM([[1, "a", 1], [1, "a"], []], min_count=2)
    assert trum.classes() == [EquivalenceClass((1, "a"), (("a",), (1,)), 2)]


def test_unknown_tid_changes_nothing():
    trum = TRUM(baskets_of("ab ab"), min_count=2)
    with pytest.raises(InputError, match="tid 2"):
        trum.update(delete=[0, 2])
    trum.update()
    assert supports(trum) == {"ab": 2}


@pytest.mark.parametrize(
    ("baskets", "settings", "message"),
    [
        (["ab"], {"min_count": 1}, "must be a list"),
        ([[["a"]]], {"min_count": 1}, "hashable"),
        ([], {}, "exactly one"),
        ([], {"min_support": "1%", "min_count": 2}, "exactly one"),
        ([], {"min_count": 1, "buffer": "1%"}, "goes with min_support"),
        ([], {"min_support": "1%", "buffer": "2%"}, "too large"),
    ],
)
def test_wrong_input_is_refused(baskets, settings, message):
    with pytest.raises(InputError, match=message):
        TRUM(baskets, **settings)
