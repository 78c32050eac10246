"""The shortlist finds what was planted, and nothing else."""

import json
from collections import Counter
from itertools import combinations

import pytest
from python_calamine import CalamineWorkbook

import fpstore
from fpstore import InputError
from tests.findings.shops import Sale, independent_sales, loaded, plant

PAIRS, TRIPLE, HABIT = [("i20", "i21"), ("i30", "i5")], ("i25", "i26", "i27"), ("i35", "i36")


def planted_sales(seed):
    sales = independent_sales(seed)
    for number, items in enumerate([*PAIRS, TRIPLE]):
        plant(sales, items, 0.04, 100 * seed + 50 + number)
    return sales + [Sale(999, {*HABIT, f"i{n % 9}"}) for n in range(120)]


def itemsets(rows):
    return {row.items for row in rows}


@pytest.mark.parametrize(
    ("shop", "customers"),
    [({}, False), ({"typical_size": 1, "item_count": 15}, False), ({"tastes": True}, True)],
    ids=["large baskets", "small baskets", "loyal customers"],
)
def test_independent_items_give_an_empty_shortlist(tmp_path, shop, customers):
    together = apart = 0
    for seed in range(20):
        sales = independent_sales(seed, count=2000, **shop)
        with loaded(tmp_path / f"{seed}.db", sales, customers, target_patterns=1500) as store:
            found = store.shortlist()
            assert found.tested > 500
            together, apart = together + bool(found), apart + bool(store.shortlist(avoiding=True))
    assert together <= 1 and apart <= 1


@pytest.mark.parametrize("seed", range(3))
def test_planted_itemsets_are_found_and_a_habit_is_not(tmp_path, seed):
    sales = planted_sales(seed)
    with loaded(tmp_path / "known.db", sales) as store:
        found = itemsets(store.shortlist())
        assert {*PAIRS, TRIPLE} <= found <= {*PAIRS, TRIPLE, *combinations(TRIPLE, 2)}
    with loaded(tmp_path / "unknown.db", sales, customers=False) as store:
        assert HABIT in itemsets(store.shortlist())


def test_counts_customers_and_values_equal_a_plain_recount(db):
    def price(place, sale, item):
        return place % 7 + int(item[1:]) / 4

    sales = [sale._replace(customer=None) if n % 5 == 0 else sale for n, sale in enumerate(planted_sales(0))]
    with loaded(db.target, sales, columns={"price": price}, value="price", target_patterns=3000) as store:
        # Stored baskets count until the next sync.
        store.insert([TRIPLE])
        for sort, measure in (("extra", "extra_baskets"), ("lift", "adjusted_lift"), ("value", "value")):
            found = store.shortlist(sort=sort)
            assert len(found) >= 3 and list(found) == sorted(found, key=lambda row: -getattr(row, measure))
    for row in found:
        holders = [(place, sale) for place, sale in enumerate(sales) if sale.items >= set(row.items)]
        assert row.support == len(holders) and row.q_value <= 0.05
        assert row.customers == len({sale.customer for _, sale in holders} - {None})
        assert row.value == sum(price(*holder, item) for holder in holders for item in row.items)
        assert (row.adjusted_lift, row.extra_baskets) == (
            row.support / row.expected,
            row.support - row.expected,
        )


def test_expected_is_what_refilling_the_baskets_gives(sqlite):
    """Ten items in baskets of two: by chance each pair has a 45th, not the 25th that lift assumes."""
    ring = [[n, (n + 1) % 10] for n in range(10)] * 45
    with fpstore.create(sqlite.target, min_count=2) as store:
        store.insert([*ring, *[[n] for n in range(10)] * 30], sync=True)
        found, apart = store.shortlist(), store.shortlist(None, avoiding=True)
    assert len(found) == 10 and [row.expected for row in found] == pytest.approx([10] * 10, rel=0.01)
    assert {(row.customers, row.value) for row in found} == {(None, None)}
    assert apart.tested == 45


