"""Random sequences of updates, against brute force."""

import random
from fractions import Fraction

import pytest

from fpstore import PatternSpace
from tests import oracle
from tests.scenarios import random_baskets, random_threshold, wide_baskets


@pytest.mark.parametrize("seed", range(90))
def test_updates_match_brute_force(seed, tree_kind):
    rng = random.Random(seed)
    is_wide = seed % 15 == 0
    draw = random_baskets(rng, (8, 10) if is_wide else (2, 7))
    scale = rng.choice([3, 10] if is_wide else [3, 10, 40, 40, 100])
    max_size = rng.randint(1, 4) if tree_kind == "short" else None
    baskets = dict(enumerate(draw(rng.randint(0, scale))))
    next_tid, threshold = len(baskets), random_threshold(rng, scale)
    floor = rng.choice([Fraction(0), Fraction(1, 2), Fraction(4, 5), Fraction(1)])
    space = PatternSpace(baskets.values(), border_floor=floor, max_size=max_size, **threshold)
    for _ in range(14):
        before, old_min_count = list(baskets.values()), space.min_count
        inserted = draw(rng.choice([0, 1, 1, 2, scale]))
        deleted = rng.sample(sorted(baskets), min(len(baskets), rng.choice([0, 0, 1, 2, scale])))
        moved = random_threshold(rng, scale) if rng.random() < 0.25 else {}
        changes = space.update(insert=inserted, delete=deleted, **moved)

        threshold = moved or threshold
        baskets = {tid: basket for tid, basket in baskets.items() if tid not in deleted}
        baskets.update(enumerate(inserted, next_tid))
        next_tid += len(inserted)
        after = list(baskets.values())
        min_count = oracle.min_count_for(after, **threshold)
        assert (space.transactions, space.min_count) == (len(after), min_count)
        assert oracle.as_classes(space.classes()) == oracle.classes(after, min_count, max_size)
        # Not every time, since listing the border counts what the engine would leave uncounted.
        if rng.random() < 0.5:
            border = {frozenset(b.items): b.support for b in space.border()}
            assert border == oracle.border(after, min_count, floor, max_size)
        assert oracle.as_changes(changes) == oracle.changes(before, old_min_count, after, min_count, max_size)


@pytest.mark.parametrize("seed", range(6))
def test_wide_baskets_match_brute_force(seed, tree_kind):
    rng = random.Random(seed)
    max_size = rng.randint(1, 3) if tree_kind == "short" else None
    baskets = dict(enumerate(wide_baskets(rng, 14, 40)))
    space, next_tid = PatternSpace(baskets.values(), min_count=2, max_size=max_size), len(baskets)
    for _ in range(6):
        inserted, deleted = (
            wide_baskets(rng, rng.randint(0, 3), 40),
            rng.sample(sorted(baskets), rng.randint(0, 3)),
        )
        space.update(inserted, deleted, min_count=rng.choice([None, None, 1, 2, 3]))
        baskets = {tid: basket for tid, basket in baskets.items() if tid not in deleted}
        baskets.update(enumerate(inserted, next_tid))
        next_tid += len(inserted)
        expected = oracle.wide_classes(list(baskets.values()), space.min_count, max_size)
        assert oracle.as_classes(space.classes()) == expected


@pytest.mark.parametrize("max_size", [None, 2])
@pytest.mark.parametrize("seed", range(30))
def test_differential_set_matches_brute_force(seed, max_size):
    rng = random.Random(seed)
    draw = random_baskets(rng)
    before, inserted = draw(12), draw(4)
    space = PatternSpace(before, min_count=3, max_size=max_size)
    min_count = rng.randint(2, 4)
    found = space.update(insert=inserted, delete=[0, 1, 2], min_count=min_count).itemsets()

    after = before[3:] + inserted
    old, new = oracle.frequent(before, 3, max_size).keys(), oracle.frequent(after, min_count, max_size).keys()
    for rows, expected in (
        (found.winners, new - old),
        (found.losers, old - new),
        (found.retainers, old & new),
    ):
        assert {frozenset(row.items): (row.old_support, row.new_support) for row in rows} == {
            items: (oracle.support(before, items), oracle.support(after, items)) for items in expected
        }
