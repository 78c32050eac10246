"""Online Retail as orders, lines and products, attached with joins: a 90-day window at 1%.

The baseline reads the join, mines it with pyfim and rewrites two tables. With partners, it also
multiplies the sparse matrix in SciPy and rewrites each item's ten best.
"""

import csv
import io
import tarfile
import tempfile
from collections import Counter
from contextlib import closing
from datetime import UTC, datetime, timedelta
from itertools import groupby, product
from pathlib import Path
from statistics import mean, median
from typing import NamedTuple

import numpy as np
from scipy import sparse

import fpstore
from benchmarks import remine
from benchmarks.baselines import ClassBaseline, MismatchError
from benchmarks.report import print_section, ratio
from benchmarks.timing import timed
from benchmarks.workloads import parser_for
from fpstore.model.threshold import Threshold
from tests import postgres
from tests.clients import Client

SHARE, WINDOW, PARTNERS = "1%", timedelta(days=90), 10
DAYS, SINGLE_ORDERS, WRITES = 15, 30, 1000
JOINS = ["orders ON orders.id = lines.order_id", "products ON products.id = lines.product_id"]
INDEXES = [("lines", "order_id"), ("lines", "product_id"), ("orders", "created_at")]
PAID = "orders.status = 'paid'"
# By whether there are partners and by database.
TARGETS = {
    (False, "SQLite"): {"a day": 15, "one order": 100},
    (False, "PostgreSQL"): {"a day": 10, "one order": 60},
    **{(True, name): {"build": 1, "a day": 8, "one order": 50} for name in ("SQLite", "PostgreSQL")},
}
MOST_TRIGGER_COST = 1.5


class Order(NamedTuple):
    at: datetime
    id: int
    products: list[int]


def read_shop(data):
    """The products' (sku, name) by id, and the orders in time, without returns."""
    with tarfile.open(data / "real" / "online_retail_by_day.tar.xz") as archive:
        texts = [archive.extractfile(member).read().decode() for member in archive if member.isfile()]
    products, orders = {}, {}
    for line in (line for text in texts for line in csv.DictReader(io.StringIO(text))):
        if int(line["Quantity"]) > 0 and line["InvoiceNo"].isdecimal():
            item, _ = products.setdefault(line["StockCode"], (len(products), line["Description"]))
            number = int(line["InvoiceNo"])
            if number not in orders:
                orders[number] = Order(datetime.fromisoformat(f"{line['InvoiceDate']}Z"), number, [])
            orders[number].products.append(item)
    return [(number, sku, name) for sku, (number, name) in products.items()], sorted(orders.values())


class Shop:
    """The application's side. Its times are shifted, so that the history ends now."""

    def __init__(self, target, products, history):
        self.client = Client(target)
        self.connection, self.shift = self.client.connect(), datetime.now(UTC) - history[-1].at
        moment = "text" if self.client.is_sqlite else "timestamptz"
        if self.client.is_sqlite:
            self.connection.execute("PRAGMA journal_mode = WAL")
        for twin in ("", "twin_"):
            for statement in [
                f"CREATE TABLE {twin}orders (id integer PRIMARY KEY, status text, created_at {moment})",
                f"CREATE TABLE {twin}products (id integer PRIMARY KEY, sku text UNIQUE, name text)",
                f"CREATE TABLE {twin}lines (order_id integer, product_id integer)",
            ]:
                self.connection.execute(statement)
        self.insert("products", products)
        self.sell(history)
        for twin, (table, column) in product(("", "twin_"), INDEXES):
            self.connection.execute(f"CREATE INDEX {twin}{table}_{column} ON {twin}{table} ({column})")
        self.connection.execute("ANALYZE" if self.client.is_sqlite else "VACUUM ANALYZE")

    def insert(self, table, rows):
        if self.client.is_sqlite:
            self.connection.executemany(f"INSERT INTO {table} VALUES ({', '.join('?' * len(rows[0]))})", rows)
            return
        with self.connection.cursor().copy(f"COPY {table} FROM STDIN") as copy:
            for row in rows:
                copy.write_row(row)

    def sell(self, orders):
        """Returns the time of the last."""
        self.connection.execute("BEGIN")
        self.insert("orders", [(order.id, "paid", str(order.at + self.shift)) for order in orders])
        self.insert("lines", [(order.id, item) for order in orders for item in order.products])
        self.connection.execute("COMMIT")
        return orders[-1].at + self.shift + timedelta(seconds=1)

    def recent_lines(self, now):
        return f"FROM lines JOIN {' JOIN '.join(JOINS)} WHERE {PAID} AND created_at >= '{now - WINDOW}'"

    def baskets_query(self, now):
        items = "json_group_array(sku)" if self.client.is_sqlite else "array_agg(sku)"
        return f"SELECT {items} AS items {self.recent_lines(now)} GROUP BY orders.id"

    def baskets(self, now):
        return [self.client.items(items) for (items,) in self.client.sql(self.baskets_query(now))]

    def trigger_costs(self):
        """A one-row commit to each table, over one to its twin with no trigger. They take turns."""
        rows = {"orders": "{0}, 'new', '2011-01-01'", "products": "{0}, 'new {0}', ''", "lines": "{0}, {0}"}
        costs = {}
        for table, row in rows.items():
            seconds = {table: [], f"twin_{table}": []}
            for number, (name, spent) in product(range(10**6, 10**6 + WRITES), seconds.items()):
                spent.append(
                    timed(self.connection.execute, f"INSERT INTO {name} VALUES ({row.format(number)})")[1]
                )
            costs[table] = median(seconds[table]) / median(seconds[f"twin_{table}"])
        return costs

    def close(self):
        self.connection.close()
        self.client.close()


