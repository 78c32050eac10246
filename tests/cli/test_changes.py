import json

import fpstore


def test_json_has_the_columns_of_the_view(sqlite, command):
    with fpstore.create(sqlite.target, min_count=1) as store:
        store.insert([["tea"]], sync=True)
    (row,) = json.loads(command("changes", sqlite.target, "--format", "json").out)
    assert row["items"] == ["tea"]
    assert sqlite.view("fp_changes", ", ".join(row)) == [tuple((row | {"items": '["tea"]'}).values())]
