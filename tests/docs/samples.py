"""Small made-up versions of the files and tables that the examples name."""

import random
from pathlib import Path

_PRODUCTS = ["milk", "bread", "yogurt", "butter", "curd", "tea"]
_RANDOM = random.Random(1)
_BASKETS = [_RANDOM.sample(_PRODUCTS, _RANDOM.randint(1, 4)) for _ in range(60)]
_LINES = [(key, item, f"2025-01-{key % 28 + 1:02}") for key, items in enumerate(_BASKETS) for item in items]


def write_files():
    def write(name, *rows):
        Path(name).write_text("".join(f"{row}\n" for row in rows))

    Path("sales").mkdir()
    for name in ("baskets.csv", "groceries.csv"):
        write(name, *map(",".join, _BASKETS))
    write(
        "sales/january.csv",
        "InvoiceNo,StockCode,Description,Quantity,InvoiceDate",
        *(f"{key},{item[:3]},{item},1,{day}" for key, item, day in _LINES),
    )
    write("bakery.csv", "Date,Time,Transaction,Item", *(f"{d},09:30,{k},{i}" for k, i, d in _LINES))
    write("members.csv", "member,date,product", *(f"{k},{d},{i}" for k, i, d in _LINES))


def make_shop(db):
    """Of 60 orders, a third each have the first three products, the first two, and the last."""
    db.sql("CREATE TABLE products (id integer PRIMARY KEY, sku text, name text)")
    db.sql("CREATE TABLE orders (id integer PRIMARY KEY, status text, created_at timestamptz)")
    db.sql("CREATE TABLE order_lines (order_id integer, product_id integer)")
    db.sql(
        "INSERT INTO products VALUES"
        " (1, '22423', 'Cake stand'), (2, '22699', 'Teacup'), (3, '23245', 'Cake tin'), (4, '1', 'Lamp')"
    )
    orders = (f"({key}, 'paid', CURRENT_TIMESTAMP)" for key in range(60))
    lines = (f"({key}, {product})" for key in range(60) for product in ((1, 2, 3), (1, 2), (4,))[key % 3])
    db.sql(f"INSERT INTO orders VALUES {', '.join(orders)}")
    db.sql(f"INSERT INTO order_lines VALUES {', '.join(lines)}")
