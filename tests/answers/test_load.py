import gc
import io
import json
import random
import sys
import tarfile
from collections import Counter
from datetime import UTC
from pathlib import Path

import pandas as pd
import polars as pl
import pytest

import fpstore
from fpstore.files import text
from fpstore.services.ingest.writing import BasketWriter
from fpstore.storage.session import Busy
from tests import oracle

LINES = {"basket": "bill", "item": "sku"}
BAKERY = {"basket": "Transaction", "item": "Item", "exclude": "NONE", "time": ["Date", "Time"]}
MEMBERS = {"basket": ["Member_number", "Date"], "item": "itemDescription", "time": "Date"}


@pytest.fixture
def write(tmp_path):
    def written(content, name="input.csv"):
        (tmp_path / name).write_text(content)
        return tmp_path / name

    return written


@pytest.mark.parametrize(
    ("name", "options", "baskets", "items"),
    [
        ("groceries.csv", {}, 9835, 169),
        ("Market_Basket_Optimisation.csv", {}, 7501, 119),
        ("basket_analysis.csv", {}, 999, 16),
        ("contextPasquierWithNames.txt", {}, 5, 5),
        ("BreadBasket_DMS.csv", BAKERY, 9465, 94),
        ("Groceries_dataset.csv", MEMBERS, 14963, 167),
        ("GoodsOrder_gbk.csv", {"basket": "id", "item": "Goods", "encoding": "gbk"}, 9835, 169),
        ("mushrooms.csv", {"layout": "table"}, 8124, 119),
    ],
)
def test_real_files(db, data_folder, name, options, baskets, items):
    with fpstore.load(db.target, data_folder / "real" / name, min_support="10%", **options) as store:
        assert (store.loaded.added, store.summary().transactions, store.loaded.items) == (
            baskets,
            baskets,
            items,
        )
        assert store.verify()


def test_the_bakery_takes_one_load_and_one_question(db, data_folder):
    path = data_folder / "real/BreadBasket_DMS.csv"
    with fpstore.load(db.target, path, min_support="1%", min_confidence="20%", **BAKERY) as store:
        assert (store.count("all"), store.loaded.rules) == (61, 31)
        assert [rule.lift < 1 for rule in store.rules()] == [False] * 17 + [True] * 14
        [offer] = store.recommend(["Toast"])
        assert (offer.item, offer.support, round(offer.lift, 4)) == ("Coffee", 224, 1.4724)
        assert store.rules(antecedent="Sandwich", consequent="Tea")[0].confidence == 1 / 5
        again = store.load(path, **BAKERY)
        assert (again.added, again.changed, again.summary.version) == (0, 0, 1)


def test_online_retail_in_two_overlapping_loads(db, data_folder, tmp_path):
    with tarfile.open(data_folder / "real/online_retail_by_day.tar.xz") as archive:
        archive.extractall(tmp_path, filter="data")
    days = sorted(tmp_path.glob("*/*.csv"))
    options = {"basket": "InvoiceNo", "item": "StockCode", "time": "InvoiceDate", "label": "Description"}
    with fpstore.load(db.target, days[:20], min_support="2%", **options) as store:
        loaded = store.load(days, **options)
        assert (loaded.reading.lines, loaded.summary.transactions, loaded.changed) == (541_909, 25_900, 0)
        assert store.labels()["85123A"] == "WHITE HANGING HEART T-LIGHT HOLDER"
    assert max(map(len, db.baskets().values())) == 1110


def test_lines_of_one_basket_may_be_far_apart(db, write, monkeypatch):
    monkeypatch.setattr(text, "BLOCK_CHARACTERS", 6000)
    chance = random.Random(0)
    lines = [
        (f"k{chance.randrange(400)}", chance.choice("abcde"), chance.randint(10, 28)) for _ in range(1500)
    ]
    expected, first_day = {}, {}
    for key, item, day in lines:
        expected.setdefault(key, set()).add(item)
        first_day[key] = min(day, first_day.get(key, day))
    path = write("bill,sku,day\n" + "".join(f"{key},{item},2026-01-{day}\n" for key, item, day in lines))
    with fpstore.load(db.target, path, min_count=5, time="day", **LINES) as store:
        assert (store.loaded.added, store.loaded.changed) == (len(expected), 0)
        assert {row.source_key: set(row.items) for row in store.baskets()} == expected
        assert {row.source_key: row.occurred_at.day for row in store.baskets()} == first_day
    db.assert_exact(list(expected.values()), 5)


