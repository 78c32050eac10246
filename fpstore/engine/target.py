"""PSM-delta under the engine's own control: choosing the minimum count for a target of N generators.

A count *fits* if it gives at most N generators and no more rules than their limit. It is *tight* if one
count lower gives over three quarters of N, the *aim*, or too many rules.

The last count is kept while it fits and is tight, or is the floor, or gives over N/2. Otherwise the engine
moves to the lowest that keeps to the aim and the rules' limit, which leaves room to drift either way; or
to one below that, if that fits and the other gives no more than N/2. So the choice depends only on the
baskets and the last count, however it is searched for.
"""

from __future__ import annotations

from dataclasses import replace
from functools import lru_cache
from math import isqrt, log2
from typing import TYPE_CHECKING, NamedTuple

import numpy as np

from fpstore.engine.arrays import NO_BASKETS
from fpstore.engine.build import LocalGrowth
from fpstore.engine.kernels.layout import Array
from fpstore.engine.passes import GrowthInPasses
from fpstore.model.errors import PatternLimitError
from fpstore.model.threshold import Threshold

if TYPE_CHECKING:
    from fpstore.engine.maintainer import Maintainer, Step

_SAMPLE = 25_000


class Choice(NamedTuple):
    """`tight` is a count known to be so, as it stays until a basket is deleted.

    `is_cliff` says that the tree exploded just below it, so that is not tried again in place.
    """

    reason: str | None = None
    tight: int = 0
    is_cliff: bool = False


NO_CHOICE = Choice()
_AT_FLOOR = Choice("it is the lowest allowed")


@lru_cache(64)
def _for_generators(most: int) -> Choice:
    return Choice(f"it keeps to the target of at most {most:,} generators")


def _for_rules(most: int) -> Choice:
    return Choice(f"a lower count would give more than {most:,} rules")


def steer(engine: Maintainer, step: Step, last: Choice) -> Choice:
    """Apply the step at a count that keeps to the engine's target."""
    return _Search(engine, step, last).run()


