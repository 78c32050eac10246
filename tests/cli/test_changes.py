import json

import fpstore
from fpstore.cli.output import sighting_line
from fpstore.services.sync.alerts import Sighting


def test_json_has_the_columns_of_the_view_and_the_shares(sqlite, command):
    with fpstore.create(sqlite.target, min_count=1) as store:
        store.insert([["tea"]], sync=True)
    (row,) = json.loads(command("changes", sqlite.target, "--format", "json").out)
    assert (row["items"], row.pop("old_frequency"), row.pop("new_frequency")) == (["tea"], None, 1)
    assert sqlite.view("fp_changes", ", ".join(row)) == [tuple((row | {"items": '["tea"]'}).values())]


def test_a_loser_that_gained_baskets_is_explained(sqlite, command):
    with fpstore.create(sqlite.target, min_support="50%") as store:
        store.insert([["tea"], ["jam"]], sync=True)
        store.insert([["tea"], *[["jam"]] * 7], sync=True)
        _, out, err = command("changes", sqlite.target)
        assert out.splitlines()[2].split() == ["loser", "tea", "1", "2", "threshold", "0.5000", "0.2000"]
        assert (
            "1 closed pattern crossed only because the threshold moved" in err and "compare the shares" in err
        )
        store.set(min_count=2)
        assert "no basket changed" in command("changes", sqlite.target).err
    line = sighting_line(Sighting("default", 2, "loser", ("tea",), 1, 2, 5, 0.5, 0.2, "threshold"))
    assert line.endswith("loser tea (1 = 50.0% -> 2 = 20.0%; min_count 5), only because the threshold moved")


def test_what_if_and_the_walk_take_a_target_and_a_size(sqlite, command):
    with fpstore.create(sqlite.target, min_count=1) as store:
        store.insert([["a", "b"], ["a", "c"], ["b", "c"], ["a"], ["a"], ["b"]], sync=True)
        assert {row.items for row in store.what_if(max_size=1).all} == {("a", "b"), ("a", "c"), ("b", "c")}
        assert (
            store.what_if(target_patterns=1).min_count
            == store.walk(steps=1, target_patterns=1)[0].min_count
            == 4
        )
    assert "min_count 4" in command("what-if", sqlite.target, "--target-patterns", 1).err
    assert "3 classes" in command("what-if", sqlite.target, "--max-size", 1).err
    walked = command(
        "walk", sqlite.target, "--steps", 1, "--target-patterns", 1, "--counts", "--format", "json"
    )
    assert json.loads(walked.out)[0]["min_count"] == 4
