"""A first build of several parts, interrupted while it reads and while it writes."""

import os
import random
import signal
import sys
from contextlib import nullcontext
from pathlib import Path

import pytest

import fpstore
from fpstore import cli
from fpstore.storage.session import ROWS_AT_A_TIME
from tests import oracle

PART, MIN_COUNT = 20, 8
BASKETS = [random.Random(number).sample("abcdefg", 3) for number in range(3 * PART)]

each_signal = pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGKILL], ids=lambda n: n.name)


@pytest.fixture(autouse=True)
def small_parts(monkeypatch):
    """Three parts, and the engine loaded once instead of in every child."""
    with fpstore.create(":memory:", min_count=MIN_COUNT) as store:
        store.insert(BASKETS, sync=True)
    for name, module in list(sys.modules.items()):
        if name.startswith("fpstore.") and vars(module).get("ROWS_AT_A_TIME") == ROWS_AT_A_TIME:
            monkeypatch.setattr(module, "ROWS_AT_A_TIME", PART)


def interrupt(db, number, step, *arguments):
    """Runs a command in a child, which signals itself at the nth report of a step."""
    db.close()
    if child := os.fork():
        status = os.waitstatus_to_exitcode(os.waitpid(child, 0)[1])
        assert status == (1 if number == signal.SIGINT else -number)
        return
    try:
        seen = []

        def progress(name, *_):
            seen.append(name)
            if (name, seen.count(name)) == step:
                signal.raise_signal(number)

        # A shell starts a background job with SIGINT ignored.
        signal.signal(signal.SIGINT, signal.default_int_handler)
        cli.load.progress_bar = cli.attach.progress_bar = cli.operations.progress_bar = lambda: nullcontext(
            progress
        )
        status = cli.run([str(argument) for argument in arguments])
        os._exit(status if (seen[-1], seen.count(seen[-1])) == step else 98)
    finally:
        os._exit(99)


def tables(db):
    if db.is_sqlite:
        return [name for (name,) in db.sql("SELECT name FROM sqlite_master WHERE type = 'table'")]
    return [name for (name,) in db.sql("SELECT tablename FROM pg_tables WHERE schemaname = 'public'")]


def contents(db):
    return {table: sorted(map(repr, db.sql(f"SELECT * FROM {table}"))) for table in tables(db)}


def assert_built(db, command):
    db.assert_exact(BASKETS, MIN_COUNT)
    assert db.classes() == oracle.classes(list(db.baskets().values()), MIN_COUNT)
    assert command("status", db.target).status == command("verify", db.target).status == 0


@each_signal
@pytest.mark.parametrize(
    "step",
    # Each of the three files is reported as it goes into `transactions`; the fourth report is of the copy.
    [("Reading", 2), ("Writing baskets", 2), ("Reading baskets", 2), ("Writing baskets", 4)],
    ids=["reading files", "writing the source", "reading the source", "writing the copy"],
)
def test_an_interrupted_load_leaves_no_store(db, command, tmp_path, number, step):
    files = [tmp_path / f"{part}.csv" for part in range(3)]
    for part, file in enumerate(files):
        file.write_text("".join(",".join(basket) + "\n" for basket in BASKETS[part * PART :][:PART]))
    load = ("load", db.target, *files, "--layout", "baskets", "--min-count", MIN_COUNT)

    interrupt(db, number, step, *load)
    if db.is_sqlite and number == signal.SIGINT:
        assert not list(tmp_path.glob(f"{Path(db.target).name}*"))
    status, _, err = command("status", db.target)
    assert status == 2 and "create one with" in err
    assert tables(db) == []

    assert command(*load).status == 0
    assert_built(db, command)


@each_signal
@pytest.mark.parametrize(
    "step", [("Reading baskets", 2), ("Writing baskets", 1)], ids=["reading the source", "writing the copy"]
)
def test_an_interrupted_first_sync_changes_nothing(db, command, monkeypatch, number, step):
    # So that this queue is served as a long one is, by reading the source in parts.
    monkeypatch.setattr("fpstore.services.sync.pending._LONG_QUEUE", PART)
    fpstore.create(db.target, min_count=MIN_COUNT).close()
    db.insert(BASKETS)
    before = contents(db)

    interrupt(db, number, step, "sync", db.target)
    assert command("status", db.target).status == 0
    assert contents(db) == before

    assert command("sync", db.target).status == 0
    assert_built(db, command)


def test_attaching_again_after_a_kill_says_how_to_finish(db, command):
    db.sql("CREATE TABLE lines (basket integer, item text)")
    lines = ", ".join(f"({key}, '{item}')" for key, basket in enumerate(BASKETS) for item in basket)
    db.sql(f"INSERT INTO lines VALUES {lines}")
    attach = ("attach", db.target, "--table", "lines", "--basket", "basket", "--item", "item")
    attach += ("--min-count", MIN_COUNT)

    interrupt(db, signal.SIGKILL, ("Reading baskets", 2), *attach)
    assert "finish its first build with sync" in command(*attach).err

    assert command("sync", db.target).status == 0
    db.assert_exact(BASKETS, MIN_COUNT)
    assert "open it" in command(*attach).err
