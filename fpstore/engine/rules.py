"""The rules of the current classes, whatever their confidence.

A rule names three classes' supports and holds none, so only a change of shape touches it.
"""

from __future__ import annotations

from typing import TYPE_CHECKING, NamedTuple

import numpy as np

from fpstore.engine.arrays import Itemsets, power_of_two
from fpstore.engine.kernels.layout import KEY, MAX_DEPTH, Array
from fpstore.engine.kernels.rules import RULE, RuleRoom, find_rules, mark_extensions, mark_lean_extensions
from fpstore.model.settings import DEFAULT_MAX_RULES
from fpstore.model.threshold import MAX_COUNT

if TYPE_CHECKING:
    from fpstore.engine.maintainer import Maintainer


class Rules(NamedTuple):
    """X -> y: the classes of X + y and of X, X itself, and the id of y."""

    classes: Array
    antecedent_classes: Array
    antecedents: Itemsets
    consequents: Array


def _code_rows() -> Array:
    return np.zeros(MAX_DEPTH * (MAX_DEPTH + 2), np.uint32)


def _find(engine: Maintainer, generators: Array, found: Array, most: int = 2**62) -> tuple[int, int]:
    stamps = np.zeros(engine.live.state.nodes, np.int64)
    room = RuleRoom(_code_rows(), np.zeros(MAX_DEPTH + 2, np.int64), stamps, found)
    return find_rules(engine.tree, engine.classes.arrays, engine.order.codes, generators, room, most)


def _count(engine: Maintainer, classes: Array, most: int) -> tuple[int, int]:
    """How many rules these classes have, counted until there are over `most`; and the class where, or -1."""
    return _find(engine, engine.generator_nodes(classes), np.empty(0, RULE), most)


def rules_of(engine: Maintainer, classes: Array) -> Rules:
    """The rules whose two sides together lie in one of these classes, class by class."""
    generators = engine.generator_nodes(classes)
    # Room that is not written takes no memory. A generator of wide baskets has hundreds of rules.
    found = np.empty(min(256 * len(generators), 16 * len(generators) + DEFAULT_MAX_RULES), RULE)
    if (count := _find(engine, generators, found)[0]) > len(found):
        found = np.empty(count, RULE)
        _find(engine, generators, found)
    groups, nodes, items = (found[field][:count].copy() for field in ("group", "node", "item"))
    return Rules(groups, engine.tree.nodes["group"][nodes], engine.spell(nodes), items)


def classes_with_new_rules(engine: Maintainer, splits: Array) -> Array:
    """The classes whose rules the last update may have changed. `splits` are among the added ones."""
    classes, tree, data = engine.classes, engine.tree, engine.data
    if engine.has_new_size:
        return classes.listed()
    marked = np.zeros(len(classes.supports), np.bool_)
    marked[classes.added] = marked[classes.reshaped] = True
    regrouped = np.concatenate([splits, classes.reshaped], dtype=np.int32)
    if len(regrouped) and engine.live.state.lean:
        assert data is not None
        sums, seen = np.zeros(engine.order.room, KEY), np.empty(engine.order.room + 1, np.uint32)
        bins = np.zeros(power_of_two(2 * len(classes)), np.int32)
        mark_lean_extensions(
            tree,
            classes.arrays,
            data.table,
            data.bitmaps,
            regrouped,
            sums,
            seen,
            bins,
            _code_rows(),
            marked,
        )
    elif len(regrouped):
        frequent = np.flatnonzero(engine.item_counts() >= engine.min_count)
        mark_extensions(tree, classes.arrays, regrouped, frequent, _code_rows(), marked)
    return np.flatnonzero(marked).astype(np.int32)


class RuleCount:
    """Holds the stored rules to `max_rules`. It keeps a bound on them, and counts when that passes the limit.

    Ask it once after each update, since the bound follows the registry's events.
    """

    def __init__(self) -> None:
        self._at_most: int | None = None

    def fits(self, engine: Maintainer) -> bool:
        limit, classes = engine.settings.max_rules, engine.classes
        if engine.settings.min_confidence is None or limit == MAX_COUNT:
            self._at_most = None
            return True
        if self._at_most is not None and (classes.state.added or classes.state.reshaped):
            # A new rule has a new generator for its X, or a new class for its X + y.
            generators = sum(
                int(engine.generator_counts(part).sum()) for part in (classes.added, classes.reshaped)
            )
            self._at_most += generators * int(np.count_nonzero(engine.item_counts() >= engine.min_count))
            if self._at_most <= limit:
                self._at_most += _count(engine, classes.added, limit)[0]
        if self._at_most is None or self._at_most > limit:
            count = _count(engine, classes.listed(), limit)[0]
            self._at_most = count if count <= limit else None
        return self._at_most is not None

    def lowest_fitting(self, engine: Maintainer, start: int) -> int:
        """The lowest count, from `start` up, at which the rules keep to their limit."""
        if engine.settings.min_confidence is None:
            return start
        listed, supports = engine.classes.listed(), engine.classes.supports
        listed = listed[supports[listed] >= start]
        count, last = _count(engine, listed[np.argsort(-supports[listed])], engine.settings.max_rules)
        self._at_most = count if last < 0 and start == engine.min_count else None
        return start if last < 0 else int(supports[last]) + 1
