"""The command as a process of its own."""

import os
import subprocess
import sys

import pytest

import fpstore

NAME_MODULES = "import sys; from fpstore import cli; assert cli.run(sys.argv[1:]) == 0; print(*sys.modules)"
NEVER = {"numba", "pyarrow", "pandas", "alembic", "jinja2", "psycopg"}


@pytest.fixture(scope="module")
def shop(tmp_path_factory):
    path = str(tmp_path_factory.mktemp("startup") / "shop.db")
    with fpstore.create(path, min_count=2) as store:
        store.insert([[*range(29), "茶"]] * 2 + [["z"]], sync=True)
    return path


@pytest.mark.parametrize(
    ("arguments", "unwanted"),
    [
        (["patterns"], {"numpy"}),
        (["patterns", "--kind", "all", "--count"], {"numpy"}),
        (["spaces"], {"numpy"}),
        (["rules"], set()),
        (["recommend", "1"], set()),
        (["support", "1", "--baskets"], set()),
    ],
)
def test_reading_imports_only_what_it_needs(shop, arguments, unwanted):
    command = [sys.executable, "-c", NAME_MODULES, arguments[0], shop, *arguments[1:]]
    modules = (
        subprocess.run(command, capture_output=True, check=True).stdout.splitlines()[-1].decode().split()
    )
    assert "sqlalchemy" in modules
    assert not (NEVER | unwanted) & set(modules)


def test_a_cached_engine_runs_without_numbas_compiler(shop):
    command = [sys.executable, "-c", NAME_MODULES, "what-if", shop, "--insert", "1,z", "--delete", "1"]
    *_, second = (subprocess.run(command, capture_output=True, check=True).stdout for _ in range(2))
    assert b"loser" in second
    assert {b"numba", b"numba.np.arraymath"} & set(second.split()) == {b"numba"}


@pytest.mark.parametrize("arguments", [["--kind", "all"], ["--count"]])
def test_a_closed_pipe_ends_the_command_quietly(shop, arguments):
    reader, writer = os.pipe()
    os.close(reader)
    command = [sys.executable, "-m", "fpstore", "patterns", shop, *arguments]
    ended = subprocess.run(command, stdout=writer, stderr=subprocess.PIPE, timeout=120)
    os.close(writer)
    assert (ended.returncode, ended.stderr) == (0, b"")


def test_exports_are_utf8_in_any_locale(shop):
    command = [sys.executable, "-m", "fpstore", "patterns", shop, "--format", "json"]
    ended = subprocess.run(command, capture_output=True, env=os.environ | {"PYTHONIOENCODING": "cp1252"})
    assert "茶" in ended.stdout.decode()
