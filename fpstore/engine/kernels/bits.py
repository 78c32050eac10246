"""Bitmap loops and random weights. Indexes are unsigned so that the loops vectorise.

Invariants: `paths` holds one bitmap of `width` words for each depth, the rows of the walk's itemset so far.
A set's signature is the sum of its members' weights modulo 2**64 in each half, so it adds and subtracts.
"""

from typing import Any

import numpy as np

from fpstore.engine.kernels.compiler import step
from fpstore.engine.kernels.intrinsics import lowest_bit, popcount
from fpstore.engine.kernels.layout import Bitmaps
from fpstore.engine.kernels.types import Record, UInt32s, UInt64s

U: Any = np.uint64
ZERO, ONE, ALL = U(0), U(1), U(2**64 - 1)


@step
def mix(value: int) -> np.uint64:
    """SplitMix64's finaliser."""
    word = U(value)
    word = (word ^ (word >> U(30))) * U(0xBF58476D1CE4E5B9)
    word = (word ^ (word >> U(27))) * U(0x94D049BB133111EB)
    return word ^ (word >> U(31))


@step
def _drawn(seed: UInt64s, number: np.uint64) -> tuple[Any, Any]:
    spread = number * U(0x9E3779B97F4A7C15)
    return mix(mix(seed[0] + spread) ^ seed[1]), mix(mix(seed[2] + spread) ^ seed[3])


@step
def draw_weight(weight: Record, seed: UInt64s, number: int) -> None:
    weight.low, weight.high = _drawn(seed, U(number))


@step
def set_bit(words: UInt64s, start: int, position: int) -> None:
    words[U(start) + (U(position) >> U(6))] |= ONE << (U(position) & U(63))


@step
def count_both(left: UInt64s, left_start: int, right: UInt64s, right_start: int, width: int) -> int:
    a, b = U(left_start), U(right_start)
    if width == 1:
        return popcount(left[a] & right[b])
    count = 0
    for word in range(U(width)):
        count += popcount(left[a + word] & right[b + word])
    return count


@step
def extend_path(paths: UInt64s, depth: int, words: UInt64s, column: int, width: int) -> None:
    """Make the bitmap at `depth` the one above it, less the rows that are not in `column`."""
    above, here, other = U((depth - 1) * width), U(depth * width), U(column)
    if width == 1:
        paths[here] = paths[above] & words[other]
        return
    for word in range(U(width)):
        paths[here + word] = paths[above + word] & words[other + word]


@step
def start_path(paths: UInt64s, width: int) -> None:
    for word in range(U(width)):
        paths[word] = ALL


@step
def weigh(
    paths: UInt64s, depth: int, bitmaps: Bitmaps, column: int, width: int, flip: np.uint64
) -> tuple[Any, Any]:
    """The signature of the rows at `depth` that are in `column`, or with `flip` set, that are not."""
    words, weights = bitmaps.words, bitmaps.weights
    here, other = U(depth * width), U(column)
    low, high = ZERO, ZERO
    for index in range(U(0 if len(weights) else width)):
        word = paths[here + index] & (words[other + index] ^ flip)
        while word:
            drawn = _drawn(bitmaps.seed, (index << U(6)) + lowest_bit(word))
            low, high, word = low + drawn[0], high + drawn[1], word & (word - ONE)
    for index in range(U(width if len(weights) else 0)):
        word = paths[here + index] & (words[other + index] ^ flip)
        while word:
            weight = weights[(index << U(6)) + lowest_bit(word)]
            low += weight.low
            high += weight.high
            word &= word - ONE
    return low, high


@step
def child_signature(
    parent: Record,
    parent_count: int,
    count: int,
    paths: UInt64s,
    depth: int,
    bitmaps: Bitmaps,
    column: int,
    width: int,
) -> tuple[Any, Any]:
    """Sum whichever are fewer: the parent's rows that the child keeps, or those that it lacks."""
    if count == parent_count:
        return parent.low, parent.high
    keeps_most = 2 * count > parent_count
    low, high = weigh(paths, depth, bitmaps, column, width, ALL if keeps_most else ZERO)
    if keeps_most:
        return parent.low - low, parent.high - high
    return low, high


@step
def drain_marks(marks: UInt64s, end: int, out: UInt32s) -> int:
    """Move the marked numbers below `end` to `out`, ascending."""
    count = 0
    for index in range(U((end + 63) >> 6)):
        word = marks[index]
        while word:
            out[count] = (index << U(6)) + lowest_bit(word)
            count += 1
            word &= word - ONE
        marks[index] = ZERO
    return count
