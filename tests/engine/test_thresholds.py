"""Targets, sizes and the limit on rules, driven as a store drives the engine."""

import random
from dataclasses import replace
from fractions import Fraction

import numpy as np
import pytest

from fpstore import PatternLimitError, PatternSpace
from fpstore.engine import passes
from fpstore.engine.arrays import NO_BASKETS, Batch
from fpstore.engine.difference import Difference
from fpstore.engine.maintainer import Maintainer
from fpstore.engine.numbering import Numbering
from fpstore.engine.order import new_seed
from fpstore.engine.rules import classes_with_new_rules, rules_of
from fpstore.engine.snapshot import restore_snapshot, take_snapshot
from fpstore.engine.trial import trial
from fpstore.files.quest import generate_baskets
from fpstore.model.changes import CHANGE_CODES
from fpstore.model.settings import Settings
from fpstore.model.threshold import DEFAULT_TARGET, Threshold
from tests import oracle
from tests.scenarios import random_baskets, wide_baskets


class Source:
    """Stored baskets, which are never worth reading all at once."""

    grow_elsewhere = None

    def __init__(self, baskets, numbering):
        self.baskets, self.numbering, self.slot_count = baskets, numbering, max(baskets, default=0) + 1

    def batch(self, slots):
        return Batch(self.numbering.encode([self.baskets[slot] for slot in slots]), np.array(slots, np.int64))

    def prefers_everything(self, items):
        return False

    def everything(self):
        return self.batch(list(self.baskets))

    def parts(self):
        slots = list(self.baskets)
        return (self.batch(slots[start : start + 7]) for start in range(0, len(slots) + 7, 7))

    def slots_with(self, item):
        return self.baskets_with([item]).slots.astype(np.uint32)

    def baskets_with(self, items):
        names = {self.numbering.names[item] for item in items}
        return self.batch([slot for slot, basket in self.baskets.items() if names.intersection(basket)])


class Follower:
    """Keeps its own classes, border and rules from the engine's events alone, as the tables do."""

    def __init__(self, settings):
        self.engine, self.numbering = Maintainer(new_seed(), settings, keep_border=True), Numbering()
        self.baskets, self.next_slot = {}, 0
        self.classes, self.border, self.rules = {}, {}, {}

    def plan(self, inserted, deleted):
        arriving = dict(enumerate(map(set, inserted), self.next_slot))
        both = Source(self.baskets | arriving, self.numbering)
        after = {slot: basket for slot, basket in both.baskets.items() if slot not in deleted}
        return Batch.of(both.batch(deleted), both.batch(list(arriving))), Source(after, self.numbering)

    def update(self, inserted, deleted, settings):
        (batch, source), old_min_count = self.plan(inserted, deleted), self.engine.min_count
        self.engine.update(batch, len(self.numbering.names), settings, source)
        self.baskets, self.next_slot = source.baskets, self.next_slot + len(inserted)
        difference = Difference(self.engine, batch, old_min_count, self.numbering.decode, list)
        self.follow(
            self.engine.classes.added[difference.added.codes == CHANGE_CODES.index(("split", "data"))]
        )
        return difference

    def go_cold(self, settings):
        parts = {name: bytearray(array.tobytes()) for name, array in take_snapshot(self.engine).items()}
        self.engine = Maintainer(self.engine.seed, settings, keep_border=True)
        restore_snapshot(self.engine, parts)
        source = Source(self.baskets, self.numbering)
        self.engine.update(NO_BASKETS, len(self.numbering.names), settings.at(self.engine.min_count), source)
        self.classes, self.border, self.rules = {}, {}, {}
        self.follow(self.engine.classes.added[:0])

    def follow(self, splits):
        engine, decode = self.engine, self.numbering.decode
        for rows, registry in ((self.classes, engine.classes), (self.border, engine.border)):
            for record in registry.removed.tolist():
                del rows[record]
            for record, items in zip(
                registry.added.tolist(), decode(registry.itemsets(registry.added)), strict=True
            ):
                assert record not in rows
                rows[record] = {"items": frozenset(items)}
            for record in {*registry.added.tolist(), *registry.recounted.tolist()} & rows.keys():
                rows[record]["support"] = registry.supports[record]
        for record in [*engine.classes.added, *engine.classes.reshaped]:
            generators = decode(engine.spell(engine.generator_nodes(np.array([record]))))
            self.classes[record]["generators"] = frozenset(map(frozenset, generators))
        changed = classes_with_new_rules(engine, splits)
        for record in [*engine.classes.removed, *changed]:
            self.rules.pop(record, None)
        found = rules_of(engine, changed)
        for record, *rule in zip(
            found.classes, found.antecedent_classes, decode(found.antecedents), found.consequents, strict=True
        ):
            self.rules.setdefault(record, []).append(rule)

    def check(self, max_size):
        baskets, min_count = list(self.baskets.values()), self.engine.min_count
        classes = {row["items"]: (row["support"], row["generators"]) for row in self.classes.values()}
        assert (len(self.classes), classes) == (len(classes), oracle.classes(baskets, min_count, max_size))
        border = sorted((sorted(row["items"]), row["support"]) for row in self.border.values())
        expected = oracle.border(baskets, min_count, max_size=max_size)
        assert border == sorted((sorted(items), support) for items, support in expected.items())
        rules = [
            (
                sorted(items),
                self.numbering.names[item],
                self.classes[record]["support"],
                self.classes[of]["support"],
            )
            for record, rows in self.rules.items()
            for of, items, item in rows
        ]
        expected = oracle.rules(baskets, min_count, 0, max_size)
        assert sorted(rules) == sorted((sorted(x), y, *counts[:2]) for (x, y), counts in expected.items())


