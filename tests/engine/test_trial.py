"""A trial gives what an update would, and leaves the engine as it was."""

import random

import pytest

from fpstore import PatternSpace
from fpstore.engine import maintainer, pushing
from fpstore.engine import trial as trials
from fpstore.engine.allowance import Allowance
from fpstore.engine.arrays import Batch
from fpstore.engine.difference import Difference
from tests import oracle
from tests.scenarios import random_baskets


def tried(space, inserted, deleted, min_count):
    batch = Batch.of(space._leaving(deleted), space._arriving(inserted))
    old_min_count, names = space.min_count, space._numbering
    with trials.trial(space._engine, batch, len(names.names), space._settings.at(min_count), None) as engine:
        return Difference(engine, batch, old_min_count, names.decode, list)


@pytest.fixture(params=["one thread", "two threads", "no room", "lean"])
def conditions(request, monkeypatch):
    if request.param == "two threads":
        monkeypatch.setattr(pushing, "available_threads", lambda: 2)
        monkeypatch.setattr(pushing, "_CELLS_WORTH_A_THREAD", 0)
        monkeypatch.setattr(trials, "_SUMS_WORTH_A_THREAD", 0)
    elif request.param == "lean":
        monkeypatch.setattr(maintainer, "is_young_and_wide", lambda _: True)
    elif request.param == "no room":
        monkeypatch.setattr(Allowance, "to_maintain", lambda *_: Allowance(0, 0, 0))


@pytest.mark.parametrize("seed", range(40))
def test_trials_between_updates_match_brute_force(seed, conditions):
    rng = random.Random(seed)
    draw, scale = random_baskets(rng), rng.choice([4, 12, 60])
    baskets = dict(enumerate(draw(scale)))
    space, next_tid = PatternSpace(baskets.values(), min_count=scale // 2), scale
    for step in range(20):
        inserted = draw(rng.choice([0, 0, 1, scale])) + [
            [f"{step}-{n}"] for n in range(rng.choice([0] * 9 + [30]))
        ]
        deleted = rng.sample(sorted(baskets), min(len(baskets), rng.choice([0, 1, 2, scale // 2])))
        min_count = rng.choice([space.min_count, rng.randint(1, scale // 2)])
        after = {tid: basket for tid, basket in baskets.items() if tid not in deleted}
        after.update(enumerate(inserted, next_tid))
        expected = oracle.changes(list(baskets.values()), space.min_count, list(after.values()), min_count)
        if rng.random() < 0.6:
            changes = tried(space, inserted, deleted, min_count)
        else:
            changes = space.update(inserted, deleted, min_count=min_count)
            baskets, next_tid = after, next_tid + len(inserted)
        assert oracle.as_changes(changes) == expected
        assert oracle.as_classes(space.classes()) == oracle.classes(list(baskets.values()), space.min_count)


@pytest.mark.parametrize("seed", range(3))
def test_a_large_tree_is_restored_to_the_byte(seed, conditions):
    rng = random.Random(seed)

    def draw(count):
        return [[item for item in range(16) if rng.random() < 0.95 - item / 25] for _ in range(count)]

    def state():
        tree = space._engine.tree
        nodes, entries = tree.nodes[: tree.state[0]["nodes"]], tree.entries[: tree.state[0]["entries"]]
        return tree.state.tobytes(), nodes.tobytes(), entries.tobytes()

    baskets = draw(2000)
    space = PatternSpace(baskets, min_count=120)
    before = state()
    # The last two grow the tree past its room, and build another.
    for inserted, deleted, min_count in ((3, 0, 120), (0, 5, 120), (300, 400, 150), (0, 9, 61), (0, 0, 50)):
        arriving = draw(inserted)
        changes = tried(space, arriving, range(deleted), min_count)
        real = PatternSpace(baskets, min_count=120).update(arriving, range(deleted), min_count=min_count)
        assert (changes.classes, set(changes.all)) == (real.classes, set(real.all))
        assert state() == before
    slots = space._engine.data.slots_with(space._numbering[9])
    assert sorted(slots.tolist()) == [tid for tid, basket in enumerate(baskets) if 9 in basket]
