"""Known answers: the thesis's faults, other miners' faults and published counts."""

import random

import pytest

from benchmarks.workloads import read_workload
from fpstore import FpstoreError, InputError, PatternLimitError, PatternSpace
from fpstore.engine.maintainer import Maintainer
from fpstore.files.quest import generate_baskets
from tests import oracle
from tests.oracle import baskets_of

# Where the printed algorithms go wrong: (baskets, threshold, steps, classes as "closed:support<generators>").
PRINTED_FAULTS = [
    ("ab a", 1, [{"insert": "b ab"}], "a:3<a> b:3<b> ab:2<ab>"),
    ("ab", 2, [{"insert": "b a ab"}], "a:3<a> b:3<b> ab:2<ab>"),
    ("a", 1, [{"min_count": 2}, {"min_count": 1}], "a:1<>"),
    ("a", "66%", [{"insert": "b"}, {"insert": "a"}], "a:2<a>"),
    ("a b", 1, [{"delete": [0]}, {"insert": "ab"}], "b:2<> ab:1<a>"),
    ("ab b a a a", "50%", [{"delete": [2, 3, 4]}], "b:2<> ab:1<a>"),
    ("a", 2, [{"insert": "a a"}], "a:3<>"),
    ("a ab c", 1, [{"delete": [0]}], "ab:1<a,b> c:1<c>"),
    ("ab", 1, [{"insert": "a b"}], "a:2<a> b:2<b> ab:1<ab>"),
    ("ab a b", 1, [{"delete": [1, 2]}], "ab:1<>"),
    ("a b", 1, [{"delete": [1]}], "a:1<>"),
    ("ab c", 1, [], "ab:1<a,b> c:1<c>"),
    ("a bc", 1, [], "a:1<a> bc:1<b,c>"),
    ("abc ac a a", "100%", [{"delete": [0, 1]}], "a:2<>"),
    ("ab", 1, [{"insert": "a"}], "a:2<> ab:1<b>"),
    ("abcd bd acd ac b", 2, [], "ac:3<a,c> d:3<d> bd:2<bd> b:3<b> acd:2<ad,cd>"),
    ("ab", 2, [{"insert": "b ab"}], "b:3<> ab:2<a>"),
    ("ab", 2, [{"min_count": 1}], "ab:1<>"),
    ("ab a b", 2, [{"insert": "ab"}], "a:3<a> b:3<b> ab:2<ab>"),
    ("ua ua ub u", 2, [{"insert": "b"}], "u:4<u> b:2<b> au:2<a>"),
    ("ab ab a c", 2, [{"delete": [2]}], "ab:2<a,b>"),
    ("ab ab c c", "50%", [{"insert": "d"}], ""),
    ("ab ab c c", "50%", [{"insert": "d"}, {"delete": [4]}], "ab:2<a,b> c:2<c>"),
    ("a a a b", "75%", [], "a:3<a>"),
    (" ".join(["ab"] * 7 + ["c"] * 93), 0.07, [], "ab:7<a,b> c:93<c>"),
]


def spelled(space):
    return {
        f"{''.join(c.items)}:{c.support}<{','.join(sorted(map(''.join, c.generators)))}>"
        for c in space.classes()
    }


@pytest.mark.parametrize(("baskets", "threshold", "steps", "expected"), PRINTED_FAULTS)
def test_counter_examples(baskets, threshold, steps, expected):
    space = PatternSpace(
        baskets_of(baskets), **{"min_count" if type(threshold) is int else "min_support": threshold}
    )
    for step in steps:
        space.update(**(step | {"insert": baskets_of(step.get("insert", ""))}))
    assert spelled(space) == set(expected.split())


def test_the_thesis_running_example():
    space = PatternSpace(baskets_of("ab bc bd acd acd e"), min_count=2)
    assert len(space) == 5
    changes = space.update(insert=[["b", "c", "d"]])
    assert len(space) == 8
    assert {(c.change, "".join(c.items)) for c in changes.all} == {
        ("split", "cd"),
        ("winner", "bc"),
        ("winner", "bd"),
    }


def test_items_come_back_as_given():
    space = PatternSpace([(7, "7", None), {7, "7"}, iter([7, 7, ("a", 1)])], min_count=2)
    assert {c.items: c.support for c in space.classes()} == {(7,): 3, (7, "7"): 2}


