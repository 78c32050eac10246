"""What users do today: read all baskets, mine with pyfim, and replace two plain tables.

python benchmarks/remine.py DB SHARE MINER_OF_CLOSED MINER_OF_GENERATORS
"""

import json
import math
import sqlite3
import sys
from fractions import Fraction

import fim

TABLES = {"c": "plain_closed", "g": "plain_generators"}


def connect(target):
    if "://" not in target:
        return sqlite3.connect(target, isolation_level=None)
    import psycopg

    return psycopg.connect(target, autocommit=True)


def remine(connection, share, miners):
    is_sqlite = isinstance(connection, sqlite3.Connection)
    connection.execute("BEGIN")
    if is_sqlite:
        baskets = [json.loads(items) for (items,) in connection.execute("SELECT items FROM transactions")]
    else:
        baskets = [items for (items,) in connection.execute("SELECT items FROM transactions", binary=True)]
    min_count = max(1, math.ceil(Fraction(share.removesuffix("%")) / 100 * len(baskets)))
    for (target, table), miner in zip(TABLES.items(), miners, strict=True):
        found = getattr(fim, miner)(baskets, target=target, supp=-min_count, report="a")
        connection.execute(f"DROP TABLE IF EXISTS {table}")
        connection.execute(
            f"CREATE TABLE {table} (items {'text' if is_sqlite else 'text[]'}, support integer)"
        )
        if is_sqlite:
            rows = ((json.dumps(sorted(items)), support) for items, support in found)
            connection.executemany(f"INSERT INTO {table} VALUES (?, ?)", rows)
            continue
        with connection.cursor().copy(f"COPY {table} FROM STDIN (FORMAT BINARY)") as copy:
            copy.set_types(["text[]", "int4"])
            for items, support in found:
                copy.write_row((sorted(items), support))
    connection.execute("COMMIT")


if __name__ == "__main__":
    remine(connect(sys.argv[1]), sys.argv[2], sys.argv[3:])
