"""A shop of four tables under random edits, and what its plain join holds. Imports nothing of fpstore."""

from collections import Counter, defaultdict, namedtuple
from contextlib import suppress

import psycopg

from tests.clients import Client

JOINS = [
    "orders ON orders.id = lines.order_id",
    "products ON products.id = lines.product_id",
    "kinds ON kinds.id = products.kind_id",
]
UNFIT = "x" * 501

Line = namedtuple("Line", "order day buyer country sku name kind aisle quantity")

_TABLES = {
    "orders": "id integer PRIMARY KEY, status text, at {time}, buyer integer, country text, note text",
    "products": "id integer PRIMARY KEY, sku text, name text, kind_id integer, stock integer",
    "kinds": "id integer PRIMARY KEY, kind text, aisle text",
    "lines": "id integer PRIMARY KEY, order_id integer, product_id integer, quantity integer, title text",
}


def noon(day):
    return f"2020-01-{day:02} 12:00:00+00:00"


class RandomShop:
    """It has no foreign keys, so rows dangle and are joined again."""

    def __init__(self, db, rng, skus="abcdef"):
        self.db, self.rng, self.today = db, rng, 8
        self.writers, self._is_open = [Client(db.target), Client(db.target)], False
        self._sizes = {"orders": 20, "products": 8, "kinds": 4, "lines": 70}
        self._values = {
            "status": lambda: rng.choice(["paid"] * 5 + ["cancelled", None]),
            "at": lambda: None if rng.random() < 0.05 else noon(self.today - rng.choice([-1, 0, 0, 1, 2, 5])),
            "buyer": lambda: rng.randrange(9),
            "country": lambda: rng.choice(["de", "fr"]),
            "sku": lambda: rng.choice([*skus, *skus, None]),
            "kind": lambda: rng.choice([*"KLMKLM", None]),
            "aisle": lambda: rng.choice("XY"),
            "quantity": lambda: rng.choice([1, 1, 1, 1, 2, -1, 0]),
            "stock": lambda: rng.randrange(9),
            **{name: lambda: rng.choice([*"PQRS", None]) for name in ("name", "title", "note")},
            **{f"{table[:-1]}_id": lambda table=table: self._id(table) for table in _TABLES},
        }
        for table, columns in _TABLES.items():
            db.sql(f"CREATE TABLE {table} ({columns.format(time='text' if db.is_sqlite else 'timestamptz')})")
        if rng.random() < 0.7:
            for table, column in (("lines", "order_id"), ("lines", "product_id"), ("products", "kind_id")):
                db.sql(f"CREATE INDEX by_{column} ON {table} ({column})")
        for writer in self.writers * (not db.is_sqlite):
            writer.sql("SET lock_timeout = 5")

    def close(self):
        for writer in self.writers:
            writer.close()

    def fill(self):
        for table, size in self._sizes.items():
            for number in range(size - 1):
                self._put(self.db, table, number)

    def _id(self, table):
        return self.rng.randrange(self._sizes[table])

    def _columns(self, table):
        return [column.split()[0] for column in _TABLES[table].split(", ")][1:]

    def _put(self, writer, table, number):
        columns = self._columns(table)
        row = f"INTO {table} VALUES (?{', ?' * len(columns)})"
        upsert = f"INSERT {row} ON CONFLICT (id) DO UPDATE SET " + ", ".join(
            f"{column} = excluded.{column}" for column in columns
        )
        statement = f"REPLACE {row}" if writer.is_sqlite and self.rng.random() < 0.5 else upsert
        writer.sql(statement, number, *(self._values[column]() for column in columns))

    def _edit(self, writer):
        rng, action = self.rng, self.rng.random()
        table = rng.choice(["lines", "lines", *_TABLES])
        number, other = self._id(table), self._id(table)
        some = f"id BETWEEN {number} AND {number + rng.choice([0, 0, 0, 3])}"
        if action < 0.4:
            self._put(writer, table, number)
        elif action < 0.8:
            column = rng.choice(self._columns(table))
            writer.sql(f"UPDATE {table} SET {column} = ? WHERE {some}", self._values[column]())
        elif action < 0.9:
            writer.sql(f"DELETE FROM {table} WHERE id = {number}")
        elif writer.is_sqlite:
            writer.sql(f"UPDATE OR REPLACE {table} SET id = {other} WHERE id = {number}")
        else:
            writer.sql(f"UPDATE {table} SET id = {other} WHERE id = {number}")

    def edit(self):
        """On PostgreSQL the second writer's transaction may stay open, across any number of syncs."""
        for _ in range(self.rng.randint(1, 6)):
            writer = self.rng.choice(self.writers)
            in_transaction = writer is self.writers[1]
            if in_transaction:
                if not self._is_open:
                    writer.sql("BEGIN")
                self._is_open = True
                writer.sql("SAVEPOINT edit")
            elif self.db.is_sqlite:
                self.settle()
            with suppress(psycopg.errors.LockNotAvailable, psycopg.errors.UniqueViolation):
                self._edit(writer)
                continue
            if in_transaction:
                writer.sql("ROLLBACK TO edit")
        if self.db.is_sqlite or self.rng.random() < 0.5:
            self.settle()

    def settle(self):
        if self._is_open:
            self.writers[1].sql("COMMIT" if self.rng.random() < 0.85 else "ROLLBACK")
        self._is_open = False

    def lines(self, name="name"):
        """The committed lines of paid orders."""
        rows = self.db.sql(
            f"SELECT orders.id, at, buyer, country, sku, {name}, kind, aisle, quantity"
            f" FROM lines JOIN {' JOIN '.join(JOINS)} WHERE status = 'paid'"
        )
        return [Line(order, at and int(str(at)[8:10]), *rest) for order, at, *rest in rows]


def _groups_of(line, levels):
    return [f"{level}={getattr(line, level)}" for level in levels if getattr(line, level)]


def baskets_in(lines, item="sku", levels=(), nets=False, key=lambda line: line.order):
    """{key: items}. If it `nets`, a group stays with the sales of an item that stays."""
    sums = defaultdict(Counter)
    for line in lines:
        own = getattr(line, item)
        for each in (own, *_groups_of(line, levels)):
            sums[key(line)][own, each] += line.quantity if nets else 1
    baskets = {
        name: {each for (own, each), n in sold.items() if each and n > 0 and (not own or sold[own, own] > 0)}
        for name, sold in sums.items()
    }
    return {name: items for name, items in baskets.items() if items or not nets}


def groups_in(lines, item="sku", levels=()):
    chains = ([getattr(line, item), *_groups_of(line, levels)] for line in lines)
    return {
        (member, group)
        for chain in chains
        for place, member in enumerate(chain, 1)
        for group in chain[place:]
        if member not in (None, UNFIT)
    }


def assert_catalogue(db, lines, item="sku", levels=(), space="default"):
    """Each item has one of the names that its lines give it."""
    assert sorted(db.view("fp_groups", "item, group_item", space)) == sorted(groups_in(lines, item, levels))
    names = {(line.sku, line.name) for line in lines if line.sku not in (None, UNFIT) and line.name}
    stored, names = db.view("fp_labels", "item, label", space), names if item == "sku" else set()
    assert set(stored) <= names and sorted(sku for sku, _ in stored) == sorted({sku for sku, _ in names})
