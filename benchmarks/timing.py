"""One way to time both sides of every comparison."""

import gc
import time
from collections.abc import Callable
from typing import Any, TypeVar

Result = TypeVar("Result")


def timed(work: Callable[..., Result], /, *args: Any, **kwargs: Any) -> tuple[Result, float]:
    """The result of a call and its seconds."""
    # As in timeit: a collection would charge this call for the data sets held in memory.
    collecting = gc.isenabled()
    gc.disable()
    try:
        start = time.perf_counter()
        result = work(*args, **kwargs)
        return result, time.perf_counter() - start
    finally:
        if collecting:
            gc.enable()