@pytest.mark.parametrize("frame", [pd.DataFrame, pl.DataFrame])
def test_a_later_load_extends_baskets_and_applies_settings(db, frame):
    with fpstore.load(db.target, frame({"bill": [1, 2], "sku": ["a", "a"]}), min_count=2, **LINES) as store:
        loaded = store.load(frame({"bill": [2, 3], "sku": ["b", "c"]}), min_count=1, **LINES)
    assert (loaded.added, loaded.changed) == (1, 1)
    db.assert_exact(oracle.baskets_of("a ab c"), 1)


@pytest.mark.parametrize(
    "failure", ["a bad last file", "unsettled dates", "too many patterns", "a bad setting"]
)
def test_a_failed_load_leaves_nothing(db, write, failure):
    good = write("bill,sku,name,day\n1,a,Apple,01/02/2026\n1,b,Bun,01/02/2026\n2,a,Apple,01/02/2026\n3,c,,\n")
    sources, options = {
        "a bad last file": ([good, write('bill,sku,name\n4,"x', "bad.csv")], {}),
        "unsettled dates": (good, {"time": "day"}),
        "too many patterns": (good, {"max_patterns": 1}),
        "a bad setting": (good, {"where": "no_such_column = 1"}),
    }[failure]

    def fail():
        with pytest.raises(fpstore.FpstoreError):
            fpstore.load(db.target, sources, min_count=1, label="name", **LINES, **options)

    thresholds = gc.get_threshold()
    fail()
    if db.is_sqlite:
        assert not list(Path(db.target).parent.glob("shop.db*"))
    else:
        assert not db.sql("SELECT 1 FROM pg_tables WHERE schemaname = 'public'")
    with fpstore.load(db.target, write("x\nx\n", "first.csv"), min_count=2) as store:
        before = store.summary()
        fail()
        assert (store.summary(), store.labels(), len(db.baskets())) == (before, {}, 2)
    assert gc.get_threshold() == thresholds


def test_a_restarted_transaction_loads_all_of_standard_input_once(db, monkeypatch):
    write, interruptions = BasketWriter.write, [Busy]

    def interrupted(*given):
        write(*given)
        if interruptions:
            raise interruptions.pop()

    monkeypatch.setattr(BasketWriter, "write", interrupted)
    monkeypatch.setattr(sys, "stdin", io.TextIOWrapper(io.BytesIO(b"a,b\na\n")))
    with fpstore.load(db.target, "-", min_count=1) as store:
        assert (store.loaded.added, interruptions) == (2, [])
    db.assert_exact(oracle.baskets_of("ab a"), 1)


def test_a_basket_cannot_outgrow_the_limit_over_two_loads(sqlite):
    def half(start):
        return pd.DataFrame({"bill": "big", "sku": range(start, start + 6000)})

    with fpstore.load(sqlite.target, half(0), min_count=2, **LINES) as store:
        with pytest.raises(fpstore.InputError, match="'big' has 12,000 items"):
            store.load(half(6000), **LINES)
        assert len(store.baskets()[0].items) == 6000


