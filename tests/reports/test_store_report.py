"""The report of a store, against a plain recount."""

import random
import tarfile
from collections import Counter
from datetime import date, timedelta
from fractions import Fraction

import pytest

import fpstore
from fpstore.services.report import change, combinations
from tests.reports.page import HOSTILE_NAMES, assert_nothing_ran, downloaded, figures, rows, texts

MONTHS = {1: "Jan 2020", 2: "Feb 2020", 3: "Mar 2020", 4: "Apr 2020 (part)"}


def sales(days=100):
    """(day, basket) from 1 January 2020. Two habits last; lamps rise in March, and are never frequent."""
    rng, found = random.Random(3), []
    for day in (date(2020, 1, 1) + timedelta(number) for number in range(days)):
        for _ in range(30 if day.month == 3 else 20):
            basket = {f"p{rng.randrange(40)}" for _ in range(rng.randint(1, 4))}
            chances = {
                ("tea", "scone"): 0.15,
                ("tea",): 0.1,
                ("gin", "lime"): 0.08,
                ("gin",): 0.15,
                ("lime",): 0.15,
            }
            chances["lamp",] = 0.1 if day.month == 3 else 0.002
            found.append((day, basket.union(*(items for items, p in chances.items() if rng.random() < p))))
    return found


def store_of(db, sold, **settings):
    store = fpstore.create(db.target, **(settings or {"min_support": "5%"}))
    store.insert([basket for _, basket in sold], occurred_at=[str(day) for day, _ in sold], sync=True)
    return store


def support(sold, items, month=None):
    return sum(basket >= set(items) and month in (None, day.month) for day, basket in sold)


def number(text):
    return int(text.split()[0].replace(",", ""))


def test_every_figure_agrees_with_a_recount_after_later_syncs(db, open_report):
    sold = sales()
    with store_of(db, sold[:1000]) as store:
        store.insert([basket for _, basket in sold[1000:]], occurred_at=[str(day) for day, _ in sold[1000:]])
        store.sync()
        store.delete(range(5, 300, 7), sync=True)
        sold = [sale for tid, sale in enumerate(sold, 1) if tid not in range(5, 300, 7)]
        # An undated load must not stretch the dates to today, which would make April whole.
        store.insert([["tea"]] * 3, sync=True)
        page, shortlist = open_report(store), store.shortlist()
    every = [*sold, *[(date(1, 12, 1), {"tea"})] * 3]
    assert texts(page, "#scope") == [
        f"{len(every):,} baskets and 45 products, from 1 Jan 2020 to 9 Apr 2020."
        " 3 of the baskets have no date."
    ]

    assert texts(page, "#together .name")[:2] == ["scone", "tea"]
    listed = downloaded(page)
    assert len(listed) == len(shortlist) > 0
    for row, finding in zip(listed, shortlist, strict=True):
        items = row["products"].split(" + ")
        assert (set(items), int(row["baskets"])) == (set(finding.items), support(every, items))
        assert float(row["lift"]) == pytest.approx(finding.adjusted_lift, abs=1e-4)
        best = max(finding.support / support(every, set(items) - {item}) for item in items)
        assert best == finding.support / support(every, items[:-1])
        assert float(row["confidence"]) == pytest.approx(best, abs=1e-4)

    def gain(item):
        old, new = (Fraction(support(sold, [item], month), support(sold, [], month)) for month in (2, 3))
        return new - old

    gains = sorted(map(gain, set().union(*(basket for _, basket in sold))), reverse=True)
    for way, expected in (("rising", gains[:8]), ("falling", gains[::-1][:8])):
        shown = rows(page, f"#{way}-products")
        assert [gain(name) for (name,), *_ in shown] == expected
        for items, old, new, verdict in shown:
            assert (number(old), number(new)) == (support(sold, items, 2), support(sold, items, 3))
            assert verdict.endswith("beyond chance") == (items == ["lamp"])

    for item in ("lamp", "tea", "p7"):
        page.fill("#lookup-search", item)
        shared = Counter(other for _, basket in sold if item in basket for other in basket - {item})
        partners = [(name, number(count)) for (name,), count, *_ in rows(page, "#lookup-result")]
        assert all(shared[name] == count for name, count in partners)
        assert [count for _, count in partners] == [count for _, count in shared.most_common(10)]
        assert [row[:3] for row in figures(page, "#lookup-result")] == [
            [name, str(support(sold, [item], month)), str(support(sold, [], month))]
            for month, name in MONTHS.items()
        ]


