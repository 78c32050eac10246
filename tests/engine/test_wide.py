"""Wide baskets: the tree follows the generators, and only their limit refuses."""

import random

import pytest

from benchmarks.workloads import retail_days
from fpstore import PatternLimitError, PatternSpace
from fpstore.engine import allowance, data, maintainer
from fpstore.engine.snapshot import take_snapshot
from tests import oracle
from tests.scenarios import wide_baskets


def generators(space):
    return space._engine.classes.state.generators


def snapshot_bytes(space):
    return sum(array.nbytes for array in take_snapshot(space._engine).values())


@pytest.fixture
def full_first(monkeypatch):
    monkeypatch.setattr(maintainer, "is_young_and_wide", lambda _: False)


def test_one_huge_basket_is_one_class():
    space = PatternSpace([range(7500)], min_count=1, max_patterns=1)
    assert [(len(c.items), c.generators) for c in space.classes()] == [(7500, ((),))]


def test_huge_baskets_that_arrive_in_a_full_tree_make_it_lean(full_first):
    space = PatternSpace([[-1, -2], [-1]] * 5, min_count=2)
    space.update(insert=[range(5000)] * 2)
    assert sorted((len(c.items), len(c.generators)) for c in space.classes()) == [
        (1, 1),
        (2, 1),
        (5000, 5000),
    ]
    assert snapshot_bytes(space) < 200 * generators(space)


@pytest.mark.parametrize("seed", range(3))
def test_the_limit_is_exact_however_large_a_full_tree_would_be(seed, full_first, monkeypatch):
    monkeypatch.setattr(allowance, "_FEW_NODES", 0)
    baskets = wide_baskets(random.Random(seed), 16, 40)
    expected = oracle.wide_classes(baskets, 2)
    limit = sum(len(minimal) for _, minimal in expected.values())
    assert oracle.as_classes(PatternSpace(baskets, min_count=2, max_patterns=limit).classes()) == expected
    with pytest.raises(PatternLimitError, match="max_patterns"):
        PatternSpace(baskets, min_count=2, max_patterns=limit - 1)


def test_a_refusal_for_memory_does_not_blame_the_generators(monkeypatch):
    monkeypatch.setattr(allowance, "_FEW_ENTRIES", 0)
    rng = random.Random(0)
    baskets = [rng.sample(range(600), 300) for _ in range(200)]
    assert generators(PatternSpace(baskets, min_count=76, border_floor="40%")) < 1000
    with pytest.raises(PatternLimitError, match=r"more almost frequent itemsets .* `target_patterns=1000`"):
        PatternSpace(baskets, min_count=76, border_floor="40%", max_patterns=1000)
    space = PatternSpace(baskets, target_patterns=1000, border_floor="40%", max_patterns=1000)
    assert generators(space) <= 1000


def test_closed_patterns_are_read_without_bitmaps_too(monkeypatch):
    monkeypatch.setattr(data.Resident, "supply_affordable", lambda *_: None)
    rng = random.Random(0)
    baskets = [[rng.randrange(400) for _ in range(8)] for _ in range(1500)]
    baskets = [basket + [item + 1 for item in basket if item % 3 == 0] for basket in baskets]
    space = PatternSpace(baskets, min_count=30, max_size=2)
    space.update(delete=range(0, 1500, 7))
    left = [basket for tid, basket in enumerate(baskets) if tid % 7]
    assert oracle.as_classes(space.classes()) == oracle.wide_classes(left, 30, 2)


def test_a_tree_gives_back_its_room_when_the_wide_baskets_leave():
    narrow = [[item, item + 1] for item in range(30)] * 2
    space = PatternSpace(narrow + wide_baskets(random.Random(0), 30, 45), min_count=2)
    large = snapshot_bytes(space)
    space.update(delete=range(60, 90))
    space.update(insert=[[1]])
    assert snapshot_bytes(space) < large / 50


def test_four_public_days_of_a_young_shop(data_folder):
    days = list(retail_days(data_folder))[20:24]
    space = PatternSpace([basket for day in days for basket in day], min_count=2)
    assert space._engine.node_count == generators(space) + 1 > 300_000
    assert snapshot_bytes(space) < 100 * generators(space)
