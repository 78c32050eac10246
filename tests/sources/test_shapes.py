"""Keys of several columns, arrays, wide tables, groups, returns and names."""

import json
from contextlib import closing
from pathlib import Path

import pytest

import fpstore
from tests.sources.shop import add_order, assert_baskets, attach_shop, make_shop, triggers_are
from tests.store.test_formats import restore


def test_a_key_of_several_columns_keeps_tenants_apart(db):
    db.sql("CREATE TABLE heads (shop text, n integer, state text, PRIMARY KEY (shop, n))")
    db.sql("CREATE TABLE lines (shop text, n integer, sku text)")
    db.sql("""INSERT INTO heads VALUES ('x', 1, 'ok'), ('y"', 1, 'ok'), ('x', 2, 'ok')""")
    db.sql("""INSERT INTO lines VALUES ('x', 1, 'a'), ('x', 1, 'b'), ('y"', 1, 'c'), (NULL, 1, 'd')""")
    join = "heads ON heads.shop = lines.shop AND heads.n = lines.n"
    with fpstore.attach(
        db.target, "lines", ["shop", "n"], "sku", where="state = 'ok'", join=join, min_count=1
    ) as store:
        assert_baskets(db, store, "ab c")
        assert [json.loads(key) for key in store.tids(["c"])] == [['y"', 1]]
        db.sql("UPDATE lines SET n = 2 WHERE sku = 'b'")
        assert_baskets(db, store, "a b c")
        db.sql("UPDATE heads SET state = 'no' WHERE shop <> 'x'")
        assert_baskets(db, store, "a b")
        assert store.verify().problems == ()


@pytest.mark.parametrize("kind", ["text", "json", "jsonb", "text[]"])
def test_an_array_gives_its_elements(db, kind):
    is_native = kind == "text[]" and not db.is_sqlite
    spelled = list if is_native else json.dumps
    db.sql(f"CREATE TABLE posts (id integer PRIMARY KEY, tags {'text' if db.is_sqlite else kind})")
    for number, tags in enumerate([["python", "django"], ["python", None, 'a "b", {c}'], []]):
        db.sql("INSERT INTO posts VALUES (?, ?)", number, spelled(tags))
    with fpstore.attach(db.target, "posts", "id", "tags", min_count=1) as store:
        assert_baskets(db, store, [["python", "django"], ["python", 'a "b", {c}'], []])
        db.sql("UPDATE posts SET tags = ? WHERE id = 1", spelled(["7"]) if is_native else "[7]")
        db.sql("UPDATE posts SET tags = NULL WHERE id = 0")
        assert_baskets(db, store, [[], ["7"], []])
        assert store.verify().problems == ()


def test_a_text_that_only_looks_like_an_array_is_one_item(db):
    make_shop(db, "ab")
    db.sql("UPDATE products SET sku = '[sale] tea' WHERE sku = 'a'")
    with attach_shop(db) as store:
        assert_baskets(db, store, [["[sale] tea", "b"]])


def test_several_item_columns_and_attributes(db):
    db.sql('CREATE TABLE wide (id integer PRIMARY KEY, p1 text, p2 text, "Size" integer, town text)')
    db.sql("INSERT INTO wide VALUES (1, 'tea', 'jam', 2, 'Ulm'), (2, NULL, 'tea', NULL, 'Ulm')")
    with fpstore.attach(db.target, "wide", "id", ["p1", "p2"], attribute="size", min_count=1) as store:
        fpstore.create(db.target, "wide", attribute=["Size", "town"], min_count=1).close()
        assert_baskets(db, store, [["tea", "jam", "Size=2"], ["tea"]])
        db.sql("UPDATE wide SET p2 = 'egg', town = 'Bonn' WHERE id = 2")
        assert_baskets(db, store, [["tea", "jam", "Size=2"], ["egg"]])
        assert_baskets(db, store, [["Size=2", "town=Ulm"], ["town=Bonn"]], "wide")


def test_no_rule_or_offer_pairs_an_item_with_its_own_group(db):
    make_shop(db, "ac ac ac b")

    def pairs():
        store.sync()
        listed = {(rule.antecedent, rule.consequent) for rule in store.rules(0)}
        stored = {(*left, right) for left, right in db.rules() if len(left) == 1}
        assert all(pair in stored for pair in [("a", "c"), ("c", "a")]) and listed
        return stored

    with attach_shop(db, level="kind", min_confidence=0) as store:
        assert ("a", "kind=drink") in pairs() and ("a", "kind=food") not in pairs()
        assert {offer.item for offer in store.recommend(["a"])} == {"c", "kind=drink"}
        db.sql("UPDATE products SET kind = 'drink' WHERE sku = 'a'")
        db.sql("UPDATE products SET kind = 'food' WHERE sku = 'c'")
        assert ("a", "kind=food") in pairs() and ("a", "kind=drink") not in pairs()
        assert {offer.item for offer in store.recommend(["a"])} == {"c", "kind=food"}


