import gzip
import json
import re
from pathlib import Path

import pytest

from fpstore.files import LoadOptions
from tests.oracle import baskets_of

SALES = "bill,sku,qty,day\n1,a,1,2020-01-01\n1,b,2,2020-01-01\n2,a,1,2020-01-02\n2,b,-1,2020-01-02\n"
COLUMNS = ("--basket", "bill", "--item", "sku", "--quantity", "qty", "--time", "day")


@pytest.fixture
def sales(tmp_path):
    (tmp_path / "sales.csv").write_text(SALES)
    return tmp_path / "sales.csv"


def test_load_ends_with_its_account(db, command, sales):
    status, out, _ = command(
        "load", db.target, sales, *COLUMNS, "--min-support", "50%", "--min-confidence", "1"
    )
    assert (status, out.splitlines()) == (
        0,
        [
            "read 4 lines",
            "netted 1 return, 1 of them with no sale of that item in the same basket of this load",
            "added 2 baskets; the input has 2 items",
            "the threshold is 1 of 2 baskets (50%)",
            "found 2 closed patterns and 1 rule at 100% confidence",
        ],
    )
    assert "added 0 baskets" in command("load", db.target, sales, *COLUMNS).out
    db.assert_exact(baskets_of("ab a"), 1)


def test_without_a_threshold_load_chooses_one_and_says_why(db, command, sales):
    status, out, _ = command("load", db.target, sales, *COLUMNS)
    assert status == 0 and "the threshold is 2 of 2 baskets, chosen because " in out
    db.assert_exact(baskets_of("ab a"), 2)


def test_a_return_cancels_its_sale(sqlite, command, sales):
    sales.write_text("bill,sku,qty\n1,a,1\n1,b,1\n2,a,1\n2,b,1\n2,b,-1\n")
    assert command("load", sqlite.target, sales, *COLUMNS[:6], "--min-count", 1).status == 0
    sqlite.assert_exact(baskets_of("ab a"), 1)


def test_the_help_of_load_has_every_option_once(command):
    out = command("load", "--help").out
    for name in LoadOptions.__annotations__:
        assert len(re.findall(rf"^  --{name.replace('_', '-')}[ \n]", out, re.MULTILINE)) == 1, name


def test_order_lines_without_their_columns_are_not_mined(sqlite, command, sales):
    status, _, err = command("load", sqlite.target, sales, "--min-count", 1)
    assert status == 2
    assert err.endswith("--basket bill --item sku --time day --quantity qty for baskets like {a, b} {a}\n")
    assert not Path(sqlite.target).exists()


def test_load_names_each_space_whose_window_leaves_baskets_out(db, command, sales):
    assert command("init", db.target, "--min-count", 1).status == 0
    assert command("init", db.target, "--space", "last", "--window", 1, "--min-count", 1).status == 0
    out = command(
        "load", db.target, sales, *COLUMNS, "--space", "month", "--window", "30d", "--min-count", 1
    ).out
    assert out.splitlines()[-2:] == [
        "space 'last' leaves out 1 of 2 stored baskets: outside the window (1)",
        "space 'month' leaves out 2 of 2 stored baskets: outside the window (30d)",
    ]


def test_spaces_are_added_set_listed_and_dropped(db, command):
    def listed():
        rows = json.loads(command("spaces", db.target, "--format", "json").out)
        return [(row["space"], row["transactions"], row["min_count"], row["where"]) for row in rows]

    command("init", db.target, "--min-count", 1)
    db.insert(baskets_of("ab ab a"))
    assert command("set", db.target, "--min-support", "60%").status == 0
    db.assert_exact(baskets_of("ab ab a"), 2)
    assert (
        "2 baskets"
        in command("init", db.target, "--space", "new", "--where", "tid > 1", "--min-count", 1).out
    )
    assert listed() == [("default", 3, 2, None), ("new", 2, 1, "tid > 1")]
    assert command("drop-space", db.target, "default").status == 0
    assert listed() == [("new", 2, 1, "tid > 1")]


def test_wrong_usage_is_one_line_and_changes_nothing(sqlite, command, sales):
    command("init", sqlite.target, "--min-count", 1)
    before = command("spaces", sqlite.target)
    for cause, (name, *arguments) in {
        "already has the space": ("init", "--min-count", 2),
        "give a setting": ("set",),
        "10%": ("set", "--min-support", 10),
        "only space": ("drop-space", "default"),
        "cannot be read": ("load", "missing.csv"),
        "no space 'typo'": ("load", sales, *COLUMNS, "--space", "typo"),
    }.items():
        status, out, err = command(name, sqlite.target, *arguments)
        assert (status, out, err.count("\n"), cause in err) == (2, "", 1, True), err
    assert command("spaces", sqlite.target) == before


def test_generate_is_seeded_and_its_files_load(command, sqlite, tmp_path):
    printed = command("generate", "T5I2D300", "--seed", 7).out
    assert printed.count("\n") == 300 and printed != command("generate", "T5I2D300").out
    shape = ("--transactions", 300, "--mean-size", 5, "--mean-pattern-size", 2, "--seed", 7)
    for name in ("a.dat.gz", "a.csv"):
        assert command("generate", *shape, "-o", tmp_path / name).status == 0
        assert "added 300 baskets" in command("load", sqlite.target, tmp_path / name, "--min-count", 9).out
    assert gzip.decompress((tmp_path / "a.dat.gz").read_bytes()).decode() == printed
    assert list(sqlite.baskets().values()) == [sorted(line.split()) for line in printed.splitlines()] * 2
    assert command("generate", "big").status == 2


def test_a_window_that_holds_no_basket_points_to_as_of(db, command):
    db.sql("CREATE TABLE lines (bill integer, sku text, day date)")
    db.sql("INSERT INTO lines VALUES (1, 'a', '2020-01-01')")
    columns = ("--table", "lines", "--basket", "bill", "--item", "sku", "--time", "day", "--min-count", 1)
    assert "--as-of" in command("attach", db.target, *columns, "--window", "30d").err
    assert "--as-of" in command("init", db.target, "--space", "week", "--min-count", 1, "--window", "7d").err
    assert (
        "--as-of"
        not in command(
            "init", db.target, "--space", "b", "--min-count", 1, "--window", 5, "--where", "bill = 2"
        ).err
    )
