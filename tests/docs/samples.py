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


def make_tables(db):
    db.sql(
        "CREATE TABLE order_lines"
        " (order_id integer, sku text, description text, created_at timestamp, status text)"
    )
    rows = (f"({key}, '{item}', '{item.title()}', '{day}', 'paid')" for key, item, day in _LINES)
    db.sql(f"INSERT INTO order_lines VALUES {', '.join(rows)}")
    db.sql("CREATE TABLE products AS SELECT DISTINCT sku AS code, upper(sku) AS name FROM order_lines")