def rewrite_partners(shop, baskets):
    numbers = {}
    columns = [numbers.setdefault(item, len(numbers)) for basket in baskets for item in basket]
    ends = np.cumsum([0, *map(len, baskets)])
    matrix = sparse.csr_array((np.ones(len(columns), np.int32), columns, ends))
    matrix.sum_duplicates()
    matrix.data[:] = 1
    shared, names, rows = (matrix.T @ matrix).tocsr(), list(numbers), []
    for item, name in enumerate(names):
        row = slice(shared.indptr[item], shared.indptr[item + 1])
        others, counts = shared.indices[row], np.where(shared.indices[row] == item, 0, shared.data[row])
        best = np.argpartition(-counts, min(PARTNERS, len(counts) - 1))[:PARTNERS]
        pairs = zip(others[best].tolist(), counts[best].tolist(), strict=True)
        rows += [(name, names[other], count) for other, count in pairs if count >= 2]
    shop.connection.execute("BEGIN")
    shop.connection.execute("DROP TABLE IF EXISTS plain_partners")
    shop.connection.execute("CREATE TABLE plain_partners (item text, partner text, support integer)")
    shop.insert("plain_partners", rows)
    shop.connection.execute("CREATE INDEX plain_partners_item ON plain_partners (item)")
    shop.connection.execute("COMMIT")


def baseline_seconds(shop, now, has_partners):
    baskets, miner = shop.baskets(now), ClassBaseline()
    miner.spectra(baskets, Threshold.parse(SHARE).min_count(len(baskets)))
    shop.connection.execute(f"CREATE TEMPORARY VIEW transactions AS {shop.baskets_query(now)}")
    seconds = min(timed(remine.remine, shop.connection, SHARE, miner.miners)[1] for _ in range(2))
    shop.connection.execute("DROP VIEW transactions")
    return seconds + (timed(rewrite_partners, shop, baskets)[1] if has_partners else 0)


def check(shop, has_partners):
    """Against the tables that the baseline has just written."""
    client = shop.client
    for view, table in zip(("fp_classes", "fp_generators"), remine.TABLES.values(), strict=True):
        ours, theirs = (
            {
                (frozenset(client.items(items)), n)
                for items, n in client.sql(f"SELECT items, support FROM {name}")
            }
            for name in (view, table)
        )
        if ours != theirs:
            raise MismatchError(f"{view} differs from pyfim's patterns")
    # Ties may fall either way.
    counts = (
        Counter(client.sql(f"SELECT item, support FROM {n}"))
        for n in ("fp_bought_together", "plain_partners")
    )
    if has_partners and next(counts) != next(counts):
        raise MismatchError("the partners differ from SciPy's")


