"""The types that a kernel's arguments can have. Its annotations are its one signature.

An array is C-contiguous, and has one dimension and is writable unless it is `Annotated` otherwise.
"""

from typing import Annotated, Any, NamedTuple, get_args, get_origin, get_type_hints

import numpy as np
from numpy.typing import NDArray

READ_ONLY, TWO_DIMENSIONS = "read-only", "two dimensions"

Bools = NDArray[np.bool_]
UInt8s = NDArray[np.uint8]
Int32s = NDArray[np.int32]
UInt32s = NDArray[np.uint32]
Int64s = NDArray[np.int64]
UInt64s = NDArray[np.uint64]
Float64s = NDArray[np.float64]
Bytes = Annotated[UInt8s, READ_ONLY]
# For a kernel, annotate this with the records' dtype.
Records = NDArray[np.void]
# One element of such an array. Compiled code has its fields as attributes, which no stub can say.
Record = Any


class ArrayType(NamedTuple):
    dtype: np.dtype
    dimensions: int
    read_only: bool


class TupleType(NamedTuple):
    named_tuple: type
    fields: dict[str, "ArgumentType"]


# A scalar's type is its dtype.
ArgumentType = ArrayType | TupleType | np.dtype

_SCALARS = {int: np.int64, float: np.float64, bool: np.bool_}


def types_in(annotated: Any) -> dict[str, ArgumentType]:
    """The types of a function's arguments, or of a named tuple's fields."""
    hints = get_type_hints(annotated, include_extras=True)
    return {name: _type_of(hint) for name, hint in hints.items() if name != "return"}


def _type_of(hint: Any) -> ArgumentType:
    hint, *notes = get_args(hint) if get_origin(hint) is Annotated else (hint,)
    if isinstance(hint, type):
        if issubclass(hint, tuple):
            return TupleType(hint, types_in(hint))
        return np.dtype(_SCALARS.get(hint, hint))
    # Where NDArray is a `type` statement, its one argument is the element; else the last is its dtype.
    element = get_args(hint)[-1]
    dtype = next((note for note in notes if isinstance(note, np.dtype)), None)
    words = [note for note in notes if isinstance(note, str)]
    return ArrayType(
        np.dtype((get_args(element) or (element,))[0]) if dtype is None else dtype,
        1 + (TWO_DIMENSIONS in words),
        READ_ONLY in words,
    )


def check_values(types: dict[str, ArgumentType], values: tuple[Any, ...], owner: str) -> None:
    """Compiled code takes the types on trust, and would read a strided array as if it were not."""
    for (name, expected), value in zip(types.items(), values, strict=True):
        if type(expected) is ArrayType:
            dtype, dimensions, read_only = expected
            if not (isinstance(value, np.ndarray) and value.dtype == dtype and value.ndim == dimensions):
                found = f"{value.dtype} in {value.shape}" if isinstance(value, np.ndarray) else type(value)
                raise TypeError(f"{name} of {owner} must be a {dimensions}-d array of {dtype}, not {found}")
            flags = value.flags
            if not flags.c_contiguous:
                raise TypeError(f"{name} of {owner} must be contiguous")
            if not (read_only or flags.writeable):
                raise TypeError(f"{name} of {owner} must be writable")
        elif type(expected) is TupleType:
            if not isinstance(value, expected.named_tuple):
                raise TypeError(f"{name} of {owner} must be a {expected.named_tuple.__name__}")
            check_values(expected.fields, value, owner)  # type: ignore[arg-type]
