from pathlib import Path

import pytest

import fpstore

REPORTS = Path(__file__).parents[2] / "sql" / "reports"
BASKETS = [["milk", "bread", "jam"]] * 3 + [["milk", "bread"], ["milk", "tea"], ["milk", "tea"], ["egg"]]


def test_every_report_gives_the_right_rows(db):
    with fpstore.create(db.target, min_count=3, min_confidence="50%", border_floor="50%") as store:
        store.insert(BASKETS, sync=True)
        fpstore.create(db.target, "other", min_count=1, min_confidence=0).close()
        offers, rules = store.recommend(["milk", "bread"]), store.rules()
    paths = [*REPORTS.glob("*.sql"), *REPORTS.glob(f"{'sqlite' if db.is_sqlite else 'postgresql'}/*.sql")]
    rows = {path.stem: db.sql(path.read_text()) for path in paths}

    assert [(db.items(items), n) for items, n, _ in rows.pop("top_patterns")] == [
        (["bread", "milk"], 4),
        (["bread", "jam", "milk"], 3),
    ]
    assert [row[-1] for row in rows.pop("best_rules")] == pytest.approx([rule.leverage for rule in rules])
    assert rows.pop("bought_with") == [("bread", 4), ("jam", 3)]
    assert [(db.items(items), *rest) for items, *rest in rows.pop("almost_frequent")] == [(["tea"], 2, 1)]
    assert [(row[0], row[3]) for row in rows.pop("latest_changes")] == [("winner", n) for n in (6, 4, 3)]
    assert [(row[0], row[5]) for row in rows.pop("recommend")] == [(o.item, o.confidence) for o in offers]
    assert rows.pop("support") == [(4,)]
    assert not rows, "a report has no test"