def view_seconds(shop, now):
    lines = f"SELECT DISTINCT order_id, sku {shop.recent_lines(now)}"
    return timed(
        shop.connection.execute,
        f"CREATE MATERIALIZED VIEW plain_pairs AS WITH sold AS ({lines}) SELECT * FROM ("
        " SELECT a.sku, b.sku AS partner, count(*),"
        " row_number() OVER (PARTITION BY a.sku ORDER BY count(*) DESC)"
        " FROM sold a JOIN sold b ON a.order_id = b.order_id AND a.sku <> b.sku GROUP BY 1, 2"
        f") AS ranked WHERE row_number <= {PARTNERS}",
    )[1]


def attach(target, has_partners):
    options = {
        "join": JOINS,
        "window": WINDOW,
        "min_support": SHARE,
        "partners": PARTNERS if has_partners else None,
    }
    return fpstore.attach(target, "lines", "order_id", "products.sku", "orders.created_at", PAID, **options)


def split(orders):
    """The history, some days, and orders that come one by one."""
    days = [list(day) for _, day in groupby(orders[:-SINGLE_ORDERS], lambda order: order.at.date())]
    return [order for day in days[: -DAYS - 1] for order in day], days[-DAYS - 1 :], orders[-SINGLE_ORDERS:]


def measure(target, products, orders, has_partners, with_view):
    """(our seconds, the baseline's) by step, what the triggers cost by table, and the view's seconds."""
    history, days, singles = split(orders)
    with closing(Shop(target, products, history)) as shop:
        first_baseline = baseline_seconds(shop, datetime.now(UTC), has_partners)
        store, build = timed(attach, target, has_partners)
        with store:
            daily = [timed(store.sync, as_of=shop.sell(day))[1] for day in days]
            each = [timed(store.sync, as_of=(now := shop.sell([order])))[1] for order in singles]
        baseline = baseline_seconds(shop, now, has_partners)
        check(shop, has_partners)
        costs = shop.trigger_costs()
        view = view_seconds(shop, now) if with_view else None
    steps = {
        "build": (build, first_baseline),
        "a day": (mean(daily), baseline),
        "one order": (median(each), baseline),
    }
    return steps, costs, view


def main():
    parser = parser_for("python -m benchmarks.shop", __doc__)
    parser.add_argument("--partners", type=int, nargs="+", choices=[0, PARTNERS], default=[0, PARTNERS])
    parser.add_argument("--no-view", action="store_true", help="skip the materialized view of the self-join")
    options = parser.parse_args()
    products, orders = read_shop(options.data_folder)
    # Loading the kernels is no part of a build or a sync, as importing pyfim is none of the baseline.
    with fpstore.create(":memory:", min_count=1, partners=PARTNERS) as store:
        tids = store.insert([["a", "b"], ["a", "c"]] * 50, sync=True)
        store.insert([["b", "c"]], sync=True)
        store.delete(tids[:1], sync=True)
    rows, cost_rows, notes = [], [], []
    with tempfile.TemporaryDirectory() as folder, closing(postgres.Server(durable=True)) as server:
        for (has_partners, name), targets in TARGETS.items():
            if PARTNERS * has_partners not in options.partners:
                continue
            target = str(Path(folder) / f"{has_partners}.db") if name == "SQLite" else server.new_database()
            with_view = has_partners and name != "SQLite" and not options.no_view
            steps, costs, view = measure(target, products, orders, has_partners, with_view)
            for step, (ours, theirs) in steps.items():
                least = targets.get(step)
                title = f"{name}{', partners' * has_partners}: {step}"
                times = f"{ours * 1000:,.1f}", f"{theirs * 1000:,.0f}"
                missed = "missed" if least and theirs / ours < least else ""
                rows.append([title, *times, ratio(theirs / ours), str(least or "-"), missed])
            if len(cost_rows) < 2:
                missed = "missed" if max(costs.values()) > MOST_TRIGGER_COST else ""
                cost_rows.append(
                    [name, *(f"{cost:.2f}" for cost in costs.values()), str(MOST_TRIGGER_COST), missed]
                )
            notes += [f"A materialized view of the self-join takes {view:.1f} s."] if view else []
    print_section(
        "A shop in three tables", ["", "ms", "baseline, ms", "times faster", "target", ""], rows, *notes
    )
    header = ["", "orders", "products", "lines", "at most", ""]
    print_section("A one-row commit with the triggers, as a multiple of one without", header, cost_rows)


if __name__ == "__main__":
    main()
