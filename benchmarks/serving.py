"""Serving: a product's partners and a cart's offers, for speed and for how often they guess right."""

import csv
import multiprocessing
import random
import tempfile
from collections import Counter, defaultdict
from contextlib import closing, contextmanager
from pathlib import Path
from statistics import median

import numpy as np
import psycopg
from scipy import sparse

import fpstore
from benchmarks.baselines import MismatchError
from benchmarks.report import print_section
from benchmarks.timing import timed
from benchmarks.workloads import parser_for, read_workload
from benchmarks.young import _peak_bytes, sales_by_day
from tests import postgres

TOP, CART, MOST_CASES = 10, 5, 2000
LAST_90_DAYS, LAST_MONTH = "2011-09-11", "2011-11-09"
# Each space's settings, and the milliseconds that a warm call may take. A first call may take ten times that.
SPACES = {
    "partners alone": ({"min_support": "2%", "partners": TOP}, 2),
    "a million rules": ({"min_support": "0.58%", "min_confidence": "10%"}, 20),
}
PAIRS = f"""
CREATE MATERIALIZED VIEW pairs AS
WITH items AS MATERIALIZED (
    SELECT item, count(*) AS support, (row_number() OVER ())::int AS id
    FROM transactions, unnest(items) AS item GROUP BY item
),
lines AS MATERIALIZED (SELECT tid, id FROM transactions t, unnest(t.items) AS item JOIN items USING (item)),
ranked AS (
    SELECT a.id, b.id AS partner, count(*) AS support,
           row_number() OVER (PARTITION BY a.id ORDER BY count(*) DESC) AS rank
    FROM lines a JOIN lines b ON a.tid = b.tid AND a.id <> b.id GROUP BY 1, 2 HAVING count(*) > 1
)
SELECT x.item, y.item AS partner, rank, r.support, x.support AS item_support, y.support AS partner_support,
       r.support::float8 / x.support AS confidence,
       (r.support * (SELECT count(*) FROM transactions))::float8 / (x.support * y.support) AS lift
FROM ranked r JOIN items x USING (id) JOIN items y ON y.id = r.partner WHERE rank <= {TOP} ORDER BY 1, 3
"""
COLUMNS = "item, partner, rank, support, item_support, partner_support, confidence, lift"


def _mark(text, is_met):
    return text if is_met else f"{text} MISSED"


def _ms(seconds, most):
    return _mark(f"{1000 * seconds:.2f}", 1000 * seconds <= most)


def look_ups(url, baskets):
    items = sorted({item for basket in baskets for item in basket})
    queries = {
        "view": f"SELECT {COLUMNS} FROM pairs WHERE item = %s ORDER BY rank",
        "ours": f"SELECT {COLUMNS} FROM fp_bought_together WHERE space = 'partners alone' AND item = %s"
        " ORDER BY rank",
    }
    rows = []
    with psycopg.connect(url, autocommit=True) as connection:
        connection.execute("SET work_mem = '512MB'; SET enable_mergejoin = off; ANALYZE transactions")
        _, refresh = timed(connection.execute, PAIRS)
        connection.execute("CREATE INDEX ON pairs (item, rank); RESET ALL; ANALYZE")
        for name, prepare in (
            ("prepared, as the driver does by default", None),
            ("planned each time", False),
        ):
            seconds, covered = defaultdict(list), 0
            for item in items:
                counts = []
                for side, query in queries.items():
                    cursor, took = timed(connection.execute, query, [item], prepare=prepare)
                    seconds[side].append(took)
                    counts.append([row[2:5] for row in cursor])
                if counts[0] != counts[1]:
                    raise MismatchError(f"the partners of {item} differ")
                covered += bool(counts[0])
            view, ours = (median(seconds[side]) for side in queries)
            ratio = _mark(f"{ours / view:.1f}", ours <= 2 * view)
            rows.append([name, f"{1000 * view:.3f}", f"{1000 * ours:.3f}", ratio])
    print_section(
        "One product's partners on PostgreSQL",
        ["statement", "materialized view, ms", "fp_bought_together, ms", "ratio (at most 2)"],
        rows,
        f"Both have partners for {covered:,} of {len(items):,} products."
        f" Refreshing the view takes {refresh:.0f} s.",
    )