class _Search:
    def __init__(self, engine: Maintainer, step: Step, last: Choice) -> None:
        self.engine, self.step, settings = engine, step, engine.settings
        self.last = last._replace(tight=0) if step.batch.deleted else last
        self.most = min(settings.threshold.target or 0, settings.max_patterns)
        self.floor = settings.threshold.min_count(engine.transactions)
        self.kept = engine.min_count and max(engine.min_count, self.floor)
        # The highest count that is known to explode, or is under the floor.
        self.too_low = self.floor - 1

    @property
    def aim(self) -> int:
        return self.most - self.most // 4

    def run(self) -> Choice:
        engine, kept = self.engine, self.kept
        if not kept:
            return self._search(self._first_guess(), reached=False)
        if not self._reach(kept):
            return self._search(self._above_explosion(engine.transactions + 1), reached=False)
        generators = engine.classes.state.generators
        if generators > self.most or not engine.rule_count.fits(engine):
            return self._search(kept, reached=True)
        if kept == self.floor:
            return _AT_FLOOR
        if kept == self.last.tight:
            return self.last
        if 2 * generators > self.most:
            return _for_generators(self.most)
        return self._look_below()

    def _look_below(self) -> Choice:
        """The kept count fits but gives few generators, so it stays only if it is tight."""
        engine, kept = self.engine, self.kept
        if engine.data and (self.last.is_cliff or engine.live.state.lean):
            if choice := self._refusal_apart(kept - 1):
                return choice._replace(tight=kept, is_cliff=self.last.is_cliff)
            return self._search(kept, reached=True)
        is_cliff = not self._reach(kept - 1)
        if is_cliff or engine.classes.state.generators > self.aim:
            choice = _for_generators(self.most)
        elif not engine.rule_count.fits(engine):
            choice = _for_rules(engine.settings.max_rules)
        else:
            return self._search(kept - 1, reached=True)
        self._go_to(kept)
        return choice._replace(tight=kept, is_cliff=is_cliff)

    def _refusal_apart(self, count: int) -> Choice | None:
        """Why this count passes the aim, if it does, as a small engine of its own finds."""
        engine = self.engine
        assert engine.data is not None
        settings = replace(engine.settings, threshold=Threshold(count=count), max_patterns=self.aim)
        try:
            other = type(engine)(engine.seed, settings, keep_border=False)
            other.build(engine.data.baskets_after(NO_BASKETS), engine.item_count, settings)
        except PatternLimitError as error:
            return _for_rules(error.limit) if error.setting == "max_rules" else _for_generators(self.most)
        return None

    def _first_guess(self) -> int:
        """From a sample, where there are many baskets at hand; or else a count that is cheap to try."""
        engine, step = self.engine, self.step
        grow = engine.growth(step, step.batch)
        if engine.transactions > 3 * _SAMPLE and isinstance(grow, LocalGrowth | GrowthInPasses):
            settings = replace(engine.settings, threshold=Threshold(target=self.most), min_confidence=None)
            other = type(engine)(engine.seed, settings, keep_border=False)
            other.build(grow.sample(max(_SAMPLE, engine.transactions // 128)), engine.item_count, settings)
            return max(self.floor, other.min_count * engine.transactions * 4 // (5 * other.transactions))
        return max(self.floor, engine.transactions // 8)

    def _reach(self, count: int) -> bool:
        """False if the count gives far too many generators. The engine then has no tree."""
        try:
            self.engine.visit(self.step, count, 2 * self.most + 10_000)
        except PatternLimitError:
            if self.engine.has_tree:  # It was the classes that did not fit, and no visit can follow that.
                raise
            self.too_low = count
            return False
        return True

    def _go_to(self, count: int) -> None:
        engine, step = self.engine, self.step
        if count != engine.min_count or not engine.has_tree:
            # A tree that is cut back keeps its room, so one that was just built far too large is built again.
            anew = step.grow is not None and engine.classes.state.generators > 2 * self.most
            engine.visit(step, count, engine.settings.max_patterns, anew)

    def _above_explosion(self, high: int) -> int:
        """Between the count that exploded and one that is too high. Above N there are no generators."""
        return max(self.too_low + 1, min(isqrt(self.too_low * high), 4 * self.too_low))

    def _search(self, count: int, reached: bool) -> Choice:
        """Find a count at which the tree shows where the aim is passed, and then rise to the choice."""
        engine, high = self.engine, self.engine.transactions + 1
        while True:
            if not (reached or self._reach(count)):
                count = self._above_explosion(high)
                continue
            supports = self._generator_supports()
            # Lower counts are out anyway, and their rules are by far the dearest to count.
            start = int(supports[self.most]) + 1 if len(supports) > self.most else count
            for_rules = engine.rule_count.lowest_fitting(engine, start)
            if len(supports) > self.aim or for_rules > count or count == self.too_low + 1:
                return self._choose(supports, for_rules)
            high, count, reached = count, self._extrapolated(supports, count), False
            if self.too_low >= self.floor:
                count = max(count, self._above_explosion(high))
            count = max(count, self.too_low + 1)

    def _generator_supports(self) -> Array:
        """Descending."""
        listed = self.engine.classes.listed()
        return np.sort(np.repeat(self.engine.classes.supports[listed], self.engine.generator_counts(listed)))[
            ::-1
        ]

    def _extrapolated(self, supports: Array, count: int) -> int:
        """The count that would give N, if each doubling of the generators costs what the last one did."""
        if len(supports) < min(64, self.aim // 2 + 1):
            return count // 4
        ratio = count / (int(supports[len(supports) // 2]) + 1)
        return int(count * min(max(ratio ** log2(self.most / len(supports)), 1 / 4), 0.99))

    def _choose(self, supports: Array, for_rules: int) -> Choice:
        engine, lowest = self.engine, self.engine.min_count

        def generators_at(count: int) -> int:
            return int(np.count_nonzero(supports >= count))

        count = max(for_rules, int(supports[self.aim]) + 1 if len(supports) > self.aim else lowest)
        if count > for_rules and 2 * generators_at(count) <= self.most >= generators_at(count - 1):
            count -= 1
        self._go_to(count)
        if count == self.floor:
            return _AT_FLOOR
        is_for_rules = count == for_rules > lowest and generators_at(count - 1) <= self.aim
        choice = _for_rules(engine.settings.max_rules) if is_for_rules else _for_generators(self.most)
        return choice._replace(tight=count, is_cliff=count == self.too_low + 1)