def test_substitutes_avoid_each_other_unless_one_customer_buys_all_of_one(db):
    sales = independent_sales(1)
    for place, sale in enumerate(sales):
        if {"i1", "i2"} <= sale.items:
            sale.items.remove(f"i{1 + place % 2}")
    sales += [Sale(999, {"own", "i7", f"i{9 + n % 20}"}) for n in range(150)]
    with loaded(db.target, sales, min_support="2%") as store:
        [row] = store.shortlist(avoiding=True)
    assert (row.items, row.support, row.adjusted_lift, row.customers) == (("i1", "i2"), 0, 0, 0)
    assert row.extra_baskets == -row.expected < -100


def test_no_item_is_in_more_than_three_rows_unless_it_is_asked_for(sqlite):
    sales = independent_sales(2)
    for number in range(6):
        plant(sales, ["hub", f"spoke{number}"], 0.04, 50 + number)
    with loaded(sqlite.target, sales, target_patterns=3000) as store:
        assert Counter(item for row in store.shortlist() for item in row.items)["hub"] == 3
        assert itemsets(store.shortlist(containing="hub")) == {("hub", f"spoke{n}") for n in range(6)}
        assert len(store.shortlist(2, containing=["hub"])) == 2
        assert store.shortlist(containing=["unsold"]) == []


def test_a_bundle_is_one_row_and_two_bundles_are_not_a_third(sqlite):
    sales, long_bundle = independent_sales(3), tuple(f"x{n}" for n in range(5))
    for number, items in enumerate(["ab", "cd", "efg", long_bundle]):
        plant(sales, items, 0.15 if number < 2 else 0.03, 50 + number)
    for sale in sales:
        sale.items.add("bag")
    with loaded(sqlite.target, sales, min_count=70, max_size=4) as store:
        assert itemsets(store.shortlist()) == {("a", "b"), ("c", "d"), ("e", "f", "g"), long_bundle[:4]}
        assert store.shortlist(avoiding=True) == []
        store.set(max_size=2)
        assert {len(row.items) for row in store.shortlist()} == {2}
        store.set(max_size=1)
        assert store.shortlist() == store.shortlist(avoiding=True) == []


@pytest.mark.parametrize("typical_size", [1.5, 3])
def test_bundles_that_swell_many_baskets_make_no_other_findings(sqlite, typical_size):
    sales = independent_sales(4, count=30_000, typical_size=typical_size)
    bundles = {tuple(items) for items in ("abc", "def", "ghi", "jkl")}
    for number, items in enumerate(sorted(bundles)):
        plant(sales, items, 0.1, 50 + number)
    plant(sales, ("i10", "i11"), 0.015, 60)
    sales += [Sale(0, {"card", "shirt"})] * 600
    with loaded(sqlite.target, sales, customers=False) as store:
        assert itemsets(store.shortlist(None)) == {*bundles, ("i10", "i11"), ("card", "shirt")}


def test_groups_and_attributes_make_no_findings_of_their_own(db):
    sales = independent_sales(4, typical_size=1.5)
    plant(sales, ["i20", "i21"], 0.03, 50)
    columns = {"aisle": lambda place, sale, item: int(item[1:]) % 8, "shop": lambda place, *_: place % 5}
    with loaded(
        db.target, sales, columns=columns, level="aisle", attribute="shop", target_patterns=3000
    ) as store:
        found = itemsets(store.shortlist(None))
        assert store.shortlist(avoiding=True) == []
    assert ("i20", "i21") in found
    assert found <= {tuple(sorted((a, b))) for a in ("i20", "aisle=4") for b in ("i21", "aisle=5")}


def test_an_empty_store_and_wrong_options(db):
    with fpstore.create(db.target) as store:
        assert store.shortlist() == store.shortlist(avoiding=True) == []
        for wrong in ({"sort": "best"}, {"sort": "value"}, {"alpha": 5}, {"top": 0}, {"avoiding": "no"}):
            with pytest.raises(InputError, match=next(iter(wrong))):
                store.shortlist(**wrong)