def _in_a_new_process(target, space, carts):
    """The first call's seconds, the later ones' median, the memory that they added, and the offers."""
    with fpstore.open(target, space) as store:
        before = _peak_bytes()
        offers, seconds = zip(*(timed(store.recommend, cart) for cart in carts), strict=True)
        return (
            seconds[0],
            median(seconds),
            _peak_bytes() - before,
            [list(map(tuple, rows)) for rows in offers],
        )


def _check_offers(offers, carts, baskets):
    holders = defaultdict(set)
    for number, basket in enumerate(baskets):
        for item in basket:
            holders[item].add(number)
    for cart, rows in zip(carts, offers, strict=True):
        for item, antecedent, both, left, right, *_ in rows:
            with_antecedent = set.intersection(*(holders[member] for member in antecedent))
            counted = len(with_antecedent & holders[item]), len(with_antecedent), len(holders[item])
            if counted != (both, left, right) or not set(antecedent) <= set(cart) - {item}:
                raise MismatchError(f"the offer of {item} for {cart} has wrong evidence")


def carts_offers(targets, baskets):
    rng = random.Random(0)
    carts = [rng.sample(basket, CART) for basket in rng.sample([b for b in baskets if len(b) >= CART], 200)]
    cases = [(name, target, space) for name, target in targets.items() for space in SPACES]
    timings = {}
    for name, target, space in cases:
        with multiprocessing.get_context("spawn").Pool(1) as pool:
            first, warm, memory, offers = pool.apply(_in_a_new_process, (target, space, carts))
        _check_offers(offers, carts, baskets)
        timings[f"store.recommend, {name}", space] = [warm, first, None, f"{memory / 2**20:.0f}"]
        if name == "PostgreSQL":
            with psycopg.connect(target, autocommit=True) as connection:
                found, seconds = zip(
                    *(timed(_function, connection, cart, space) for cart in carts), strict=True
                )
            if list(found) != [[row[0] for row in rows] for rows in offers]:
                raise MismatchError("fp_recommend and store.recommend differ")
            timings["fp_recommend", space] = [median(seconds), seconds[0], None, "-"]
    for name, target, space in cases:
        with fpstore.open(target, space) as store, _connected(target) as connection:
            calls = {f"store.recommend, {name}": store.recommend}
            if connection:
                calls["fp_recommend"] = lambda cart, space=space: _function(connection, cart, space)
            seconds = defaultdict(list)
            for cart in carts[:4]:
                store.insert([cart], sync=True)
                for caller, call in calls.items():
                    seconds[caller].append(timed(call, cart)[1])
            for caller in calls:
                timings[caller, space][2] = median(seconds[caller][1:])
    rows = []
    for (caller, space), (warm, first, after_sync, memory) in timings.items():
        most = SPACES[space][1]
        rows.append(
            [f"{caller}, {space}", _ms(warm, most), _ms(first, 10 * most), _ms(after_sync, 10 * most), memory]
        )
    with psycopg.connect(targets["PostgreSQL"]) as connection:
        [(stored,)] = connection.execute("SELECT count(*) FROM fpstore_rules")
    print_section(
        f"Offers for a cart of {CART}",
        ["call", "warm, ms", "first, ms", "after a sync, ms", "memory added, MiB"],
        rows,
        f"Targets: 2 ms with partners alone and 20 ms with rules ({stored:,} here);"
        " ten times that for a first call.",
    )


def _function(connection, cart, space):
    rows = connection.execute("SELECT * FROM fp_recommend(%s, %s, %s)", [cart, TOP, space])
    return [row[0] for row in rows]


@contextmanager
def _connected(target):
    if "://" not in target:
        yield None
        return
    with psycopg.connect(target, autocommit=True) as connection:
        yield connection


def summed_confidence(baskets):
    """The baseline: every pair's confidence, summed over the cart."""
    ids = {}
    cells = [(row, ids.setdefault(item, len(ids))) for row, basket in enumerate(baskets) for item in basket]
    matrix = sparse.csr_matrix((np.ones(len(cells)), tuple(zip(*cells, strict=True))))
    shared = matrix.T @ matrix
    confidence, names = (sparse.diags(1 / shared.diagonal()) @ shared).tocsr(), list(ids)

    def offers(cart):
        rows = [ids[item] for item in cart if item in ids]
        scores = np.asarray(confidence[rows].sum(axis=0)).ravel()
        scores[rows] = 0
        found = np.flatnonzero(scores)
        return [names[item] for item in found[np.argsort(-scores[found], kind="stable")[:TOP]]]

    return offers


