import fpstore
from tests.reports.test_html_report import HOSTILE_NAMES, texts


def test_hostile_names_through_a_store(db, open_report):
    old, new = HOSTILE_NAMES[:2], HOSTILE_NAMES[2:4]
    with fpstore.create(db.target, HOSTILE_NAMES[4], min_support="30%") as store:
        store.insert([old] * 10, sync=True, occurred_at="2020-01-01")
        store.insert([new] * 30, sync=True, occurred_at="2020-01-02")
        page = open_report(store)
    assert texts(page, "#winners td:first-child") == [" + ".join(sorted(new))]
    assert texts(page, "#losers td:first-child") == [" + ".join(sorted(old))]
    assert sorted(texts(page, "#rules td:first-child")) == sorted(new)
    assert page.locator("#trends .legendtext").count() == 2
    assert "last sync, which added 30 baskets" in " ".join(texts(page, ".note"))
    assert page.locator("main a, main img, main script, [onmouseover]").count() == 0
    assert page.evaluate("window.ran") is None


def test_after_one_load_the_last_two_whole_periods_are_compared(db, open_report):
    sales = {"2019-01-10": "x", "2020-01-10": "ab", "2020-02-10": "cd", "2020-03-10": "y"}
    with fpstore.create(db.target, min_count=20) as store:
        for day, items in sales.items():
            store.insert([list(items)] * 20, occurred_at=day)
        store.sync()
        page = open_report(store)
    assert (texts(page, "#winners td")[0], texts(page, "#losers td")[0]) == ("c + d", "a + b")
    assert "Before is 2020-01 (20 baskets) and after is 2020-02" in " ".join(texts(page, ".note"))


def test_an_empty_store_gives_a_report(sqlite, open_report):
    with fpstore.create(sqlite.target, min_count=2) as store:
        assert open_report(store).locator(".empty").count() == 6


def test_the_command_does_not_write_over_the_database(sqlite, command, tmp_path):
    fpstore.create(sqlite.target, min_count=2).close()
    assert command("report", sqlite.target, sqlite.target).status == 2
    assert command("report", sqlite.target, tmp_path / "out.html", "--title", "Spring").status == 0
    assert "<h1>Spring</h1>" in (tmp_path / "out.html").read_text(encoding="utf-8")
