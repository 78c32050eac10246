"""Plain SQL clients, as an application or an analyst would use them. They import nothing of fpstore."""

import json
import sqlite3
from fractions import Fraction

import psycopg

from tests import oracle


class Client:
    """`target` is what fpstore is given. Statements take `?` parameters, and commit at once."""

    def __init__(self, target):
        self.target = str(target)
        self.is_sqlite = "://" not in self.target
        self._connection = None

    def connect(self):
        if self.is_sqlite:
            return sqlite3.connect(self.target, isolation_level=None, timeout=60, check_same_thread=False)
        return psycopg.connect(self.target, autocommit=True)

    def close(self):
        if self._connection:
            self._connection.close()
        self._connection = None

    def sql(self, statement, *parameters):
        self._connection = self._connection or self.connect()
        if self.is_sqlite:
            return self._connection.execute(statement, parameters).fetchall()
        cursor = self._connection.execute(
            statement.replace("?", "%s") if parameters else statement, parameters or None
        )
        return cursor.fetchall() if cursor.description else []

    def value(self, statement, *parameters):
        return self.sql(statement, *parameters)[0][0]

    def array(self, items):
        return json.dumps(items) if self.is_sqlite else list(items)

    def items(self, value):
        return json.loads(value) if self.is_sqlite else value

    def itemset(self, value):
        items = self.items(value)
        assert items == sorted(set(items))
        return frozenset(items)

    def insert(self, baskets):
        statement = "INSERT INTO transactions (items) VALUES (?) RETURNING tid"
        return [self.value(statement, self.array(basket)) for basket in baskets]

    def baskets(self):
        return {
            tid: self.items(items)
            for tid, items in self.sql("SELECT tid, items FROM transactions ORDER BY tid")
        }

    def view(self, name, columns, space="default", rest=""):
        return self.sql(f"SELECT {columns} FROM {name} WHERE space = ? {rest}", space)

    def classes(self, space="default"):
        generators = {}
        for class_id, items in self.view("fp_generators", "class_id, items", space):
            generators.setdefault(class_id, []).append(self.itemset(items))
        assert all(len(set(found)) == len(found) for found in generators.values())
        rows = self.view("fp_classes", "class_id, items, support", space)
        return _unique(
            (self.itemset(items), (support, frozenset(generators[i]))) for i, items, support in rows
        )

    def class_ids(self, space="default"):
        return _unique(
            (self.itemset(items), i) for items, i in self.view("fp_classes", "items, class_id", space)
        )

    def border(self, space="default"):
        return _unique(
            (self.itemset(items), n) for items, n in self.view("fp_border", "items, support", space)
        )

    def rules(self, space="default"):
        rows = self.view(
            "fp_rules", "antecedent, consequent, support, antecedent_support, consequent_support", space
        )
        return _unique(((self.itemset(row[0]), row[1]), row[2:]) for row in rows)

    def changes(self, version, space="default"):
        rows = self.view(
            "fp_changes", "items, change, old_support, new_support", space, f"AND version = {version}"
        )
        return _unique((self.itemset(row[0]), row[1:]) for row in rows)

    def assert_exact(self, baskets, min_count, space="default", floor=Fraction(4, 5)):
        assert self.view("fp_status", "transactions, min_count", space) == [(len(baskets), min_count)]
        assert self.classes(space) == oracle.classes(baskets, min_count)
        assert self.border(space) == oracle.border(baskets, min_count, floor)


def _unique(pairs):
    pairs = list(pairs)
    assert len(dict(pairs)) == len(pairs), "a row is listed twice"
    return dict(pairs)
