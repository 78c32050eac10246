"""A real Django project attaches as it is, and goes on migrating."""

import os
import shlex
import shutil
import subprocess
import sys
from pathlib import Path

import pytest
from django.db.backends.sqlite3.base import DatabaseWrapper

import fpstore
from tests.docs.pages import blocks
from tests.sources.shop import assert_baskets, triggers_are

MANUAL = Path(__file__).parents[2] / "docs" / "attach.md"
SELL = """
from shop.models import *
def sell(skus):
    order = Order.objects.create()
    for sku in skus:
        product, _ = Product.objects.get_or_create(sku=sku, defaults={"name": sku.upper()})
        order.lines.create(product=product)
    return order
"""
MIGRATE = """
from django.core.management import call_command
call_command("makemigrations", "shop", interactive=False)
call_command("migrate")
"""
# A new column and a changed one in each table, and wider keys.
NEW_MODELS = {
    "max_length=20": "max_length=40",
    "    stock = models.IntegerField(default=0)": "    weight = models.FloatField(default=1)",
    "max_length=10,": "max_length=30,",
    "    updated_at": "    id = models.BigAutoField(primary_key=True)\n"
    "    note = models.TextField(default='')\n    updated_at",
    "    quantity = models.IntegerField(default=1)": "    quantity = models.BigIntegerField(default=1)\n"
    "    gift = models.BooleanField(default=False)",
}


def test_orders_lines_and_products(db, tmp_path, command):
    project = shutil.copytree(Path(__file__).parent / "django_shop", tmp_path / "project")

    def django(script):
        done = subprocess.run(
            [sys.executable, project / "manage.py", "shell", "-c", f"exec({SELL + script!r}, {{}})"],
            env=os.environ | {"SHOP_DB": db.target, "PYTHONDONTWRITEBYTECODE": "1"},
            capture_output=True,
            text=True,
        )
        assert done.returncode == 0, done.stderr

    django(MIGRATE + "sell('ab'), sell('ab'), sell('ac')")
    outcome = command(*django_arguments(db), "--min-count", 1)
    assert outcome.status == 0 and "no index" not in outcome.err
    with fpstore.open(db.target) as store:
        django("Product.objects.update(stock=3); [order.save() for order in Order.objects.all()]")
        assert store.status().pending == 0
        assert_baskets(db, store, "ab ab ac")

        models = project / "shop" / "models.py"
        text = models.read_text()
        for old, new in NEW_MODELS.items():
            assert text.count(old) == 1
            text = text.replace(old, new)
        models.write_text(text)
        django(MIGRATE + "sell('cd'); Order.objects.filter(id=1).update(status='cancelled')")
        assert_baskets(db, store, "ab ac cd")
        assert triggers_are(db, store, "ok")

        django("Order.objects.get(id=2).delete(); Product.objects.filter(sku='c').update(name='Tea')")
        assert_baskets(db, store, "ac cd")
        assert store.support(["Tea"]) == 2 and store.verify().problems == ()


def test_djangos_connection_is_refused_by_name(sqlite):
    connection = DatabaseWrapper({"NAME": sqlite.target})
    with pytest.raises(fpstore.InputError, match="not django's DatabaseWrapper"):
        fpstore.open(connection)
    with fpstore.create(sqlite.target) as store, pytest.raises(fpstore.InputError, match="not django's"):
        store.sync(connection=connection)


def django_arguments(db):
    """The manual's command."""
    (text,) = (text for _, text in blocks(MANUAL) if "shop_orderline" in text)
    return shlex.split(text.replace("\\\n", " ").replace("$DB", db.target))[1:]
