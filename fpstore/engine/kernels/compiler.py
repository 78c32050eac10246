"""Declaring kernels and compiling them. Each has one signature, so each is compiled once."""

import inspect
import logging
import pickle
import pkgutil
import subprocess
import sys
import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from functools import cache, cached_property, wraps
from importlib import import_module
from pathlib import Path
from typing import Any, TypeVar, cast

import numba

from fpstore.engine.kernels import cache as disk
from fpstore.engine.kernels.types import ArgumentType, ArrayType, TupleType, check_values, types_in
from fpstore.engine.threads import available_threads

Function = TypeVar("Function", bound=Callable[..., Any])

# Its stub does not know all of the options.
_njit: Any = numba.njit
# Without numba's runtime, passing a tuple of arrays costs no atomic reference counts.
_OPTIONS = {"_nrt": False, "error_model": "numpy", "no_cfunc_wrapper": True}
_KERNELS_WORTH_A_PROCESS = 4

log = logging.getLogger("fpstore")
_compiling = threading.RLock()
_declared: list["Kernel"] = []


def _numba_type(argument: ArgumentType) -> Any:
    if isinstance(argument, ArrayType):
        return numba.types.Array(
            numba.from_dtype(argument.dtype), argument.dimensions, "C", argument.read_only
        )
    if isinstance(argument, TupleType):
        fields = [_numba_type(field) for field in argument.fields.values()]
        return numba.types.BaseTuple.from_types(fields, argument.named_tuple)
    return numba.from_dtype(argument)


class Kernel:
    """A function's machine code: in this process, in the cache, or still to be compiled."""

    # Where numba's private parts are not as `cache` knows them, its public cache serves.
    uses_own_cache = disk.can_store_code()

    def __init__(self, function: Callable[..., Any]) -> None:
        self.name, self._function = function.__name__, function
        source = Path(inspect.getfile(function))
        # numba's public cache watches neither callees nor options, but it does go by this name.
        function.__qualname__ += f"_{disk.source_hash(source)}"
        self.file = f"{source.stem}.{function.__qualname__}.nbc"
        self._code: bytes | None = None
        self.entry: Callable[..., Any] | None = None

    @cached_property
    def types(self) -> dict[str, ArgumentType]:
        return types_in(self._function)

    def is_compiled(self) -> bool:
        """Keeps the code that it finds, so the answer holds whatever happens to the cache."""
        if self.entry is None and self._code is None and Kernel.uses_own_cache:
            self._code = disk.read(self.file)
        return self.entry is not None or (self._code is not None and Kernel.uses_own_cache)

    def is_cached(self) -> bool:
        return disk.read(self.file) is not None if Kernel.uses_own_cache else bool(disk.writable_folder())

    def _dispatcher(self, **options: bool) -> Any:
        return _njit(nogil=True, **_OPTIONS, **options)(self._function)

    def _compile(self, dispatcher: Any) -> None:
        self.entry = dispatcher.compile(tuple(map(_numba_type, self.types.values())))
        self._owner = dispatcher

    def compile(self) -> None:
        if not Kernel.uses_own_cache:
            self._use_public_cache()
            return
        self._compile(self._dispatcher())
        try:
            code = disk.machine_code(self._owner)
        except (AttributeError, ImportError, TypeError):
            Kernel.uses_own_cache = False
            self._use_public_cache()
        else:
            disk.write(self.file, code)

    def _use_public_cache(self) -> None:
        try:
            dispatcher = self._dispatcher(cache=True)
        except RuntimeError:  # No folder can be written.
            dispatcher = self._dispatcher()
        try:
            self._compile(dispatcher)
        except (EOFError, pickle.UnpicklingError):
            dispatcher.recompile()  # Empties the damaged cache.
            self._compile(dispatcher)

    def load(self) -> Callable[..., Any]:
        with _compiling:
            while self.entry is None:
                if not self.is_compiled():
                    compile_all()
                    if not self.is_compiled():  # It is declared outside this package.
                        self.compile()
                    continue
                try:
                    self._owner = disk.loaded(self._dispatcher(), cast(bytes, self._code))
                    self.entry, self._code = self._owner.entry_point, None
                except (AttributeError, ImportError, TypeError):
                    Kernel.uses_own_cache = False
            return self.entry


