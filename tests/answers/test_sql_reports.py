from pathlib import Path

import pytest

import fpstore

REPORTS = Path(__file__).parents[2] / "sql" / "reports"
BASKETS = [["milk", "bread", "jam"]] * 3 + [["milk", "bread"], ["milk", "tea"], ["milk", "tea"], ["egg"]]


def test_every_report_gives_the_right_rows(db):
    with fpstore.create(
        db.target, min_count=3, min_confidence="50%", border_floor="50%", partners=2
    ) as store:
        store.insert(BASKETS, sync=True)
        fpstore.create(db.target, "other", min_count=1, min_confidence=0).close()
        offers, rules = store.recommend(["milk", "bread"]), store.rules()
    db.sql("INSERT INTO fpstore_labels (hierarchy, item, label) VALUES (-1, 'bread', 'Rye loaf')")
    paths = [*REPORTS.glob("*.sql"), *REPORTS.glob(f"{'sqlite' if db.is_sqlite else 'postgresql'}/*.sql")]
    rows = {path.stem: db.sql(path.read_text()) for path in paths}

    assert [(db.items(items), n, names) for items, n, _, names in rows.pop("top_patterns")] == [
        (["bread", "milk"], 4, "Rye loaf + milk"),
        (["bread", "jam", "milk"], 3, "Rye loaf + jam + milk"),
    ]
    best = rows.pop("best_rules")
    assert [row[6] for row in best] == pytest.approx([rule.leverage for rule in rules])
    assert ("Rye loaf", "jam") in [(row[-1], row[1]) for row in best]
    assert rows.pop("bought_with") == [("bread", 4, "Rye loaf"), ("jam", 3, None)]
    assert [(db.items(items), *rest) for items, *rest in rows.pop("almost_frequent")] == [
        (["tea"], 2, 1, "tea")
    ]
    assert [(row[0], row[3], row[-1]) for row in rows.pop("latest_changes")] == [
        ("winner", 6, "milk"),
        ("winner", 4, "Rye loaf + milk"),
        ("winner", 3, "Rye loaf + jam + milk"),
    ]
    assert [(row[0], row[5]) for row in rows.pop("recommend")] == [(o.item, o.confidence) for o in offers]
    assert rows.pop("product_page") == [("bread", "Rye loaf", 4, 4 / 6, 7 / 6), ("jam", None, 3, 0.5, 7 / 6)]
    assert rows.pop("support") == [(4,)]
    assert not rows, "a report has no test"