@pytest.mark.parametrize("seed", range(3))
def test_lines_with_returns_groups_and_money_match_a_recount(db, write, monkeypatch, seed):
    monkeypatch.setattr(text, "BLOCK_CHARACTERS", 900)
    monkeypatch.setattr("fpstore.files.spool._ENTRIES_BETWEEN_MERGES", 50)
    chance = random.Random(seed)
    lines = [
        (chance.randrange(120), chance.randrange(6), chance.choice([1, 1, 2, -1, -2]), chance.randrange(900))
        for _ in range(800)
    ]
    rows = (
        f"{bill},s{sku},k{sku // 2},d{sku // 4},{n},{cents / 100},c{bill % 7}\n"
        for bill, sku, n, cents in lines
    )
    path = write("bill,sku,kind,dept,n,sum,who\n" + "".join(rows))
    expected = {}
    for bill, sku, _, cents in lines:
        if sum(line[2] for line in lines if line[:2] == (bill, sku)) > 0:
            amounts = expected.setdefault(str(bill), Counter())
            amounts.update(dict.fromkeys([f"s{sku}", f"kind=k{sku // 2}", f"dept=d{sku // 4}"], cents))
    sold = {line[:2] for line in lines if line[2] > 0}
    returns = [line[:2] in sold for line in lines if line[2] < 0]

    options = {**LINES, "level": ["kind", "dept"], "quantity": "n", "value": "sum", "customer": "who"}
    with fpstore.load(db.target, path, min_count=20, **options) as store:
        assert f"netted {len(returns)} returns, {returns.count(False)} of them" in repr(store.loaded)
        again = store.load(path, **options)
    assert (again.added, again.changed) == (0, 0)
    stored = db.sql("SELECT source_key, customer, CAST(item_values AS text) FROM transactions")
    assert {key: (who, json.loads(values)) for key, who, values in stored} == {
        key: (f"c{int(key) % 7}", {item: cents / 100 for item, cents in amounts.items()})
        for key, amounts in expected.items()
    }
    db.assert_exact(list(map(set, expected.values())), 20)
    groups = set(map(tuple, db.sql("SELECT item, group_item FROM fpstore_groups")))
    assert len(groups) == 6 + 6 + 3
    assert {("s5", "kind=k2"), ("s5", "dept=d1"), ("kind=k2", "dept=d1")} <= groups


def test_a_later_load_adds_to_a_groups_amount_only_for_new_items(db, write):
    options = {**LINES, "level": "kind", "value": "sum", "min_count": 1}
    for lines, amounts in [
        ("1,a,k,1", {"a": 1, "kind=k": 1}),
        ("1,b,k,2", {"a": 1, "b": 2, "kind=k": 3}),
        ("1,b,k,2", {"a": 1, "b": 2, "kind=k": 3}),
        ("1,a,k,5\n1,b,k,2", {"a": 5, "b": 2, "kind=k": 7}),
    ]:
        fpstore.load(db.target, write("bill,sku,kind,sum\n" + lines), **options).close()
        assert json.loads(db.sql("SELECT CAST(item_values AS text) FROM transactions")[0][0]) == amounts


def test_kept_columns_serve_conditions(db, write):
    top = "bill;sku;Total;Zip;Is it paid?;Shop\n"
    options = {**LINES, "keep": ["total", "zip", "Is it paid?"], "attribute": "shop", "min_count": 1}
    path = write(top + "1;a;9,50;01067;no;N\n1;b;;;;\n2;c;100;10115;yes;\n3;d;20;01067;no;S\n")
    with fpstore.load(db.target, path, where="Total > 10 AND Zip = '01067'", **options) as store:
        db.assert_exact([{"d", "Shop=S"}], 1)
        loaded = store.load(write(top + "1;a;10.5;;yes;N\n2;c;100.0;10115;yes;\n"), **options)
        assert (loaded.added, loaded.changed) == (0, 1)
        db.assert_exact([{"a", "b", "Shop=N"}, {"d", "Shop=S"}], 1)
        with pytest.raises(fpstore.InputError, match="'Total' holds numbers in the store"):
            store.load(write(top + "4;a;lots;;;\n"), **options)
        for name in ("Items", "xmin", "item_values", "customer"):
            with pytest.raises(fpstore.InputError, match="`keep` cannot take"):
                store.load(write(f"bill,sku,{name}\n5,a,1\n"), **LINES, keep=name)
        assert store.insert([["e"]], sync=True) and store.verify()