def test_the_command_takes_names_and_exports_them(sqlite, command, tmp_path):
    columns = {"name": lambda place, sale, item: f"={item.upper()}"}
    with loaded(
        sqlite.target, planted_sales(0), columns=columns, label="name", target_patterns=3000
    ) as store:
        found = store.shortlist(containing="=I20")
    assert found.to_pandas()["items_labels"].tolist() == [("=I20", "=I21")]
    assert found.to_polars()["items_labels"].to_list() == [["=I20", "=I21"]]

    status, out, err = command("shortlist", sqlite.target, "--containing", "=I20")
    assert status == 0 and "=I20 (i20), =I21 (i21)" in out and "more often than chance" in err
    assert "customers" in out and " value" not in out
    [row] = json.loads(command("shortlist", sqlite.target, "--containing", "i20", "--format", "json").out)
    assert (row["items"], row["items_labels"], row["value"]) == (["i20", "i21"], ["=I20", "=I21"], None)

    book = tmp_path / "list.xlsx"
    assert command("shortlist", sqlite.target, "--containing", "i20", "--output", book)[:2] == (0, "")
    sheet = CalamineWorkbook.from_path(str(book)).get_sheet_by_index(0, load_merged_cells=False)
    assert sheet.to_python()[1][:3] == ["i20, i21", "=I20, =I21", row["support"]]


def test_output_never_overwrites_a_database(sqlite, command, tmp_path):
    with fpstore.create(sqlite.target) as store:
        store.insert([["tea"]], sync=True)
    for path in (sqlite.target, f"{sqlite.target}-wal", tmp_path / "missing" / "out.csv"):
        assert command("runs", sqlite.target, "--output", path).status == 2
    assert "needs --output" in command("runs", sqlite.target, "--format", "xlsx").err
    assert command("runs", sqlite.target, "--output", tmp_path / "runs.csv").status == 0
    assert (tmp_path / "runs.csv").read_text().startswith("version,finished_at,")


def test_an_attached_shop_gives_customers_and_values_through_its_joins(db):
    sales = independent_sales(5, count=800, item_count=20)
    plant(sales, ["i17", "i18"], 0.1, 50)
    orders = [(f"r{n}", sale.customer if n % 4 else None, n % 10 > 0) for n, sale in enumerate(sales)]
    lines = [(f"r{n}", item, 1 + n % 3) for n, sale in enumerate(sales) for item in sorted(sale.items)]
    lines += lines[::2]
    products = [(f"i{n}", f"g{n % 5}", n + 0.5) for n in range(20)]
    for table, rows in {
        "orders (id text PRIMARY KEY, buyer integer, paid boolean)": orders,
        "lines (order_id text, sku text, quantity integer)": lines,
        "products (code text PRIMARY KEY, aisle text, price numeric)": products,
    }.items():
        db.sql(f"CREATE TABLE {table}")
        db.sql(f"INSERT INTO {table.split()[0]} VALUES {str(rows)[1:-1].replace('None', 'NULL')}")
    joins = ["orders ON orders.id = lines.order_id", "products ON products.code = lines.sku"]
    options = {"level": "aisle", "customer": "buyer", "value": "quantity * price", "target_patterns": 3000}
    with fpstore.attach(db.target, "lines", "order_id", "sku", where="paid", join=joins, **options) as store:
        found = store.shortlist(None, sort="value")
    assert {("i17", "i18"), ("aisle=g3", "i17")} <= itemsets(found)

    def is_line_of(sku, item):
        return item in (sku, f"aisle=g{int(sku[1:]) % 5}")

    for row in found:
        holders = {
            key: buyer
            for (key, buyer, paid), sale in zip(orders, sales, strict=True)
            if paid and all(any(is_line_of(sku, item) for sku in sale.items) for item in row.items)
        }
        own = [
            line for line in lines if line[0] in holders and any(is_line_of(line[1], i) for i in row.items)
        ]
        assert (row.support, row.customers) == (len(holders), len(set(holders.values()) - {None}))
        assert row.value == sum(quantity * (int(sku[1:]) + 0.5) for _, sku, quantity in own)