def steps(rng, follower, draw, scale, count):
    for _ in range(count):
        slots = sorted(follower.baskets)
        deleted = rng.sample(slots, min(len(slots), rng.choice([0, 0, 1, 2, scale // 2])))
        yield draw(rng.choice([0, 1, 1, 2, scale]) if slots else scale), deleted


@pytest.mark.parametrize("seed", range(30))
def test_a_target_keeps_its_contract_warm_cold_and_on_trial(seed, tree_kind):
    rng = random.Random(seed)
    draw, scale = random_baskets(rng, (4, 7)), rng.choice([6, 15, 40])
    max_size, max_rules = rng.randint(1, 3) if tree_kind == "short" else None, rng.choice([None, 5, 40])
    threshold = Threshold(
        rng.choice([None, Fraction(1, 5)]), rng.choice([None, 3]), rng.choice([1, 4, 9, 20])
    )
    settings = Settings(threshold, max_size=max_size)
    if max_rules:
        settings = replace(settings, min_confidence=Fraction(1, 2), max_rules=max_rules)
    follower = Follower(settings)
    for inserted, deleted in steps(rng, follower, draw, scale, 10):
        before, old_min_count = list(follower.baskets.values()), follower.engine.min_count
        if old_min_count and rng.random() < 0.3:
            follower.go_cold(settings)
        batch, source = follower.plan(inserted, deleted)
        with trial(follower.engine, batch, len(follower.numbering.names), settings, source) as tried:
            supposed = Difference(tried, batch, old_min_count, follower.numbering.decode, list)
        changes = follower.update(inserted, deleted, settings)

        after, chosen = list(follower.baskets.values()), follower.engine.min_count
        floor = threshold.min_count(len(after))
        assert oracle.keeps_to_target(after, chosen, threshold.target, floor, max_size, max_rules)
        assert ("lowest" in follower.engine.reason) == (chosen == floor)
        follower.check(max_size)
        assert (supposed.min_count, set(supposed.all)) == (chosen, set(changes.all))
        if before:
            assert oracle.as_changes(changes) == oracle.changes(
                before, old_min_count, after, chosen, max_size
            )


@pytest.mark.parametrize("seed", range(30))
def test_rules_follow_updates_and_only_their_limit_refuses(seed, tree_kind):
    rng = random.Random(seed)
    draw, scale = random_baskets(rng, (4, 7)), rng.choice([6, 15, 40])
    max_size = rng.randint(1, 4) if tree_kind == "short" else None
    settings = Settings(min_confidence=Fraction(1), max_size=max_size, max_rules=rng.choice([20, 80, 10_000]))
    follower = Follower(settings)
    for inserted, deleted in steps(rng, follower, draw, scale, 10):
        min_count = rng.choice([follower.engine.min_count or 2, rng.randint(1, scale // 2)])
        settings = replace(settings, threshold=Threshold(count=min_count))
        if follower.baskets and rng.random() < 0.2:
            follower.go_cold(settings)
        after = list(follower.plan(inserted, deleted)[1].baskets.values())
        if len(oracle.rules(after, min_count, 0, max_size)) > settings.max_rules:
            with pytest.raises(PatternLimitError, match="max_rules"):
                follower.update(inserted, deleted, settings)
            return
        follower.update(inserted, deleted, settings)
        follower.check(max_size)


@pytest.mark.parametrize("seed", range(20))
def test_baskets_that_do_not_fit_are_read_in_passes(seed, monkeypatch):
    rng = random.Random(seed)
    monkeypatch.setattr(passes, "MEMORY_BUDGET", rng.choice([1, 1500]))
    draw, max_size = random_baskets(rng, (4, 7)), rng.choice([None, None, None, 2])
    settings = Settings(rng.choice([Threshold(count=4), Threshold(target=12)]), max_size=max_size)
    follower = Follower(settings)
    _, source = follower.plan(draw(60), [])
    follower.engine.build_from(source.parts, len(follower.numbering.names), settings)
    follower.baskets, follower.next_slot = source.baskets, 60
    follower.follow(follower.engine.classes.added[:0])
    follower.check(max_size)
    for inserted in (3, 1100):
        follower.update(draw(inserted), [inserted % 7], settings)
        follower.check(max_size)
        assert (follower.engine.data is None) == (max_size is None)


def test_a_new_size_takes_effect_at_once():
    follower = Follower(settings := Settings(Threshold(count=2)))
    follower.update(random_baskets(random.Random(1), (7, 7))(40), [], settings)
    for max_size in (2, 3, None, 1):
        follower.update([], [], replace(settings, max_size=max_size))
        follower.check(max_size)


def test_millions_of_rules_are_refused_without_listing_them():
    follower = Follower(settings := Settings(Threshold(count=1), min_confidence=Fraction(1, 2)))
    with pytest.raises(PatternLimitError, match="max_rules"):
        follower.update([range(4000), [-1]], [], settings)


def generators(space):
    return sum(len(each.generators) for each in space.classes())


def test_no_threshold_means_the_default_target():
    space = PatternSpace(next(generate_baskets(5000, 10, 4, seed=1)))
    assert DEFAULT_TARGET / 2 < generators(space) <= DEFAULT_TARGET


def test_the_count_is_steady_in_a_sliding_window():
    stream = [basket for chunk in generate_baskets(90_000, 8, 3, seed=2) for basket in chunk]
    space, counts = PatternSpace(stream[:80_000], target_patterns=2000), set()
    for first in range(0, 10_000, 200):
        space.update(stream[80_000 + first :][:200], range(first, first + 200))
        counts.add(space.min_count)
    assert len(counts) == 1
    assert 1000 < generators(space) <= 2000


def test_a_target_steps_over_an_explosion_and_back():
    calm = wide_baskets(random.Random(0), 30, 12)
    space = PatternSpace(calm, target_patterns=3000)
    assert space.min_count == 2
    space.update(insert=[[item for item in range(100, 160) if item != n] for n in range(100, 160)])
    assert (space.min_count, generators(space)) == (58, 60 + 60 * 59 // 2)
    space.update(delete=[0])
    assert space.min_count == 58
    space.update(delete=range(30, 90))
    assert oracle.as_classes(space.classes()) == oracle.wide_classes(calm[1:], 2)
