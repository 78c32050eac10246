"""Synthetic baskets after Agrawal and Srikant, "Fast Algorithms for Mining Association Rules" (1994), 2.4.3.

A pool of patterns is drawn first. Each has a Poisson size, shares an exponentially distributed part
of its items with the one before, and has an exponential weight and a normal corruption level. A
basket has a Poisson size and is filled with patterns picked by weight, from which items are dropped
for as long as a uniform number stays below the corruption level.
"""

import re
from collections.abc import Iterator
from decimal import Decimal
from itertools import pairwise
from typing import NamedTuple

import numpy as np

from fpstore.model.baskets import MAX_BASKET_ITEMS
from fpstore.model.errors import InputError

_CORRELATION = 0.5
_CORRUPTION_MEAN = 0.5
_CORRUPTION_VARIANCE = 0.1
_CHUNK_ITEMS = 200_000
_NAME = re.compile(r"T(\d+)\.?I(\d+)\.?D(\d+(?:\.\d+)?)([KM]?)", re.IGNORECASE)


class QuestName(NamedTuple):
    """In the order of `generate_baskets`' arguments, not of the name."""

    transactions: int
    mean_size: int
    mean_pattern_size: int


class _Pool(NamedTuple):
    items: np.ndarray  # of all patterns, one after another
    starts: np.ndarray
    sizes: np.ndarray
    weights: np.ndarray
    corruption: np.ndarray


def parse_name(name: str) -> QuestName:
    """T10I4D100K is 100,000 baskets of 10 items, made from patterns of 4, on average."""
    parts = _NAME.fullmatch(name.strip())
    if parts is None:
        raise InputError(f"{name!r} is not a name like T10I4D100K (basket size, pattern size, baskets)")
    scale = {"": 1, "K": 1_000, "M": 1_000_000}[parts[4].upper()]
    return QuestName(int(Decimal(parts[3]) * scale), int(parts[1]), int(parts[2]))


def generate_baskets(
    transactions: int,
    mean_size: float,
    mean_pattern_size: float,
    items: int = 1000,
    patterns: int = 2000,
    seed: int = 0,
) -> Iterator[list[list[int]]]:
    """Chunks of sorted, non-empty baskets of the items 0 to items - 1.

    With the other arguments equal, fewer transactions give a prefix of what more would give.
    """
    if transactions < 0 or seed < 0 or patterns < 1 or not 1 <= items < 2**31:
        raise InputError("transactions and seed must be at least 0, and items and patterns at least 1")
    largest = min(items, MAX_BASKET_ITEMS // 2)
    if not (1 <= mean_size <= largest and 1 <= mean_pattern_size <= largest):
        raise InputError(f"with {items:,} items, mean basket and pattern sizes must be from 1 to {largest:,}")
    random = np.random.default_rng(seed)
    return _chunks(random, _draw_pool(random, mean_pattern_size, items, patterns), transactions, mean_size)


def _draw_pool(random: np.random.Generator, mean_size: float, items: int, count: int) -> _Pool:
    sizes = np.minimum(1 + random.poisson(mean_size - 1, count), items)
    patterns: list[list[int]] = []
    previous: list[int] = []
    for size, share in zip(sizes.tolist(), random.exponential(_CORRELATION, count).tolist(), strict=True):
        shared = random.permutation(previous)[: min(size, round(share * size))].tolist()
        previous = list(dict.fromkeys([*shared, *random.choice(items, size, replace=False).tolist()]))[:size]
        patterns.append(previous)
    weights = random.exponential(1, count)
    # A level of 1 would drop items for ever.
    corruption = random.normal(_CORRUPTION_MEAN, _CORRUPTION_VARIANCE**0.5, count).clip(0, 0.99)
    return _Pool(
        np.concatenate(patterns), np.cumsum(sizes) - sizes, sizes, weights / weights.sum(), corruption
    )


def _chunks(
    random: np.random.Generator, pool: _Pool, transactions: int, mean_size: float
) -> Iterator[list[list[int]]]:
    while transactions > 0:
        baskets = _draw_baskets(random, pool, mean_size)[:transactions]
        transactions -= len(baskets)
        yield baskets


def _draw_baskets(random: np.random.Generator, pool: _Pool, mean_size: float) -> list[list[int]]:
    """Lay corrupted patterns end to end, and cut between patterns nearest to each basket's drawn end."""
    picks = random.choice(len(pool.sizes), int(_CHUNK_ITEMS / pool.sizes.mean()) + 1, p=pool.weights)
    sizes = pool.sizes[picks]
    kept = np.maximum(sizes - (random.geometric(1 - pool.corruption[picks]) - 1), 1)
    owners = np.repeat(np.arange(len(picks)), sizes)
    places = np.arange(len(owners)) - (np.cumsum(sizes) - sizes)[owners]
    shuffled = np.argsort(owners + random.random(len(owners)) / 2, kind="stable")
    chosen = places < kept[owners]
    items = pool.items[(pool.starts[picks][owners] + places[shuffled])[chosen]]

    ends = np.cumsum(1 + random.poisson(mean_size - 1, int(kept.sum() / mean_size) + 1))
    baskets = np.searchsorted(ends, np.cumsum(kept) - kept / 2)
    pairs = np.sort(baskets[owners[chosen]] << 32 | items)
    pairs = pairs[np.diff(pairs, prepend=-1) != 0]
    # The last basket may be cut short, so it has no end here and is left out.
    bounds = np.flatnonzero(np.diff(pairs >> 32, prepend=-1)).tolist()
    flat = (pairs & 0xFFFFFFFF).tolist()
    return [flat[start:end] for start, end in pairwise(bounds)]
