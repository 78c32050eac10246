"""Compiling once, and the cache, as new processes find them."""

import os
import shutil
import subprocess
import sys
from typing import Annotated

import numpy as np
import pytest

from fpstore.engine.compilation import ensure_compiled
from fpstore.engine.kernels import cache
from fpstore.engine.kernels.compiler import all_kernels
from fpstore.engine.kernels.layout import WEIGHT
from fpstore.engine.kernels.tables import draw_weights
from fpstore.engine.kernels.types import READ_ONLY, Int32s, check_values, types_in

USE_THE_ENGINE = """
import sys, fpstore
space = fpstore.PatternSpace([[1, 2], [1]], min_count=1)
space.update(insert=[[2]], delete=[1])
print(len(space), "sqlalchemy" in sys.modules, "numba.np.arraymath" in sys.modules)
"""
# The tests may run as root, who can write anywhere.
READ_ONLY_DISK = "import os; os.access = lambda *_: False\n"


@pytest.fixture
def warm(tmp_path):
    """A cache of this test's own."""
    ensure_compiled()
    (folder := tmp_path / "fpstore").mkdir()
    for kernel in all_kernels():
        found = next(path for each in cache._folders() if (path := each / kernel.file).exists())
        shutil.copy(found, folder)
    return folder


def run(folder, program):
    variables = os.environ | {"NUMBA_CACHE_DIR": str(folder.parent)}
    ended = subprocess.run([sys.executable, "-c", program], capture_output=True, text=True, env=variables)
    assert ended.returncode == 0, ended.stderr
    return ended.stdout.strip(), ended.stderr


def test_a_warm_cache_that_cannot_be_written_is_used(warm):
    assert run(warm, READ_ONLY_DISK + USE_THE_ENGINE) == ("2 False False", "")


def test_damaged_files_are_noticed_without_compiling_and_heal(warm):
    (emptied,), (altered,) = warm.glob("*.gather_*"), warm.glob("*.draw_weights_*")
    emptied.write_bytes(b"")
    altered.write_bytes(altered.read_bytes()[:-100] + bytes(100))
    program = (
        "from fpstore.engine.compilation import *; print(is_compiled(), ensure_compiled(), is_compiled())"
    )
    printed, said = run(warm, program)
    assert printed == "False 2 True"
    assert "Compiling" in said
    assert run(warm, program) == ("True 0 True", "")


def test_the_first_use_compiles_kernels_that_it_does_not_need(warm):
    # Enough of them for a second process, which gets the one that is needed first.
    small = "copy_supports match_keys spell_nodes spell_rows gather fill_bitmap draw_weights take_census"
    for name in small.split():
        next(warm.glob(f"*.{name}_{'?' * 16}.nbc")).unlink()
    run(warm, USE_THE_ENGINE + "space.classes()")
    assert len(list(warm.iterdir())) == len(all_kernels())


def test_the_public_cache_serves_if_numbas_private_parts_change(warm):
    program = """
import numpy as np
from numba.core.compiler import CompileResult
from fpstore.engine.kernels import compiler, tables
def changed(cls): pass
kept, CompileResult._rebuild = CompileResult._rebuild, classmethod(changed)
compiler.all_kernels = lambda: [kernel for kernel in compiler._declared if kernel.name == "gather"]
def use_public(kernel, use=compiler.Kernel._use_public_cache):
    CompileResult._rebuild = kept
    use(kernel)
    print(sum(kernel._owner.stats.cache_hits.values()))
compiler.Kernel._use_public_cache = use_public
out = np.zeros(2, np.int32)
tables.gather(np.arange(9, dtype=np.int32), np.array([4]), np.array([0, 2]), out)
print(out)
"""
    assert [run(warm, program)[0] for _ in range(2)] == ["0\n[4 5]", "1\n[4 5]"]
    for index in warm.parent.rglob("*.nbi"):
        index.write_bytes(b"")
    assert run(warm, program)[0] == "0\n[4 5]"


def test_a_users_jitclass_still_compiles(warm):
    program = """
import numba.experimental
@numba.experimental.jitclass([("value", numba.int64)])
class Box:
    def __init__(self, value):
        self.value = value
print(Box(7).value)
"""
    assert run(warm, USE_THE_ENGINE + program)[0].endswith("7")


@pytest.mark.parametrize(
    ("seed", "fault"),
    [(np.zeros(8, np.uint64)[::2], "contiguous"), (np.zeros(4), "uint64"), ([0] * 4, "uint64")],
)
def test_a_kernel_refuses_other_types(seed, fault):
    with pytest.raises(TypeError, match=fault):
        draw_weights(np.empty(3, WEIGHT), seed)


def test_only_an_array_declared_so_may_be_read_only():
    def declared(source: Annotated[Int32s, READ_ONLY], out: Int32s) -> None: ...

    fixed, free = np.frombuffer(bytes(8), np.int32), np.zeros(2, np.int32)
    check_values(types_in(declared), (fixed, free), "declared")
    with pytest.raises(TypeError, match="out of declared must be writable"):
        check_values(types_in(declared), (free, fixed), "declared")


def test_with_bounds_checked_a_hot_kernel_checks_every_call(monkeypatch):
    from fpstore.engine.kernels import compiler

    def first(numbers: Int32s) -> int:
        return numbers[0]

    monkeypatch.setattr(compiler.numba.config, "BOUNDSCHECK", 1)
    monkeypatch.setattr(compiler, "_declared", [])
    monkeypatch.setattr(compiler.Kernel, "load", lambda _: first)
    hot, numbers = compiler.hot_kernel(first), np.arange(4, dtype=np.int32)
    assert hot(numbers) == 0
    with pytest.raises(TypeError, match="contiguous"):
        hot(numbers[::2])
