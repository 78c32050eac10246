import json

import fpstore


def test_too_many_itemsets_are_compared_by_their_closed_patterns(sqlite, command):
    with fpstore.create(sqlite.target, min_count=1) as store:
        store.insert([range(30), [1]], sync=True, occurred_at=["2025-01-01", "2025-02-01"])
    status, out, err = command("compare", sqlite.target, "2025-01", "2025-02", "--format", "json")
    assert status == 0 and "only closed patterns" in err
    assert sorted(len(row["items"]) for row in json.loads(out)) == [1, 30]

    status, _, err = command("compare", sqlite.target, "2025-01", "2025-03")
    assert status == 2 and "no baskets in 2025-03" in err and "closed" not in err