def test_hostile_names_through_a_store(db, open_report):
    sold = [
        (date(2020, 1, 1 + tid % 2), {HOSTILE_NAMES[tid % 8], HOSTILE_NAMES[tid % 8 ^ 1]})
        for tid in range(400)
    ]
    with fpstore.create(db.target, HOSTILE_NAMES[4], min_count=20) as store:
        store.insert([basket for _, basket in sold], occurred_at=[str(day) for day, _ in sold], sync=True)
        page = open_report(store)
    assert sorted(texts(page, "#combinations .name")) == sorted(HOSTILE_NAMES)
    assert HOSTILE_NAMES[4] in texts(page, "#scope")[0]
    assert_nothing_ran(page)


def test_undated_loads_have_no_dates_and_no_empty_boxes(sqlite, open_report):
    with fpstore.create(sqlite.target, min_support="5%") as store:
        for _ in range(2):
            store.insert([basket for _, basket in sales(20)], sync=True)
        page = open_report(store, by="month")
    assert texts(page, "#scope")[0].endswith(" products.")
    assert page.locator("#movers, svg, .empty").count() == 0
    assert texts(page, "#together .name")[:2] == ["scone", "tea"]


@pytest.mark.parametrize(
    "days, by, said, points",
    [
        (1, None, "do not yet cover two whole days", 0),
        (2, None, "whole days with sales: 1 Jan 2020 (20 baskets) and 2 Jan 2020", 2),
        (40, None, "week of 27 Jan 2020 (140 baskets) and week of 3 Feb 2020", 6),
        (40, "month", "do not yet cover two whole months", 2),
    ],
)
def test_short_data_is_compared_as_far_as_it_can_be(sqlite, open_report, days, by, said, points):
    with store_of(sqlite, sales(days), min_count=5) as store:
        page = open_report(store, by=by)
    assert said in texts(page, "#movers .note")[0]
    assert len(figures(page, "#lookup-result")) == points


def test_stray_dates_do_not_empty_the_trends(sqlite, open_report):
    sold = [(date(1, 1, 1), {"tea"}), *sales(10), (date(9000, 1, 1), {"tea"})]
    with store_of(sqlite, sold) as store:
        page = open_report(store, by="day")
    assert [row[2] for row in figures(page, "#lookup-result")] == ["20"] * 10


def test_limits_and_the_confidence_are_stated(sqlite, open_report, monkeypatch):
    with store_of(sqlite, sales()) as store:
        assert texts(open_report(store), "#combinations .name") == ["scone", "tea", "lime", "gin"]
        page = open_report(store, min_confidence="90%")
        assert texts(page, "#combinations .name") == ["scone", "tea"]
        assert "holds 1 of them" in texts(page, "#combinations .note")[0]
        monkeypatch.setattr(combinations, "MAX_COMBINATIONS", 1)
        monkeypatch.setattr(change, "MAX_MOVERS", 1)
        monkeypatch.setattr(change, "MAX_TREND_FIGURES", 4)
        page = open_report(store)
    assert "found 2 beyond chance. This report holds 1 of them" in texts(page, "#combinations .note")[0]
    assert texts(page, "#rising-products .note")[0].endswith("holds the first 1.")
    for item, has_trend in (("lamp", True), ("scone", False)):
        page.fill("#lookup-search", item)
        assert bool(figures(page, "#lookup-result")) == has_trend


def test_groups_are_not_paired_with_their_members(sqlite, open_report, tmp_path):
    lines = [
        f"{order},{item},{item[:2]},{item[0]},{day}"
        for order, (day, basket) in enumerate(sales())
        for item in basket
    ]
    (tmp_path / "lines.csv").write_text("\n".join(["order,item,shelf,aisle,day", *lines]))
    with fpstore.create(sqlite.target, min_support="5%") as store:
        store.load(tmp_path / "lines.csv", basket="order", item="item", level=["shelf", "aisle"], time="day")
        store.sync()
        page = open_report(store)
    assert "45 products in 20 groups" in texts(page, "#scope")[0]
    for row in downloaded(page):
        assert len({item.split("=")[-1] for item in row["products"].split(" + ")} & {"tea", "te", "t"}) < 2
    assert not any("=" in name for name in texts(page, "#rising-products .name, #lookup-result .name"))
    assert texts(page, "#rising-groups .name")[0] in ("shelf=la", "aisle=l")
    page.fill("#lookup-search", "aisle=p")
    others = {f"shelf={start}" for start in ("te", "sc", "gi", "li", "la")} | {f"aisle={a}" for a in "tsgl"}
    assert set(texts(page, "#lookup-result table .name")) == others


