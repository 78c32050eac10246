"""Keeping Python's garbage collector out of bulk work."""

import gc
from collections.abc import Iterator
from contextlib import contextmanager

_OBJECTS_BETWEEN_COLLECTIONS = 1_000_000


@contextmanager
def seldom_collecting() -> Iterator[None]:
    """Rows and baskets hold no cycles, yet making many sets off one full search for cycles after another."""
    young, *older = gc.get_threshold()
    # Zero is "never"; our own value means that an outer call, or another thread, will restore it.
    ours = 0 < young < _OBJECTS_BETWEEN_COLLECTIONS
    if ours:
        gc.set_threshold(_OBJECTS_BETWEEN_COLLECTIONS, *older)
    try:
        yield
    finally:
        if ours:
            gc.set_threshold(young, *older)