def test_nan_is_no_item():
    space = PatternSpace([["a", float("nan"), None], [float("nan")], ["a", 0.5]], min_count=1)
    assert {c.items: c.support for c in space.classes()} == {("a",): 2, (0.5, "a"): 1}
    assert (space.transactions, len(space._numbering)) == (3, 2)


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        ({"insert": ["tea"]}, "a basket must be a list"),
        ({"insert": "tea"}, "the baskets must be a list"),
        ({"insert": [["a"], [["b"]]]}, "plain value"),
        ({"insert": [["a"]], "delete": [9]}, "no transaction with tid 9"),
        ({"delete": [-1]}, "no transaction with tid -1"),
        ({"delete": ["0"]}, "whole number"),
        ({"min_support": 10}, "10%"),
        ({"min_support": 0}, "min_count"),
        ({"min_support": "1%", "min_count": 0}, "whole number"),
    ],
)
def test_bad_input_changes_nothing(arguments, cause):
    space = PatternSpace(baskets_of("ab ab a"), min_count=2)
    with pytest.raises(InputError, match=cause):
        space.update(**arguments)
    space.update(insert=[["b"]])
    space.update(delete=[3])
    assert spelled(space) == {"a:3<>", "ab:2<b>"}


def test_passing_the_limit_changes_nothing():
    space = PatternSpace(baskets_of("ab ab a"), min_count=1, max_patterns=1000)
    with pytest.raises(PatternLimitError, match="max_patterns"):
        space.update(insert=[[item for item in range(60) if item != n] for n in range(60)], delete=[0])
    assert spelled(space) == {"a:3<>", "ab:2<b>"}
    space.update(insert=[["b"]], delete=[0])
    assert spelled(space) == {"a:2<a>", "b:2<b>", "ab:1<ab>"}


def test_an_order_gone_stale_is_replaced():
    space = PatternSpace([[item] for item in range(40)], min_count=1)
    assert space._engine.order.ids[:40].tolist() == list(range(40))
    space.update(insert=[range(size, 40) for size in range(40)], delete=range(40))
    assert space._engine.order.ids[:40].tolist() == list(range(39, -1, -1))
    assert sorted(len(c.items) for c in space.classes()) == list(range(1, 41))


def test_changes_outlive_later_updates_but_their_itemsets_do_not():
    space = PatternSpace(baskets_of("ab c"), min_count=2)
    changes = space.update(insert=[["a", "b"]])
    space.update(delete=[0, 2])
    assert [(w.items, w.old_support, w.new_support, w.cause) for w in changes.winners] == [
        (("a", "b"), 1, 2, "data")
    ]
    with pytest.raises(FpstoreError, match="before the next update"):
        changes.itemsets()


@pytest.mark.parametrize(
    ("seed", "tree_kind"), [(0, "full"), (1, "short"), (2, "full"), (3, "lean")], indirect=["tree_kind"]
)
def test_a_long_drifting_stream_equals_a_build(seed, tree_kind):
    """Large enough for projections, slices, bounds, compaction and new items."""
    rng = random.Random(seed)
    phases = [next(generate_baskets(4000, 7, 3, items=60 * n, patterns=40, seed=seed + n)) for n in (1, 2, 4)]
    stream, first, end = [basket for phase in phases for basket in phase], 0, 4000
    settings = {"min_support": "0.5%", "max_size": 3 if tree_kind == "short" else None}
    space = PatternSpace(stream[:end], **settings)
    while end < len(stream):
        size = min(rng.choice([1, 3, 40, 450]), len(stream) - end)
        space.update(insert=stream[end : end + size], delete=range(first, first + size))
        first, end = first + size, end + size
        if rng.random() < 0.1 or end == len(stream):
            built = PatternSpace(stream[first:end], **settings)
            assert oracle.as_classes(space.classes()) == oracle.as_classes(built.classes())
            assert set(space.border()) == set(built.border())


@pytest.mark.parametrize(
    ("name", "min_count", "closed"),
    [
        ("retail", 50, 16_676),
        ("T10I4D100K", 200, 13_107),
        ("mushroom", 800, 4_995),
        ("chess", 2_000, 68_967),
        ("connect", 50_000, 26_417),
    ],
)
def test_published_counts(data_folder, monkeypatch, name, min_count, closed):
    baskets = read_workload(data_folder, name)
    built, cut = PatternSpace(baskets, min_count=min_count), len(baskets) * 9 // 10
    maintained = PatternSpace(baskets[:cut], min_count=min_count)
    monkeypatch.setattr(Maintainer, "_rebuild", lambda *_: pytest.fail("it mined again"))
    maintained.update(insert=baskets[cut:])
    assert len(built) == len(maintained) == closed
    assert oracle.as_classes(maintained.classes()) == oracle.as_classes(built.classes())
