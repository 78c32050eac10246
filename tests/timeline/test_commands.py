import json
import re
import shlex
import subprocess
import sys
from pathlib import Path

import pytest

import fpstore
from tests.oracle import baskets_of


@pytest.fixture
def shop(db):
    with fpstore.create(db.target, min_count=2) as store:
        store.insert(baskets_of("ab ab c"), sync=True, occurred_at="2020-01-01")
        store.insert(baskets_of("c a c"), sync=True, occurred_at="2020-02-29")
    return db.target


@pytest.fixture
def rows(command, shop):
    def run(name, *arguments, columns):
        outcome = command(name, shop, *arguments, "--format", "json")
        assert outcome.status == 0, outcome.err
        assert command(name, shop, *arguments).status == 0
        return [tuple(row[column] for column in columns.split()) for row in json.loads(outcome.out)]

    return run


def test_changes_and_runs(rows):
    assert rows("changes", columns="change items old_support new_support cause") == [
        ("winner", ["c"], 1, 3, "data"),
        ("split", ["a"], 2, 3, "data"),
    ]
    assert rows("changes", "--version", 1, columns="items") == [(["a", "b"],)]
    assert len(rows("changes", "--since", 0, columns="items")) == 3
    assert rows("changes", "--itemsets", columns="change") == [("winner",), *[("retainer",)] * 3]
    assert rows("runs", columns="version transactions") == [(1, 3), (2, 6)]


def test_what_if(rows, tmp_path):
    (tmp_path / "new.csv").write_text('order,product\n1,"x,y"\n1,z\n')
    file = "--insert-file", tmp_path / "new.csv", "--basket", "order", "--item", "product"
    assert rows("what-if", *file, "--insert", 'z, "x,y"', columns="items") == [(["x,y", "z"],)]
    assert rows("what-if", "--delete", "3,4", columns="change items") == [("loser", ["c"])]
    assert rows("what-if", "--replace", 5, "a,b", columns="change items") == [("merged", ["a"])]
    assert len(rows("what-if", "--delete-between", "2020-02-01", "2020-03-01", columns="items")) == 2
    assert rows("what-if", "--min-count", 3, columns="items cause") == [(["a", "b"], "threshold")]
    assert rows("what-if", "--sweep", "50%,1", columns="min_count classes") == [(3, 2), (1, 3)]


def test_trend_walk_and_compare(rows):
    assert rows("trend", "c", "--by", "month", columns="period support") == [("2020-01", 1), ("2020-02", 2)]
    assert rows("trend", "c", "--crossings", columns="change tid") == [("emerged", 4)]
    assert rows("walk", "--by", "month", columns="period items") == [
        ("2020-02", ["c"]),
        ("2020-01", ["a", "b"]),
    ]
    assert rows("walk", "--steps", 2, "--counts", columns="period classes") == [("4..6", 3), ("1..3", 1)]
    assert (["c"], 1, 2) in rows("compare", "2020-01", "2020-02", columns="items old_support new_support")


def test_wrong_input_is_one_line(command, shop):
    for name, *arguments in (
        ("changes", "--version", 7),
        ("what-if", "--delete", "x"),
        ("what-if", "--sweep", "0"),
        ("what-if", "--sweep", "1", "--min-count", 2),
        ("what-if", "--layout", "onehot"),
        ("walk", "--by", "day", "--step-size", 2),
        ("walk", "--steps", 0),
        ("compare", "2020-01", "soon"),
        ("compare", "2020-01", "1999"),
    ):
        outcome = command(name, shop, *arguments)
        assert (outcome.status, outcome.out, outcome.err.count("\n")) == (2, "", 1)


def test_reading_history_and_trends_loads_no_numba(shop):
    script = (
        "import sys; from fpstore.cli import run;"
        "commands = ['changes', '--since', '0', '--itemsets'], ['runs'], ['trend', 'a'];"
        "sys.exit(any(run([*command[:1], sys.argv[1], *command[1:]]) for command in commands)"
        " or 'numba' in sys.modules)"
    )
    assert subprocess.run([sys.executable, "-c", script, shop], capture_output=True).returncode == 0


def test_the_demo_overwrites_nothing_and_its_suggestions_work(command, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    first = command("demo")
    assert first.status == 0
    assert "winner  iced tea, lemon cake" in first.out
    assert "loser   roll, soup" in first.out
    Path("fpstore-demo/report.html").write_text("mine")
    assert command("demo").status == 0
    assert Path("fpstore-demo/report.html").read_text() == "mine"
    report = Path("fpstore-demo-2/report.html").read_text(encoding="utf-8")
    rising = re.search(r'id="rising-combinations-1">(.*)', report)[1]
    assert re.findall(r">([^<]+)<", rising) == ["iced tea", "lemon cake"]
    suggestions = first.out.partition("Try next:")[2].strip().splitlines()
    assert [command(*shlex.split(line)[1:]).status for line in suggestions] == [0, 0, 0]
