import gc
import io
import random
import sys
import tarfile
from pathlib import Path

import pandas as pd
import polars as pl
import pytest

import fpstore
from fpstore.files import text
from fpstore.services.ingest import edits, suggest_threshold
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
    load_chunk, interruptions = edits.load_chunk, [Busy]

    def interrupted(*given):
        tids = load_chunk(*given)
        if interruptions:
            raise interruptions.pop()
        return tids

    monkeypatch.setattr(edits, "load_chunk", interrupted)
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


def test_a_large_input_is_surveyed_on_whole_baskets_of_a_sample(sqlite, monkeypatch):
    monkeypatch.setattr(suggest_threshold, "_MOST_BASKETS", 100)
    halves = [pd.DataFrame({"bill": range(500), "sku": item}) for item in "ab"]
    with pytest.raises(suggest_threshold.ThresholdNeeded, match="estimated from one in 10") as raised:
        fpstore.load(sqlite.target, halves, **LINES)
    assert {trial.closed_patterns for trial in raised.value.trials} == {1}


def test_loads_that_cannot_apply_are_refused(db, write):
    path = write("a,b\n")
    db.sql("CREATE TABLE lines (bill integer, sku text)")
    with fpstore.attach(db.target, "lines", "bill", "sku", min_count=1) as store:
        with pytest.raises(fpstore.InputError, match="attached to lines"):
            store.load(path)
        with pytest.raises(fpstore.InputError, match="no option baskets; it takes layout, basket"):
            store.load(path, baskets="bill")
