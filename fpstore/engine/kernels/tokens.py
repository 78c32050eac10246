"""Numbering the values in many JSON arrays at once, which spares a Python object for each item.

Invariants: the text ends in a NUL, at which every scan stops. `items` and `starts` have room for a value
for each comma and array, `values` for the whole text, and `slots` never fills.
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


@kernel
def number_values(
    text: Bytes, seed: int, slots: Int32s, values: UInt8s, starts: Int64s, items: Int32s, offsets: Int64s
) -> int:
    """Read flat arrays that each end in a NUL. Returns how many distinct values they spell, or -1.

    `values` gets each one, with a comma after it, at its place in `starts`. Whether a value is valid
    JSON is for the caller to find. `slots` is zeroed room for a hash table.
    """
    at = count = distinct = offsets[0] = starts[0] = 0
    mask = U(len(slots) - 1)
    for row in range(1, len(offsets)):
        if text[at] != _OPEN:
            return -1
        at = _skip_spaces(text, at + 1)
        more = text[at] != _CLOSE
        while more:
            end, code = _value_end(text, at), U(seed)
            for byte in range(U(at), U(end)):
                code = (code ^ U(text[byte])) * U(0x100000001B3)
            slot = mix(code) & mask
            while slots[slot]:
                start = starts[U(slots[slot] - 1)]
                same = starts[U(slots[slot])] - 1 - start == end - at
                for byte in range(U(end - at) if same else U(0)):
                    same &= values[U(start) + byte] == text[U(at) + byte]
                if same:
                    break
                slot = (slot + ONE) & mask
            if not slots[slot]:
                if distinct == len(items):
                    return -1
                start = starts[distinct]
                for byte in range(U(end - at)):
                    values[U(start) + byte] = text[U(at) + byte]
                values[start + end - at], starts[distinct + 1] = _COMMA, start + end - at + 1
                slots[slot] = distinct = distinct + 1
            items[U(count)] = slots[slot] - 1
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