def test_a_basket_that_spans_days_keeps_its_last_time(db, write):
    path = write(
        "bill,sku,at\n1,a,2026-01-09\n1,b,\n1,c,2026-01-02\n2,a,2026-01-02\n2,b,2026-01-02 09:00\n3,a,\n"
    )
    with fpstore.load(db.target, path, time="at", min_count=1, **LINES) as store:
        assert "1 basket had lines a day or more apart" in repr(store.loaded)
        assert store.load(path, time="at", **LINES).changed == 0
    stored = db.sql(
        "SELECT source_key FROM transactions WHERE last_at IS NOT NULL AND date(last_at) = '2026-01-09'"
    )
    assert (list(map(tuple, stored)), db.sql("SELECT count(last_at) FROM transactions")[0][0]) == (
        [("1",)],
        1,
    )


def test_awkward_text_reaches_the_table_as_it_is(db):
    texts = ['a"b', "\\N", "c\\", "d\te\nf\rg", "{h,i}", "NULL", "茶", "\\."]
    frame = pd.DataFrame({"bill": texts, "sku": texts, "note": [*texts[1:], None]})
    fpstore.load(db.target, frame, min_count=1, keep="note", item_separator="none", **LINES).close()
    assert list(db.baskets().values()) == [[text] for text in texts]
    stored = db.sql("SELECT source_key, note FROM transactions ORDER BY tid")
    assert list(map(tuple, stored)) == list(zip(texts, [*texts[1:], None], strict=True))


def test_a_new_store_keeps_its_time_zone_for_later_loads(db, write):
    options = {**LINES, "time": "at", "min_count": 1}
    first = write("bill,sku,at\n1,a,2026-01-31 12:00\n")
    with fpstore.load(db.target, first, time_zone="Asia/Tokyo", **options) as store:
        store.load(write("bill,sku,at\n2,a,2026-01-31 13:00\n"), **options)
        store.load(write("bill,sku,at\n3,a,2026-01-31 13:00\n"), time_zone="UTC", **options)
        assert [row.occurred_at.astimezone(UTC).hour for row in store.baskets()] == [3, 4, 13]


@pytest.mark.parametrize(
    ("content", "options"),
    [("", {}), ("[]", {}), ("itemList\n", {}), ("bill,sku\n", LINES), ("bill,sku\n1,\n2,\n", LINES)],
)
def test_only_a_new_store_needs_a_basket(sqlite, write, content, options):
    with pytest.raises(fpstore.InputError, match="no baskets to load"):
        fpstore.load(sqlite.target, write(content), min_count=1, **options)
    assert not Path(sqlite.target).exists()
    with fpstore.create(sqlite.target, min_count=1) as store:
        assert store.load(write(content), **options).added == 0


def test_items_that_never_repeat_stop_a_first_load(sqlite, write):
    path = write("bill,sku\n" + "".join(f"{line // 2},line-{line}\n" for line in range(400)))
    with pytest.raises(fpstore.InputError, match=r"400 of the 400 items.*`layout='lines'`"):
        fpstore.load(sqlite.target, path, min_count=2, **LINES)
    assert not Path(sqlite.target).exists()
    with fpstore.load(sqlite.target, path, min_count=2, layout="lines", **LINES) as store:
        assert store.loaded.added == 200


def test_nan_pads_inserted_rows(sqlite):
    with fpstore.create(sqlite.target, min_count=1) as store:
        store.insert(
            [*pd.DataFrame([["a", "b"], ["a", None]]).to_numpy().tolist(), ["c", float("nan"), pd.NA]]
        )
        store.insert(pd.DataFrame([[1, 2], [1, None]]).to_numpy())
        with pytest.raises(fpstore.InputError, match="text or an integer"):
            store.insert([[1.5, float("nan")]])
    assert list(sqlite.baskets().values()) == [["a", "b"], ["a"], ["c"], ["1", "2"], ["1"]]


def test_loads_that_cannot_apply_are_refused(db, write):
    path = write("a,b\n")
    db.sql("CREATE TABLE lines (bill integer, sku text)")
    with fpstore.attach(db.target, "lines", "bill", "sku", min_count=1) as store:
        with pytest.raises(fpstore.InputError, match="attached to lines"):
            store.load(path)
        with pytest.raises(fpstore.InputError, match="no option baskets here; did you mean basket"):
            store.load(path, baskets="bill")