@cache
def all_kernels() -> list[Kernel]:
    for module in pkgutil.iter_modules([str(Path(__file__).parent)]):
        import_module(f"{__package__}.{module.name}")
    return sorted(_declared, key=lambda kernel: kernel.file)


def compile_all(progress: Callable[[int, int], None] | None = None) -> int:
    """Compile the kernels that are not yet, and return how many those were."""
    kernels = all_kernels()
    with _compiling:
        missing = [kernel for kernel in kernels if not kernel.is_compiled()]
        if missing and Kernel.uses_own_cache:
            log.warning(
                "Compiling fpstore's engine for this machine. This takes some seconds %s.",
                "and is cached"
                if disk.writable_folder()
                else "in every process, until you set NUMBA_CACHE_DIR to a writable folder",
            )
        elif missing:
            log.info("Loading fpstore's engine from numba's cache; what is not there is compiled first.")
        with _helper_for(missing[len(missing) // 2 :]) as wait_for_helper:
            for done, kernel in enumerate(missing):
                if progress:
                    progress(done, len(missing))
                if done == len(missing) // 2:
                    wait_for_helper()
                if not kernel.is_compiled():
                    kernel.compile()
    return len(missing)


@contextmanager
def _helper_for(kernels: list[Kernel]) -> Iterator[Callable[[], object]]:
    """Has a second process compile these into the cache, where it can. Gives what waits for it."""
    # In a server or a frozen program, `sys.executable` is that program.
    is_python = Path(sys.executable or "").name.lower().startswith("python")
    pays = len(kernels) >= _KERNELS_WORTH_A_PROCESS and available_threads() > 1
    helper = None
    if is_python and pays and Kernel.uses_own_cache and disk.writable_folder():
        files = [kernel.file for kernel in kernels]
        program = (
            f"import sys; sys.path = sys.argv[1:]; import {__name__} as here; here.compile_files({files})"
        )
        with suppress(OSError):
            nowhere = subprocess.DEVNULL
            command = [sys.executable, "-c", program, *map(str, sys.path)]
            helper = subprocess.Popen(command, stdin=nowhere, stdout=nowhere, stderr=nowhere)
    try:
        yield helper.wait if helper else lambda: None
    finally:
        if helper:
            helper.kill()
            helper.wait()


def compile_files(files: list[str]) -> None:
    for kernel in all_kernels():
        if kernel.file in files and not kernel.is_compiled():
            kernel.compile()


def _declare(function: Function, always_check: bool) -> Function:
    _declared.append(declared := Kernel(function))
    trusted: Callable[..., Any] | None = None

    @wraps(function)
    def call(*arguments: Any) -> Any:
        nonlocal trusted
        if trusted:
            return trusted(*arguments)
        check_values(declared.types, arguments, declared.name)
        entry = declared.entry or declared.load()
        trusted = None if always_check else entry
        return entry(*arguments)

    return cast(Function, call)


def kernel(function: Function) -> Function:
    """A compiled function that Python calls, by position, with just the types of its annotations."""
    return _declare(function, always_check=True)


def hot_kernel(function: Function) -> Function:
    """A kernel that checks the types of its first call only, unless bounds are checked too.

    Checking a tuple of arrays takes longer than a one-basket update spends in most kernels.
    """
    return _declare(function, always_check=bool(cast(Any, numba.config).BOUNDSCHECK))


def step(function: Callable[..., Any]) -> Any:
    """A compiled function that only kernels call, and that they inline. Its types are inferred."""
    return _njit(forceinline=True, no_cpython_wrapper=True, **_OPTIONS)(function)
