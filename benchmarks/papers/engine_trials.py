"""Timed updates of a PatternSpace. Each gives a speed-up: re-mining's time over the update's."""

from __future__ import annotations

import random
from dataclasses import dataclass, field
from typing import Any

import fpstore
from benchmarks.baselines import Baskets, ClassBaseline
from benchmarks.papers.published import Direction
from benchmarks.timing import timed
from benchmarks.workloads import WORKLOADS
from fpstore.model.threshold import Threshold

# Shares of the original data, as the thesis measures its update intervals.
UPDATE_SIZES = (0.001, 0.01, 0.05, 0.1)
THRESHOLD_DROPS = (0.05, 0.1, 0.2)
EAGER_SECONDS = 1.0


def warm_up() -> None:
    """Compile or load the kernels, which is no part of an update."""
    space = fpstore.PatternSpace([[1, 2], [1, 3], [2, 3], [1, 2, 3]] * 100, min_count=150)
    space.update(insert=[[1, 2, 4]], delete=[0], min_count=100)
    list(space.classes())


@dataclass
class EngineTrials:
    """The trials on one data set. Each starts from a fresh space, so that none gains from another's work."""

    name: str
    baskets: Baskets
    baseline: ClassBaseline = field(default_factory=ClassBaseline)
    rng: random.Random = field(default_factory=lambda: random.Random(0))

    def batch(self, direction: Direction, threshold: int | str, size: float) -> float:
        original, updates = self._draw(direction, size)
        space = _build(original, threshold)
        _, seconds = timed(space.update, **{direction: updates})
        after = _applied(original, direction, updates)
        return self._check(space, after, threshold, in_full=size == UPDATE_SIZES[-1]) / seconds

    def eager(self, direction: Direction) -> dict[float, float]:
        """One basket an update. The speed-up so far at each size that is reached within EAGER_SECONDS."""
        threshold = WORKLOADS[self.name]
        original, updates = self._draw(direction, UPDATE_SIZES[-1])
        space = _build(original, threshold)
        size_at = {round(len(updates) * size / UPDATE_SIZES[-1]): size for size in UPDATE_SIZES}
        seconds, mean_seconds = 0.0, {}
        for done, update in enumerate(updates, start=1):
            seconds += timed(space.update, **{direction: [update]})[1]
            if done in size_at:
                mean_seconds[size_at[done]] = seconds / done
            if seconds > EAGER_SECONDS and mean_seconds:
                break
        after = _applied(original, direction, updates[:done])
        # Re-mining after each of thousands of baskets would take hours, so one run stands for all.
        remining = self._check(space, after, threshold, in_full=False)
        return {size: remining / mean for size, mean in mean_seconds.items()}

    def lowered_threshold(self, drop: float) -> float:
        old_count = _min_count(WORKLOADS[self.name], self.baskets)
        new_count = round(old_count * (1 - drop))
        space = _build(self.baskets, old_count)
        _, seconds = timed(space.update, min_count=new_count)
        return self._check(space, self.baskets, new_count, in_full=drop == THRESHOLD_DROPS[0]) / seconds

    def _draw(self, direction: Direction, size: float) -> tuple[Baskets, list[Any]]:
        """The original data, and random held-out baskets to insert or random tids to delete."""
        total = len(self.baskets)
        if direction == "delete":
            return self.baskets, self.rng.sample(range(total), round(total * size))
        held_out = self.rng.sample(range(total), round(total * size / (1 + size)))
        return _applied(self.baskets, "delete", held_out), [self.baskets[tid] for tid in held_out]

    def _check(
        self, space: fpstore.PatternSpace, baskets: Baskets, threshold: int | str, in_full: bool
    ) -> float:
        return self.baseline.check(space, baskets, _min_count(threshold, baskets), in_full=in_full)


def _applied(baskets: Baskets, direction: Direction, updates: list[Any]) -> Baskets:
    if direction == "insert":
        return baskets + updates
    gone = set(updates)
    return [basket for tid, basket in enumerate(baskets) if tid not in gone]


def _setting(threshold: int | str) -> dict[str, Any]:
    return {"min_count" if isinstance(threshold, int) else "min_support": threshold}


def _build(baskets: Baskets, threshold: int | str) -> fpstore.PatternSpace:
    return fpstore.PatternSpace(baskets, **_setting(threshold))


def _min_count(threshold: int | str, baskets: Baskets) -> int:
    return Threshold.parse(**_setting(threshold)).min_count(len(baskets))
