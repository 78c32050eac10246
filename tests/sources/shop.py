"""A small shop of orders, lines and products."""

import fpstore
from tests.oracle import baskets_of

JOINS = ["orders ON orders.id = lines.order_id", "products ON products.id = lines.product_id"]


def make_shop(db, text="ab ab ac", indexed=True):
    """The products a and b are food and c and d drink, named Product A and so on."""
    db.sql("CREATE TABLE orders (id integer PRIMARY KEY, status text DEFAULT 'paid', buyer text, note text)")
    db.sql("CREATE TABLE products (id integer PRIMARY KEY, sku text, name text, kind text, stock integer)")
    db.sql(
        "CREATE TABLE lines (order_id integer REFERENCES orders ON DELETE CASCADE,"
        " product_id integer REFERENCES products ON DELETE CASCADE ON UPDATE CASCADE,"
        " quantity integer DEFAULT 1, price numeric DEFAULT 2)"
    )
    for column in ("order_id", "product_id") * indexed:
        db.sql(f"CREATE INDEX lines_{column} ON lines ({column})")
    for sku, kind in zip("abcd", ["food", "food", "drink", "drink"], strict=True):
        db.sql("INSERT INTO products VALUES (?, ?, ?, ?, 0)", ord(sku), sku, f"Product {sku.upper()}", kind)
    for number, basket in enumerate(baskets_of(text), 1):
        add_order(db, number, basket)


def add_order(db, number, skus):
    db.sql("INSERT INTO orders (id, buyer) VALUES (?, ?)", number, f"buyer {number % 2}")
    for sku in skus:
        db.sql("INSERT INTO lines (order_id, product_id) VALUES (?, ?)", number, ord(sku))


def attach_shop(db, **options):
    usual = {"table": "lines", "basket": "order_id", "item": "sku", "join": JOINS, "min_count": 1}
    return fpstore.attach(db.target, **usual | options)


def shop_arguments(db):
    joins = [word for join in JOINS for word in ("--join", join)]
    return ["attach", db.target, "--table", "lines", "--basket", "order_id", "--item", "products.sku", *joins]


def assert_baskets(db, store, baskets, space="default"):
    store.sync()
    db.assert_exact(baskets_of(baskets) if isinstance(baskets, str) else baskets, 1, space)


def triggers_are(db, store, state):
    return [store.status().triggers] == [state] == [row[0] for row in db.view("fp_status", "triggers")]