def test_with_no_findings_products_can_still_be_looked_up(sqlite, open_report):
    with fpstore.create(sqlite.target, min_count=50) as store:
        assert texts(open_report(store), "main") == ["There are no baskets to report on yet."]
        store.insert([["a", "b"], ["a", "b"], ["a", "c"]], sync=True)
        page = open_report(store)
    assert texts(page, "#together .empty")[0].startswith("No combination in 50 baskets or more is clearly")
    assert rows(page, "#lookup-result") == [[["b"], "2", "66.7%", "66.7%"]]
    page.fill("#lookup-search", "c")
    assert "No other product shares 2 baskets with it." in texts(page, "#lookup-result p")


def test_an_attached_table_gives_names_sales_and_customers(db, open_report):
    sold = sales(30)
    db.sql("CREATE TABLE lines (sale int, sku text, name text, buyer int, price int)")
    lines = [
        (n, item, item.upper(), n % 150, len(item)) for n, (_, basket) in enumerate(sold) for item in basket
    ]
    db.sql(f"INSERT INTO lines VALUES {', '.join(map(str, lines))}")
    columns = {"basket": "sale", "item": "sku", "label": "name", "customer": "buyer", "value": "price"}
    with fpstore.attach(db.target, table="lines", min_support="5%", **columns) as store:
        store.sync()
        page = open_report(store)
    holders = [n for n, (_, basket) in enumerate(sold) if basket >= {"tea", "scone"}]
    assert texts(page, "article:first-child .product") == ["SCONE scone", "TEA tea"]
    assert texts(page, "article:first-child p")[-2:] == [
        f"In those {len(holders)} baskets they sold for {8 * len(holders):,}.",
        f"Very sure {len({n % 150 for n in holders})} customers",
    ]
    assert page.locator("#movers, svg").count() == 0


def test_baskets_that_span_periods_are_said_to(sqlite, open_report, tmp_path):
    lines = [f"{n},{item},2020-0{1 + n % 3 + later}-01" for n in range(60) for later, item in enumerate("ab")]
    (tmp_path / "lines.csv").write_text("\n".join(["buyer,item,day", *lines]))
    with fpstore.load(
        sqlite.target, tmp_path / "lines.csv", basket="buyer", item="item", time="day"
    ) as store:
        page = open_report(store, by="month")
    assert texts(page, "#movers .empty")[0].startswith(
        "About 100% of the baskets have lines in several months"
    )


def test_online_retail_from_october_to_november(sqlite, open_report, data_folder, tmp_path):
    with tarfile.open(data_folder / "real/online_retail_by_day.tar.xz") as archive:
        days = sorted((file.name, archive.extractfile(file).read()) for file in archive if file.isfile())
    header = days[0][1].partition(b"\n")[0] + b"\n"
    lines = (text.partition(b"\n")[2] for name, text in days if name[-14:] >= "2011-09-30")
    (tmp_path / "lines.csv").write_bytes(header + b"".join(lines))
    columns = {"basket": "InvoiceNo", "item": "StockCode", "label": "Description", "time": "InvoiceDate"}
    with fpstore.load(
        sqlite.target, tmp_path / "lines.csv", quantity="Quantity", min_support="2%", **columns
    ) as store:
        page = open_report(store, by="month")
    first = [["RABBIT NIGHT LIGHT"], "76 3.6%", "487 16.9%", "+13.3 points beyond chance"]
    assert rows(page, "#rising-products")[0] == first
    assert figures(page, "#rising-products")[-1] == ["Dec 2011 (part)", "127", "839", "15.1%"]


def test_the_command_does_not_write_over_the_database(sqlite, command, tmp_path):
    fpstore.create(sqlite.target, min_count=2).close()
    assert command("report", sqlite.target, sqlite.target).status == 2
    assert command("report", sqlite.target, tmp_path / "out.html", "--title", "Spring").status == 0
    assert "<title>Spring</title>" in (tmp_path / "out.html").read_text(encoding="utf-8")