def test_one_sync_serves_spaces_with_their_own_items(db, command):
    make_shop(db)
    with attach_shop(db, label="name") as store:
        assert (
            command("init", db.target, "--space", "k", "--item", "products.kind", "--min-count", 1).status
            == 0
        )
        db.sql("UPDATE products SET kind = 'toy' WHERE sku = 'b'")
        add_order(db, 4, "d")
        assert_baskets(db, store, "ab ab ac d")
        db.assert_exact([["food", "toy"], ["food", "toy"], ["food", "drink"], ["drink"]], 1, "k")
        assert db.view("fp_labels", "label", "k") == []
        with fpstore.open(db.target, "k") as other:
            other.set(item="sku", level="kind")
        assert len(db.view("fp_labels", "label", "k")) == len(db.view("fp_groups", "item", "k")) == 4
        assert store.verify(every_space=True).problems == ()


def test_a_return_cancels_its_sale(db):
    make_shop(db, "ab ab c")
    with attach_shop(db, quantity="quantity") as store:
        db.sql("INSERT INTO lines VALUES (2, 98, -1, 2), (3, 99, -1, 2), (1, 100, -1, 2)")
        assert_baskets(db, store, "ab a")
        db.sql("UPDATE lines SET quantity = 2 WHERE quantity = 1")
        assert_baskets(db, store, "ab ab c")


def test_names_stay_current_and_commands_take_them(db, command):
    make_shop(db)

    def names():
        store.sync()
        return dict(db.view("fp_labels", "item, label"))

    with attach_shop(db, label="name") as store:
        assert names() == {"a": "Product A", "b": "Product B", "c": "Product C"}
        db.sql("UPDATE products SET name = 'Tea' WHERE sku IN ('a', 'd')")
        db.sql("UPDATE products SET name = NULL WHERE sku = 'b'")
        assert names() == {"a": "Tea", "c": "Product C"}
        assert store.support(["Tea", "product c"]) == 1
        assert "Product B" not in (told := command("bought-with", db.target, "Tea").out) and "b" in told
        add_order(db, 4, "d")
        assert names()["d"] == "Tea"
        outcome = command("support", db.target, "Tea")
        assert outcome.status == 2 and "2 items are called 'Tea'" in outcome.err
        with pytest.raises(fpstore.InputError, match="keep these names current"):
            store.label("kind")


def test_a_name_on_the_lines_is_the_commonest(db):
    db.sql("CREATE TABLE lines (order_id integer, sku text, title text)")
    db.sql("INSERT INTO lines VALUES (1, 'a', 'Tea'), (2, 'a', 'Tea'), (3, 'a', 'damaged')")
    with fpstore.attach(db.target, "lines", "order_id", "sku", label="title") as store:
        for number, name in ((4, "Tea"), (5, "Tea"), (6, "Tisane"), (7, "Tisane")):
            db.sql("INSERT INTO lines VALUES (?, 'a', 'Tisane')", number)
            store.sync()
            assert db.view("fp_labels", "label") == [(name,)]


def test_a_store_of_format_1_on_an_array_column_gets_its_elements(db):
    """Release 1.0.0 attached to posts (id, tags), with the rows {python,django} and {python}."""
    restore(db, 1, Path(__file__).parent / "array_column")
    assert [len(items) for items in db.classes()] == [1, 1]
    with fpstore.open(db.target) as store:
        db.sql("INSERT INTO posts VALUES (3, ?)", db.array(["django"]))
        assert_baskets(db, store, [["python", "django"], ["python"], ["django"]])
        db.sql("DELETE FROM posts WHERE id = 2")
        assert store.status().pending == 1
        assert_baskets(db, store, [["python", "django"], ["django"]])
        assert store.verify().problems == ()


@pytest.mark.parametrize("name", ["a;\n\nb", "$fpstore$", "a'b\"c\\", "a?b %s :c", "{{ a }}"])
def test_any_name_for_tables_and_columns(db, name):
    lines, goods, key = ('"' + f"{name}{end}".replace('"', '""') + '"' for end in "123")
    with closing(db.connect()) as connection:
        connection.execute(f"CREATE TABLE {lines} ({key} integer, good integer)")
        connection.execute(f"CREATE TABLE {goods} ({key} integer PRIMARY KEY, {goods} text UNIQUE)")
        connection.execute(f"INSERT INTO {goods} VALUES (1, 'a'), (2, 'b')")
        join = f"{goods} ON {goods}.{key} = good"
        with fpstore.attach(db.target, f"{name}1", key, goods, join=join, label=goods, min_count=1) as store:
            connection.execute(f"INSERT INTO {lines} VALUES (1, 1), (1, 2), (2, 1)")
            assert_baskets(db, store, "ab a")
            connection.execute(f"UPDATE {goods} SET {goods} = 'z' WHERE {key} = 1")
            assert_baskets(db, store, "zb z")
            assert triggers_are(db, store, "ok") and store.verify().problems == ()
            store.uninstall()
