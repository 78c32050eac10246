"""The examples of docs/attach.md run. test_django.py runs the one for Django."""

import json
import sqlite3
from contextlib import closing

import pytest

from tests.docs.pages import ROOT, blocks
from tests.docs.test_examples import reader  # noqa: F401

EXAMPLES = blocks(ROOT / "docs" / "attach.md")


def test_the_shops_commands(reader, db, monkeypatch):  # noqa: F811
    for statement in (
        "CREATE TABLE products (id integer PRIMARY KEY, sku text, name text, category text)",
        "CREATE TABLE orders (id integer PRIMARY KEY, status text, customer_id integer, country text,"
        " created_at timestamp DEFAULT CURRENT_TIMESTAMP)",
        "CREATE TABLE order_lines (order_id integer, product_id integer, quantity integer, price numeric)",
        "INSERT INTO products VALUES (1, 'tea', 'Green tea', 'drinks'), (2, 'jam', 'Plum jam', 'spreads')",
        "INSERT INTO orders (id, status, country)"
        " VALUES (1, 'paid', 'DE'), (2, 'paid', 'FR'), (3, 'shipped', 'DE')",
        "INSERT INTO order_lines SELECT orders.id, products.id, 1, 2.5 FROM orders, products",
    ):
        db.sql(statement)
    monkeypatch.setenv("DB", db.target)
    for language, text in EXAMPLES:
        if language == "sh" and "shop_orderline" not in text:
            reader.sh(text)
            assert "bought-with" not in text or "Plum jam" in reader.printed
    counts = dict(db.sql("SELECT space, transactions FROM fp_status"))
    assert counts == {"default": 3, "categories": 3, "levels": 2}


def test_the_sqlite_settings_take_the_lock_at_once_and_wait_for_it(reader):  # noqa: F811
    def assert_locked(timeout):
        assert timeout == 30_000
        with (
            closing(sqlite3.connect("shop.db", timeout=0)) as other,
            pytest.raises(sqlite3.OperationalError, match="locked"),
        ):
            other.execute("BEGIN IMMEDIATE")

    for language, text in EXAMPLES:
        if language == "python":
            reader.python(text)
    with reader.names["engine"].begin() as connection:
        assert_locked(connection.exec_driver_sql("PRAGMA busy_timeout").scalar())
    reader.names["engine"].dispose()
    # The Django project of the tests has these too.
    options = reader.names["DATABASES"]["default"]["OPTIONS"]
    assert json.dumps(options) in (ROOT / "tests/sources/django_shop/manage.py").read_text()
