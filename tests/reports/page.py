"""Reading the report's page as a person would, and made-up data for it."""

import csv
from datetime import date
from itertools import pairwise

from fpstore.reports.report_data import (
    Combination,
    Mover,
    Movers,
    PeriodTotal,
    Product,
    Ranking,
    ReportData,
)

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


def texts(page, selector):
    return [" ".join(text.split()) for text in page.locator(selector).all_text_contents()]


def rows(page, selector):
    """Of each visible row with products: their names, then its figures."""
    return page.locator(f"{selector} tr:visible:has(.name)").evaluate_all(
        """rows => rows.map(row => [
            [...row.querySelectorAll(".name")].map(name => name.textContent),
            ...[...row.querySelectorAll("td")].map(cell => cell.textContent.trim()),
        ])"""
    )


def figures(page, selector):
    """The table under a trend line."""
    return page.locator(f"{selector} details tbody tr").evaluate_all(
        "rows => rows.map(row => [...row.cells].map(cell => cell.textContent))"
    )


def downloaded(page):
    with page.expect_download() as download:
        page.click("#download")
    with open(download.value.path(), encoding="utf-8-sig", newline="") as file:
        return list(csv.DictReader(file))


def assert_nothing_ran(page):
    assert page.locator("a:not([href='#reading'], nav a), img, main script, [onmouseover]").count() == 0
    assert page.evaluate("window.ran") is None


def report_on(names, labels=None, **fields):
    """Each name goes with the next, less and less, and rises in June. July is partial; March has no sales."""
    pairs = list(pairwise(names))
    totals = [2_000, 2_000, 0, 2_000, 2_000, 2_000, 500]
    periods = [PeriodTotal(date(2026, 1 + n, 1), total, n == 6) for n, total in enumerate(totals)]
    itemsets = [(name,) for name in names] + pairs
    singly, together = (
        Ranking([Mover(items, 20, 400, place < 2) for place, items in enumerate(some)], len(some), 2)
        for some in (itemsets[: len(names)], pairs)
    )
    defaults = {
        "transactions": 10_500,
        "min_count": 20,
        "extent": (date(2026, 1, 1), date(2026, 7, 9)),
        "products": [
            Product(
                name, (labels or {}).get(name), 731, [(other, 50) for other in names if other != name][:10]
            )
            for name in names
        ],
        "combinations": [
            Combination(pair, 500 - 2 * place, 1_000, 100.0 - place, 1e-6, 77, 1234567.5 + place)
            for place, pair in enumerate(pairs)
        ],
        "total_combinations": len(pairs),
        "periods": periods,
        "trends": dict.fromkeys(itemsets, (100, 101, 0, 60, 20, 400, 50)),
        "movers": Movers(
            periods[4], periods[5], {"products": (singly, Ranking()), "combinations": (together, Ranking())}
        ),
    }
    return ReportData(**(defaults | fields))
