from datetime import date, timedelta

import pytest

from fpstore.analysis.rule_query import RuleQuery
from fpstore.analysis.rule_selection import select_rules
from fpstore.model.errors import InputError
from fpstore.model.patterns import PatternChange
from fpstore.reports.html_report import write_report
from fpstore.reports.report_data import ReportData, TrendPoint, TrendSeries

HOSTILE_NAMES = [
    "</script><script>window.ran=1</script>",
    "<img src=x onerror=window.ran=1>",
    '" onmouseover="window.ran=1',
    '<a href="#x">link</a>',
    "<!--<script>",
    "{{ 7*7 }} %{x} $a$ &amp;",
    "__proto__",
    "牛乳",
]


def report_on(names, periods=5, **fields):
    """A chain of rules from each name to the next, weaker as it goes."""
    counted = [
        ((left,), right, max(10, 90 - place), 100, 100)
        for place, (left, right) in enumerate(zip(names, names[1:] + names[:1], strict=True))
    ]
    points = [
        TrendPoint(date(2026, 1, 1) + timedelta(day), day % 7, 10 * day, day == 1) for day in range(periods)
    ]
    return ReportData(
        rules=select_rules(counted, 10_000, RuleQuery()),
        trends=[TrendSeries((name,), points) for name in names],
        winners=[PatternChange((name,), 1, 9) for name in names],
        losers=[PatternChange((names[0],), 9, 1)],
        **fields,
    )


def texts(page, selector):
    return page.locator(selector).all_text_contents()


def test_hostile_names_stay_text_everywhere(open_report):
    worst = HOSTILE_NAMES[0]
    page = open_report(
        report_on(HOSTILE_NAMES, title=worst, subtitle=worst, summary={worst: worst}, changes_caption=worst)
    )
    assert page.title() == worst
    assert texts(page, "#rules td:first-child") == texts(page, "#winners td:first-child") == HOSTILE_NAMES
    assert texts(page, "#trends .legendtext") == HOSTILE_NAMES
    assert '<a href="#x">link</a>' in texts(page, "#graph .textpoint")
    assert page.locator("#scatter .point").count() == len(HOSTILE_NAMES)
    page.locator("#scatter .point").last.hover(force=True)
    assert worst in page.locator("#scatter .hovertext").text_content()
    assert page.locator("main a, main img, main script, [onmouseover]").count() == 0
    assert page.evaluate("window.ran") is None


def test_rules_can_be_sorted_and_searched_by_code_or_label(open_report):
    page = open_report(report_on([f"item{number}" for number in range(85)], labels={"item30": "Blue Mug"}))
    assert (len(texts(page, "#rules tbody tr")), texts(page, "#shown")) == (20, ["Showing 20 of 85."])
    page.click("#more")
    for descending in (True, False):
        page.click("#rules th:has-text('Lift')")
        lifts = list(map(float, texts(page, "#rules td:nth-child(6)")))
        assert len(lifts) == 85
        assert lifts == sorted(lifts, reverse=descending)
    page.fill("#search", "MUG item31")
    assert texts(page, "#rules td:first-child") == ["Blue Mug (item30)"]
    page.fill("#search", "nothing")
    assert texts(page, "#shown") == ["No rule matches the search."]


def test_huge_inputs_are_capped_and_the_report_says_so(open_report):
    page = open_report(report_on([f"{number}{'long' * 50}" for number in range(2_100)], periods=800))
    notes = " ".join(texts(page, ".note"))
    for cap in (
        "first 2,000 of 2,100 rules",
        "first 8 of 2,100",
        "latest 730",
        "15 largest changes of 2,100",
    ):
        assert cap in notes
    assert page.locator("#graph .textpoint").count() == 20
    assert page.evaluate("document.documentElement.scrollWidth <= window.innerWidth")


def test_an_empty_report_explains_each_part(open_report):
    page = open_report(ReportData(summary={"Baskets": 1234}))
    assert texts(page, "#summary dd") == ["1,234"]
    assert page.locator(".empty").count() == 6


def test_an_unwritable_path_is_named(tmp_path):
    with pytest.raises(InputError, match=r"cannot write the report to .*missing"):
        write_report(tmp_path / "missing" / "report.html", ReportData())