def held_out_sets(folder, days):
    """Earlier and later baskets. The ranking was chosen on the first, on groceries.csv and on bms2."""

    def by_key(name, *columns):
        baskets = defaultdict(set)
        with (folder / "real" / name).open(newline="") as lines:
            for line in csv.DictReader(lines):
                baskets[tuple(line[column] for column in columns[:-1])].add(line[columns[-1]])
        return [sorted(basket - {"NONE"}) for basket in baskets.values()]

    def last_fifth(baskets):
        return baskets[: len(baskets) * 4 // 5], baskets[len(baskets) * 4 // 5 :]

    with (folder / "real" / "Market_Basket_Optimisation.csv").open(newline="") as lines:
        market = [sorted({item.strip() for item in row} - {""}) for row in csv.reader(lines)]
    sides = [
        [b for day in days if (day >= LAST_MONTH) == is_late for b in days[day]] for is_late in (False, True)
    ]
    return {
        "Online Retail": tuple(sides),
        "retail": last_fifth([list(map(str, basket)) for basket in read_workload(folder, "retail")]),
        "Bread Basket": last_fifth(by_key("BreadBasket_DMS.csv", "Transaction", "Item")),
        "Market Basket": last_fifth(market),
        "Groceries members": last_fifth(
            by_key("Groceries_dataset.csv", "Member_number", "Date", "itemDescription")
        ),
    }


def hit_rates(sets):
    rows = []
    for name, (earlier, later) in sets.items():
        rng = random.Random(0)
        cases = [rng.sample(basket, len(basket)) for basket in later if len(basket) > 1]
        cases = rng.sample(cases, min(MOST_CASES, len(cases)))
        with fpstore.create(":memory:", min_support="5%", partners=TOP) as store:
            store.insert(earlier, sync=True)
            methods = summed_confidence(earlier), lambda cart: [offer.item for offer in store.recommend(cart)]
            row = [name]
            for end, least in ((None, 1.4), (2, 1)):
                baseline, ours = (sum(case[0] in offers(case[1:end]) for case in cases) for offers in methods)
                ratio = _mark(f"{ours / baseline:.2f}", name != "Online Retail" or ours >= least * baseline)
                row.append(f"{ours / len(cases):.1%} / {baseline / len(cases):.1%} = {ratio}")
            sold = Counter(item for basket in earlier for item in basket)
            items = rng.sample(sorted(sold), min(1000, len(sold)))
            baseline, ours = (sum(bool(offers([item])) for item in items) / len(items) for offers in methods)
            rows.append([*row, f"{ours:.0%} / {baseline:.0%}"])
    print_section(
        f"Hit rate at {TOP}, with one item hidden",
        ["fpstore / summed confidence", "rest of the cart", "one item", "products with an offer"],
        rows,
        "Targets, on Online Retail: 1.4 times the baseline for a cart, and 1 for one item."
        " The ranking was not tuned on the other sets, whose last fifth is held out.",
    )


def main():
    parser = parser_for("python -m benchmarks.serving", __doc__)
    parser.add_argument("--parts", nargs="+", choices=["hits", "offers", "look-ups"], default=None)
    options = parser.parse_args()
    parts, days = options.parts or ["hits", "offers", "look-ups"], sales_by_day(options.data_folder)
    if "hits" in parts:
        hit_rates(held_out_sets(options.data_folder, days))
    if parts == ["hits"]:
        return
    baskets = [basket for day in days if day >= LAST_90_DAYS for basket in days[day]]
    with tempfile.TemporaryDirectory() as folder, closing(postgres.Server()) as server:
        targets = {"SQLite": str(Path(folder) / "shop.db"), "PostgreSQL": server.new_database()}
        first, second = SPACES
        for target in targets.values():
            with fpstore.create(target, first, **SPACES[first][0]) as store:
                store.insert(baskets, sync=True)
        if "look-ups" in parts:
            look_ups(targets["PostgreSQL"], baskets)
        if "offers" in parts:
            for target in targets.values():
                fpstore.create(target, second, **SPACES[second][0]).close()
            carts_offers(targets, baskets)


if __name__ == "__main__":
    main()
