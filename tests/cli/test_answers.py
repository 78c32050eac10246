import csv
import io
import json

import pandas as pd
import pytest

import fpstore

NUT, FORMULA = 'nut, "raw"', "=1+1"


@pytest.fixture
def shop(db):
    lines = [(1, "a"), (1, NUT), (2, "a"), (2, NUT), (2, FORMULA), (3, "a"), (3, FORMULA), (4, "tea")]
    frame = pd.DataFrame(lines, columns=["bill", "sku"]).assign(
        name=lambda f: f.sku.map({"a": "Apple\x1b[0m"})
    )
    fpstore.load(db.target, frame, basket="bill", item="sku", label="name", min_count=2).close()
    return db.target


def test_patterns_have_the_views_columns_and_labels(shop, db, command):
    rows = json.loads(command("patterns", shop, "--format", "json", "--containing", NUT).out)
    class_id = db.class_ids()[frozenset(["a", NUT])]
    assert rows[0].pop("items_labels") == ["Apple\x1b[0m", NUT]
    assert rows == [{"class_id": class_id, "items": ["a", NUT], "size": 2, "support": 2, "frequency": 0.5}]
    assert command("patterns", shop, "--top", 1).out.splitlines()[2].startswith(r"Apple\x1b[0m (a)")
    counts = [
        command("patterns", shop, "--kind", kind, "--count").out for kind in ("closed", "maximal", "all")
    ]
    assert counts == ["3\n", "2\n", "5\n"]


def test_rules_state_their_default_and_export_safely(shop, command):
    status, out, err = command("rules", shop, "--format", "csv", "--antecedent", "a")
    assert (status, "10% confidence" in err) == (0, True)
    assert {row["consequent"] for row in csv.DictReader(io.StringIO(out))} == {NUT, "'" + FORMULA}
    status, out, err = command("rules", shop, "--min-confidence", "1", "--sort", "jaccard", "--every-rule")
    assert (out.split("\n")[0].split()[-1], out.count("\n"), err) == ("jaccard", 4, "")


def test_recommend_and_support(shop, command):
    offers = json.loads(command("recommend", shop, "a", NUT, "--format", "json").out)
    assert [(offer["item"], offer["antecedent"]) for offer in offers] == [(FORMULA, ["a"])]
    assert command("support", shop, NUT, FORMULA) == (0, "1\n", "")
    baskets = json.loads(command("support", shop, FORMULA, "--baskets", "--format", "json").out)
    assert [basket["source_key"] for basket in baskets] == ["2", "3"]


def test_empty_answers_keep_their_columns_and_say_why(shop, command):
    for name, *arguments in (
        ("patterns", "--min-size", 5),
        ("rules", "--min-lift", 9),
        ("recommend", "a", NUT, FORMULA),
    ):
        status, out, err = command(name, shop, *arguments)
        assert (status, out.count("\n"), "support" in out) == (0, 2, True)
        assert "the commonest item, 'a', is in 3 of 4 baskets" in err


def test_a_misspelt_item_and_a_queued_change_are_mentioned(shop, db, command):
    db.insert([["tea"]])
    status, out, err = command("support", shop, "Tea")
    assert (status, out) == (0, "0\n")
    assert "did you mean 'tea'?" in err and "1 queued change" in err


def test_an_empty_store_answers(db, command):
    command("init", db.target, "--min-support", "1%")
    for name, *arguments in (("patterns",), ("rules",), ("recommend", "a"), ("support", "a", "--baskets")):
        assert command(name, db.target, *arguments, "--format", "json")[:2] == (0, "[]\n")


def test_a_cart_of_rare_or_unsold_items_is_not_told_to_lower_the_confidence(shop, command):
    assert "none of its items is in more than 1 basket; lower the" in command("recommend", shop, "tea").err
    assert command("recommend", shop, "zinc").err.endswith("is in any basket of this space\n")


def test_bought_with_lists_partners_or_says_why_there_are_none(shop, command):
    rows = json.loads(command("bought-with", shop, NUT, "--format", "json").out)
    assert [(row["partner"], row["partner_label"], row["support"]) for row in rows] == [
        ("a", "Apple\x1b[0m", 2)
    ]
    assert command("bought-with", shop, "a", "--top", 1).out.count("\n") == 3
    assert "'tea' is in 1 basket, and no other item" in command("bought-with", shop, "tea").err
    assert command("bought-with", shop, "a", "--top", 0).status == 2
    command("set", shop, "--partners", 3)
    assert command("recommend", shop, "tea").err.startswith("nothing to offer")


@pytest.mark.parametrize("settings", [{}, {"partners": 2, "min_confidence": 0}])
def test_a_display_name_stands_for_its_item_unless_several_have_it(db, command, settings):
    names = {"1": "CAFÉ MUG", "2": "Jam", "3": "Tin", "4": "Tin", "5": "2"}
    lines = [(bill, sku, names[sku]) for bill, skus in enumerate(["12", "123", "345"]) for sku in skus]
    frame = pd.DataFrame(lines, columns=["bill", "sku", "name"])
    with fpstore.load(
        db.target, frame, basket="bill", item="sku", label="name", min_count=2, **settings
    ) as store:
        for name in ("CAFÉ MUG", "café mug"):
            assert store.recommend([name]) == store.recommend(["1"]) != []
            assert store.bought_with(name) == store.bought_with("1") != []
            assert store.rules(antecedent=name) == store.rules(antecedent="1") != []
            assert store.patterns(containing=name) == store.patterns(containing="1") != []
        assert store.support(["2"]) == store.support(["jam"]) == 2
        assert store.recommend(["Jam"]).labels == {"1": "CAFÉ MUG", "2": "Jam"}
    assert command("support", db.target, "Jam") == (0, "2\n", "")
    status, _, err = command("recommend", db.target, "Tin")
    assert (status, "give one of their codes: '3', '4'" in err) == (2, True)


def test_the_demos_product_page_follows_the_orders(command, tmp_path):
    pages = command("demo", tmp_path).out.split("partner ")[1:]
    assert [page.splitlines()[2].split("  ")[1].strip() for page in pages] == ["coffee", "iced tea"]


def test_a_role_with_only_the_views_can_serve_a_product_page(postgresql, command):
    db = postgresql
    with fpstore.create(db.target, min_count=2, partners=3) as store:
        store.insert([["tea", "jam"]] * 2, sync=True)
        store.insert([["tea"]])
    db.sql("CREATE ROLE page_reader LOGIN")
    for (view,) in db.sql("SELECT viewname FROM pg_views WHERE schemaname = 'public'"):
        db.sql(f"GRANT SELECT ON {view} TO page_reader")
    url = db.target.replace("postgres@", "page_reader@")
    for name in ("recommend", "bought-with"):
        served = command(name, url, "tea")
        assert served == command(name, db.target, "tea")
        assert (served.status, "jam" in served.out, "1 queued change" in served.err) == (0, True, True)
        nothing = command(name, url, "Green tea")
        assert (nothing.status, "by their codes" in nothing.err) == (0, True)
    refused = command("patterns", url)
    assert (refused.status, "needs SELECT on fpstore_*" in refused.err) == (1, True)
