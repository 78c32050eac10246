"""Numbering many texts, or the values in many JSON arrays, at once. It spares a Python call for each item.

Invariants: `bins` is a hash table of places plus one, with a size that is a power of two, and never fills.
JSON text ends in a NUL, at which every scan stops; there `items` and `starts` have room for a value for each
comma and array, and `values` for the whole text.
"""

from fpstore.engine.kernels.bits import ONE, U, mix
from fpstore.engine.kernels.compiler import kernel, step
from fpstore.engine.kernels.types import Bytes, Int32s, Int64s, UInt8s

_QUOTE, _BACKSLASH, _COMMA, _OPEN, _CLOSE, _SPACE = b'"\\,[] '


@step
def _skip_spaces(text: Bytes, at: int) -> int:
    while text[U(at)] == _SPACE:
        at += 1
    return at


@step
def _value_end(text: Bytes, at: int) -> int:
    if text[U(at)] != _QUOTE:
        while text[U(at)] > _SPACE and text[U(at)] != _COMMA and text[U(at)] != _CLOSE:
            at += 1
        return at
    at += 1
    while text[U(at)] and text[U(at)] != _QUOTE:
        at += 2 if text[U(at)] == _BACKSLASH and text[U(at + 1)] else 1
    return at + (text[U(at)] == _QUOTE)


@step
def _number_of(
    text: Bytes, at: int, end: int, seed: int, bins: Int32s, values: UInt8s, starts: Int64s, distinct: int
) -> int:
    """The place of text[at:end] among the `distinct` values. A new one is appended, with a comma after it."""
    code, mask = U(seed), U(len(bins) - 1)
    for byte in range(U(at), U(end)):
        code = (code ^ U(text[byte])) * U(0x100000001B3)
    probe = mix(code) & mask
    while bins[probe]:
        start = starts[U(bins[probe] - 1)]
        same = starts[U(bins[probe])] - 1 - start == end - at
        byte = 0
        while same and byte < end - at:
            same, byte = values[U(start + byte)] == text[U(at + byte)], byte + 1
        if same:
            return bins[probe] - 1
        probe = (probe + ONE) & mask
    start = starts[distinct]
    for byte in range(U(end - at)):
        values[U(start) + byte] = text[U(at) + byte]
    values[start + end - at], starts[distinct + 1] = _COMMA, start + end - at + 1
    bins[probe] = distinct + 1
    return distinct


@kernel
def number_texts(
    text: Bytes,
    seed: int,
    bins: Int32s,
    values: UInt8s,
    starts: Int64s,
    known: int,
    out: Int32s,
    firsts: Int32s,
) -> int:
    """Number the texts between NULs, after `known` values. Returns how many are known then; -1 if too many.

    `firsts` gets the place of each new one's first use.
    """
    at, distinct = 0, known
    for place in range(len(out)):
        end = at
        while end < len(text) and text[U(end)]:
            end += 1
        if distinct == len(starts) - 1 or starts[U(distinct)] + end - at >= len(values):
            return -1
        out[place] = number = _number_of(text, at, end, seed, bins, values, starts, distinct)
        firsts[U(distinct - known)] = place
        at, distinct = end + 1, distinct + (number == distinct)
    return distinct


@kernel
def number_values(
    text: Bytes, seed: int, bins: Int32s, values: UInt8s, starts: Int64s, items: Int32s, offsets: Int64s
) -> int:
    """Read flat arrays that each end in a NUL. Returns how many distinct values they spell, or -1.

    `values` gets each one, with a comma after it, at its place in `starts`. Whether a value is valid
    JSON is for the caller to find. `bins` is zeroed room for a hash table.
    """
    at = count = distinct = offsets[0] = starts[0] = 0
    for row in range(1, len(offsets)):
        if text[at] != _OPEN:
            return -1
        at = _skip_spaces(text, at + 1)
        more = text[at] != _CLOSE
        while more:
            end = _value_end(text, at)
            if count == len(items):
                return -1
            items[U(count)] = number = _number_of(text, at, end, seed, bins, values, starts, distinct)
            distinct += number == distinct
            count += 1
            at = _skip_spaces(text, end)
            more = text[U(at)] == _COMMA
            if more:
                at = _skip_spaces(text, at + 1)
        if text[at] != _CLOSE or text[at + 1]:
            return -1
        at += 2
        offsets[row] = count
        if (at == len(text)) != (row == len(offsets) - 1):
            return -1
    return distinct
