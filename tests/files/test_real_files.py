import tarfile
from datetime import datetime

import pytest

BAKERY = {"basket": "Transaction", "item": "Item", "exclude": "NONE", "time": ["Date", "Time"]}
MEMBERS = {"basket": ["Member_number", "Date"], "item": "itemDescription", "time": "Date"}


@pytest.mark.parametrize(
    ("name", "options", "baskets", "items"),
    [
        ("real/groceries.csv", {}, 9835, 169),
        ("real/Market_Basket_Optimisation.csv", {}, 7501, 119),
        ("real/basket_analysis.csv", {}, 999, 16),
        ("real/contextPasquierWithNames.txt", {}, 5, 5),
        ("real/BreadBasket_DMS.csv", BAKERY, 9465, 94),
        ("real/Groceries_dataset.csv", MEMBERS, 14963, 167),
        ("real/GoodsOrder_gbk.csv", {"basket": "id", "item": "Goods", "encoding": "gbk"}, 9835, 169),
        ("real/mushrooms.csv", {"layout": "table"}, 8124, 119),
        ("fimi/retail.dat.gz", {}, 88162, 16470),
        ("fimi/chess.dat.gz", {}, 3196, 75),
    ],
)
def test_counts(read, refusal, data_folder, name, options, baskets, items):
    result = read(data_folder / name, **options)
    assert (len(result.baskets), len(result.items)) == (baskets, items)
    if options:
        assert "--" in refusal(data_folder / name)


@pytest.mark.parametrize(
    ("name", "hints"),
    [
        ("BreadBasket_DMS.csv", ["Give --basket Transaction --item Item --time Date --time Time for"]),
        (
            "Groceries_dataset.csv",
            ["Give --basket Member_number --basket Date", "or --basket Member_number --item"],
        ),
        ("mushrooms.csv", ["Give --layout table for"]),
    ],
)
def test_hints(refusal, data_folder, name, hints):
    message = refusal(data_folder / "real" / name)
    assert [hint for hint in hints if hint not in message] == []


def test_bakery_times(read, data_folder):
    times = read(data_folder / "real/BreadBasket_DMS.csv", **BAKERY).times
    assert times[0] == datetime(2016, 10, 30, 9, 58, 11)
    assert [sum(time.month == month for time in times) for month in (2, 3)] == [1630, 1764]


def test_online_retail(read, data_folder, tmp_path):
    with tarfile.open(data_folder / "real/online_retail_by_day.tar.xz") as archive:
        archive.extractall(tmp_path, filter="data")
    days = sorted(tmp_path.glob("*/*.csv"))
    result = read(*days, basket="InvoiceNo", item="StockCode", time="InvoiceDate", label="Description")
    assert (result.reading.account.lines, len(result.baskets)) == (541_909, 25_900)
    assert max(map(len, result.baskets)) == 1110
    assert result.reading.labels["85123A"] == "WHITE HANGING HEART T-LIGHT HOLDER"
