"""Compiled kernels on disk: one file each, named by all that its machine code depends on.

numba's own cache ignores a folder that it cannot write, fails on a damaged file, does not watch a
kernel's callees, and loads its whole compiler first, which is a quarter of a cold sync.
"""

import inspect
import os
import pickle
import re
import secrets
import sys
from contextlib import suppress
from functools import cache
from pathlib import Path
from typing import Any

import llvmlite
import llvmlite.binding
import numba
from xxhash import xxh3_64_hexdigest, xxh3_128_digest

_SOURCES = Path(__file__).parent
_IMPORT = re.compile(rf"^from {re.escape(str(__package__))}(?:\.(\w+))? import (\([^)]*\)|.*)", re.MULTILINE)
_CHECKSUM_SIZE = 16


@cache
def _machine() -> str:
    config: Any = numba.config
    features = config.CPU_FEATURES
    if features is None:
        # LLVM cannot list the features on every system.
        with suppress(RuntimeError):
            features = llvmlite.binding.get_host_cpu_features().flatten()
    processor = (config.CPU_NAME or llvmlite.binding.get_host_cpu_name(), features, config.ENABLE_AVX)
    versions = (sys.implementation.cache_tag, sys.version, numba.__version__, llvmlite.__version__)
    return repr((llvmlite.binding.get_process_triple(), processor, versions, config.BOUNDSCHECK, config.OPT))


@cache
def source_hash(path: Path) -> str:
    """Of a file, and of the kernel files that it imports, however indirectly."""
    text = path.read_text("utf-8")
    names = {name for one, many in _IMPORT.findall(text) for name in re.findall(r"\w+", one or many)}
    imported = [source_hash(file) for name in sorted(names) if (file := _SOURCES / f"{name}.py").exists()]
    return xxh3_64_hexdigest("".join([text, _machine(), *imported]).encode())


def _folders() -> list[Path]:
    """The first that can be written is the cache. Those before it are read too."""
    chosen = os.environ.get("NUMBA_CACHE_DIR")
    home = os.environ.get("XDG_CACHE_HOME") or os.path.expanduser("~/.cache")
    folders = [Path(chosen, "fpstore")] if chosen else []
    return [*folders, _SOURCES / "__pycache__", *([Path(home, "fpstore")] if os.path.isabs(home) else [])]


def _is_writable(folder: Path) -> bool:
    with suppress(OSError):
        folder.mkdir(parents=True, exist_ok=True)
    return os.access(folder, os.W_OK | os.X_OK)


def writable_folder() -> Path | None:
    return next(filter(_is_writable, _folders()), None)


def read(name: str) -> bytes | None:
    """A kernel's machine code, unless it is missing or damaged."""
    for folder in _folders():
        with suppress(OSError):
            stored = (folder / name).read_bytes()
            if stored[:_CHECKSUM_SIZE] == xxh3_128_digest(code := stored[_CHECKSUM_SIZE:]):
                return code
        if _is_writable(folder):
            break
    return None


def write(name: str, code: bytes) -> None:
    """Other processes see the whole file or none. On a full disk it is left out."""
    if folder := writable_folder():
        draft = folder / f"{name}.{secrets.token_hex(8)}"
        try:
            with suppress(OSError):
                draft.write_bytes(xxh3_128_digest(code) + code)
                draft.replace(folder / name)
        finally:
            draft.unlink(missing_ok=True)


# The rest is all that fpstore uses of numba's private parts.


def can_store_code() -> bool:
    try:
        from numba.core.compiler import CompileResult

        return (
            callable(CompileResult._reduce)
            and "libdata" in inspect.signature(CompileResult._rebuild).parameters
        )
    except (ImportError, AttributeError):
        return False


def machine_code(dispatcher: Any) -> bytes:
    from numba.core.serialize import dumps

    (compiled,) = dispatcher.overloads.values()
    return dumps(compiled._reduce())


def loaded(dispatcher: Any, code: bytes) -> Any:
    """Its `entry_point` is the kernel, for as long as it is kept."""
    from numba.core.compiler import CompileResult
    from numba.core.compiler_lock import global_compiler_lock

    with global_compiler_lock:
        return CompileResult._rebuild(dispatcher.targetctx, *pickle.loads(code))
