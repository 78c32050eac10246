"""The rules of the current classes, whatever their confidence.

A rule names three classes' supports and holds none, so only a change of shape touches it.
"""

from typing import NamedTuple

import numpy as np

from fpstore.engine.arrays import Itemsets
from fpstore.engine.kernels.layout import MAX_DEPTH, Array
from fpstore.engine.kernels.rules import find_rules, mark_extensions
from fpstore.engine.maintainer import Maintainer


class Rules(NamedTuple):
    """X -> y: the classes of X + y and of X, X itself, and the id of y."""

    classes: Array
    antecedent_classes: Array
    antecedents: Itemsets
    consequents: Array


def _code_rows() -> Array:
    return np.zeros(MAX_DEPTH * (MAX_DEPTH + 2), np.uint32)


def rules_of(engine: Maintainer, classes: Array) -> Rules:
    """The rules whose two sides together lie in one of these classes."""
    generators = engine.generator_nodes(classes)
    arguments = (engine.tree, engine.classes.registry, engine.order.codes, generators, _code_rows())
    tried, found = np.zeros(MAX_DEPTH + 2, np.int64), np.empty((16 * len(generators), 3), np.int32)
    if (count := find_rules(*arguments, tried, found)) > len(found):
        found = np.empty((count, 3), np.int32)
        find_rules(*arguments, tried, found)
    found = found[:count]
    if len(generators) > len(classes):
        _, firsts = np.unique(found[:, 1].astype(np.int64) << 32 | found[:, 2], return_index=True)
        found = found[np.sort(firsts)]
    nodes = found[:, 1].astype(np.uint32)
    return Rules(found[:, 0], engine.tree.nodes["group"][nodes], engine.spell(nodes), found[:, 2])


def classes_with_new_rules(engine: Maintainer, splits: Array) -> Array:
    """The classes whose rules the last update may have changed. `splits` are among the added ones."""
    catalog = engine.classes
    marked = np.zeros(len(catalog.supports), np.bool_)
    marked[catalog.added] = marked[catalog.reshaped] = True
    regrouped = np.concatenate([splits, catalog.reshaped])
    if len(regrouped):
        frequent = np.flatnonzero(engine.item_counts() >= engine.min_count)
        mark_extensions(engine.tree, catalog.registry, regrouped, frequent, _code_rows(), marked)
    return np.flatnonzero(marked).astype(np.int32)
