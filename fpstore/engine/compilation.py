"""Compiling the engine ahead of its use, so that no transaction waits for the compiler.

Importing this does not import numba. Calling it does.
"""

from collections.abc import Callable

_is_known_compiled = False


def is_compiled() -> bool:
    """Whether no kernel will need compiling in this process. Reads the cache, and compiles nothing."""
    global _is_known_compiled
    if not _is_known_compiled:
        from fpstore.engine.kernels.compiler import all_kernels

        _is_known_compiled = all(kernel.is_compiled() for kernel in all_kernels())
    return _is_known_compiled


def ensure_compiled(progress: Callable[[str, int, int | None], None] | None = None) -> int:
    """Compile every kernel that the cache lacks or has damaged. Returns how many those were."""
    if is_compiled():
        return 0
    from fpstore.engine.kernels.compiler import compile_all

    return compile_all(progress and (lambda done, total: progress("Compiling the engine", done, total)))


def is_cached() -> bool:
    """Whether a new process would find every kernel compiled."""
    from fpstore.engine.kernels.compiler import all_kernels

    return all(kernel.is_cached() for kernel in all_kernels())
