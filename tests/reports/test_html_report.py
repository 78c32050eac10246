from dataclasses import replace

import pytest

from fpstore.model.errors import InputError
from fpstore.reports.html_report import write_report
from fpstore.reports.report_data import Product, ReportData
from tests.reports.page import HOSTILE_NAMES, assert_nothing_ran, downloaded, figures, report_on, rows, texts

NUMBERED = [f"item {number}" for number in range(61)]
AWKWARD_NAMES = [
    *(
        f"SET OF 3 REGENCY CAKE TINS WITH HAND-PAINTED LIDS IN A GIFT BOX, {colour}"
        for colour in ("RED", "ROSE")
    ),
    "Donaudampfschifffahrtsgesellschaftskapitänsmützenabzeichen" * 2,
    "北海道産の特選よつ葉牛乳と低温殺菌ヨーグルトの詰め合わせギフトセット千ミリリットル入り",
    "حليب كامل الدسم طويل الأجل بنكهة الفراولة ٢٠٠ مل",
    "Молоко ультрапастеризованное отборное 3,2% 🥛",
]
A4_TEXT_WIDTH = 688  # 182 mm

# Text that leaves the page or the box that it belongs to, or that a box could cut off.
CLIPPED_TEXT = """() => {
    const clipped = [];
    const walker = document.createTreeWalker(document.body, NodeFilter.SHOW_TEXT);
    while (walker.nextNode()) {
        const text = walker.currentNode, parent = text.parentElement;
        if (!text.data.trim() || !parent.checkVisibility()) continue;
        const range = document.createRange();
        range.selectNode(text);
        const box = parent.closest("figure, td, th, li, article, section, body").getBoundingClientRect();
        const left = Math.max(0, box.left) - 1, right = Math.min(innerWidth, box.right) + 1;
        let cut = [...range.getClientRects()].some((line) =>
            line.left < left || line.right > right || line.top < box.top - 2 || line.bottom > box.bottom + 2);
        for (let node = parent; node; node = node.parentElement) {
            cut ||= !node.matches("button") && getComputedStyle(node).overflow !== "visible";
        }
        if (cut) clipped.push(text.data);
    }
    for (const chart of document.querySelectorAll("svg")) {
        const labels = [...chart.querySelectorAll("text")].map((label) => label.getBoundingClientRect());
        const meet = (a, b) => a.left < b.right && b.left < a.right && a.top < b.bottom && b.top < a.bottom;
        if (labels.some((a) => labels.some((b) => a !== b && meet(a, b)))) clipped.push(chart.textContent);
    }
    return clipped;
}"""


def test_hostile_names_stay_text_everywhere(open_report):
    worst = HOSTILE_NAMES[0]
    page = open_report(report_on(HOSTILE_NAMES, {"牛乳": worst}, title=worst, space=worst))
    shown = [*HOSTILE_NAMES[:-1], worst]
    assert page.title() == worst
    assert texts(page, "#rising-products .name") == shown
    assert texts(page, "#lookup-result .name") == shown
    assert texts(page, "#combinations .product:first-child .name") == shown[:-1]
    assert texts(page, "#together .name") == shown[:6]
    for name in HOSTILE_NAMES[1:-1]:
        page.fill("#lookup-search", name)
        assert texts(page, "#lookup-result h3") == [name]
    page.fill("[name=product]", "<img src=y>")
    assert "“<img src=y>”" in texts(page, "#combinations-status")[0]
    assert_nothing_ran(page)


def test_the_first_screen_says_what_how_sure_and_what_it_is_worth(open_report):
    page = open_report(report_on(["tea", "scone", "jam", "bread"]))
    assert texts(page, "#together .name") == ["tea", "scone", "jam", "bread"]
    assert texts(page, "article:first-child p") == [
        "400 extra baskets",
        "Together in 500 baskets, where chance would give about 100.",
        "50.0% of the baskets with the first also hold the second.",
        "In those 500 baskets they sold for 1,234,568.",
        "Very sure 77 customers",
    ]
    assert page.locator("#together").bounding_box()["height"] < 600
    words = page.inner_text("body").lower()
    assert [word for word in ("closed pattern", "support", "space", "sync", "itemset") if word in words] == []


@pytest.mark.parametrize(
    "width, media", [(1280, "screen"), (700, "screen"), (360, "screen"), (A4_TEXT_WIDTH, "print")]
)
def test_no_text_is_clipped(open_report, width, media):
    codes = [f"SKU-{number}-0000000000000" for number in range(len(AWKWARD_NAMES))]
    page = open_report(
        report_on(codes, dict(zip(codes, AWKWARD_NAMES, strict=True)), title=AWKWARD_NAMES[2], unit="week")
    )
    page.click("#rising-combinations button >> nth=1")
    for summary in page.locator("summary").all():
        summary.click()
    page.set_viewport_size({"width": width, "height": 740})
    page.emulate_media(media=media)
    assert page.evaluate(CLIPPED_TEXT) == []
    assert page.evaluate("document.documentElement.scrollWidth") <= width
    assert texts(page, "#rising-products .name:visible") == AWKWARD_NAMES

    page.add_style_tag(content=".name { white-space: nowrap }")
    assert page.evaluate(CLIPPED_TEXT) != []


def test_on_a_phone_each_link_reaches_its_section(open_report):
    page = open_report(report_on(AWKWARD_NAMES))
    page.set_viewport_size({"width": 360, "height": 740})
    links = page.locator("nav a").all()
    assert len(links) == 5
    for link in links:
        link.click()
        bar = page.locator("nav").bounding_box()
        assert (
            0 <= bar["y"] < bar["y"] + bar["height"] <= page.locator(":target h2").bounding_box()["y"] < 400
        )


def test_paper_gets_whole_charts_their_figures_and_repeated_headings(open_report):
    page = open_report(report_on(NUMBERED))
    page.fill("[name=lift]", "6")
    page.emulate_media(media="print")
    page.evaluate("dispatchEvent(new Event('beforeprint'))")
    assert page.locator("details table:visible").count() == page.locator("svg").count() == 2
    assert page.locator("input:visible, select:visible, .more:visible, nav:visible").count() == 0
    assert "with lift from 6" in page.inner_text("#combinations-status")
    styles = "(nodes, name) => [...new Set(nodes.map(node => getComputedStyle(node)[name]))]"
    assert page.locator("thead").evaluate_all(styles, "display") == ["table-header-group"]
    assert page.locator("thead, figure, tr, article").evaluate_all(styles, "breakInside") == ["avoid"]
    page.evaluate("dispatchEvent(new Event('afterprint'))")
    assert page.locator("details[open]").count() == 0


def test_search_takes_whole_words_in_order(open_report):
    names = [
        "hamburger meat",
        "smoked ham",
        "ham",
        "red mug",
        "mug, tall red",
        "Kid\u2019s café set",
        "低脂肪牛乳",
        "???",
    ]
    page = open_report(report_on([*names, "85123A"], {"85123A": "HEART  T-LIGHT"}))
    for query, found in {
        "ham": ["ham", "smoked ham"],
        "hamb": ["hamburger meat"],
        "burger": [],
        "RED MUG": ["red mug"],
        "kid's cafe": [names[5]],
        "kids": [names[5]],
        "牛乳": [names[6]],
        "??": ["???"],
        "85123a": ["HEART T-LIGHT"],
        "heart t light (85123A)": ["HEART T-LIGHT"],
    }.items():
        page.fill("#lookup-search", query)
        assert texts(page, "#lookup-matches .name") == found, query
        assert texts(page, "#lookup-result h3 .name") == found[:1]


def test_a_product_in_no_combination_is_not_taken_for_a_typo(open_report):
    data = report_on(["tea", "scone"])
    page = open_report(replace(data, products=[*data.products, Product("soap", None, 731, [("tea", 9)])]))
    page.fill("[name=product]", "saop")
    assert texts(page, "#combinations-status")[0].startswith("No product")
    page.fill("[name=product]", "soap")
    assert texts(page, "#combinations-status")[0].startswith("soap is in 731 baskets, but in none")
    page.click("#combinations-status button")
    assert rows(page, "#lookup-result") == [[["tea"], "9", "1.2%", "7.0%"]]


def test_the_download_is_all_that_the_filters_keep_in_its_order(open_report):
    data = report_on(NUMBERED, total_combinations=92)
    page = open_report(data)
    assert "found 92 beyond chance. This report holds 60 of them" in texts(page, "#combinations .note")[0]
    page.fill("[name=confidence]", "40")
    page.fill("[name=lift]", "5.5")
    page.select_option("[name=order]", "lift")
    kept = [row for row in data.combinations if row.support >= 400 and row.support >= 5.5 * row.expected][
        ::-1
    ]
    assert len(kept) == 36
    assert texts(page, "#combinations-status")[0].startswith("Showing 20 of 36 in this report")
    assert [(row["products"], int(row["baskets"]), float(row["sales"])) for row in downloaded(page)] == [
        (" + ".join(row.items), row.support, row.value) for row in kept
    ]
    page.click("#combinations .more")
    assert [tuple(row[0]) for row in rows(page, "#combinations")] == [row.items for row in kept]


def test_the_download_holds_no_formula(open_report):
    risky = ["=1+1", "+1", "-2+3", "@SUM(A1)", " =1", "'=1", "\uff1d1"]
    page = open_report(report_on([*risky, 'a "b", c', "牛乳", "x"], {"x": "label"}))
    found = downloaded(page)
    assert [row["products"].split(" + ")[0] for row in found] == [
        *("'" + name for name in risky),
        'a "b", c',
        "牛乳",
    ]
    assert found[-1]["codes"] == "牛乳 + x"


def test_after_back_the_rows_agree_with_the_fields(open_report):
    page = open_report(report_on(NUMBERED))
    page.fill("[name=product]", "item 7")
    page.fill("#lookup-search", "item 9")
    page.goto("about:blank")
    page.go_back()
    page.wait_for_selector("#lookup-result h3:has-text('item 9')")
    page.wait_for_selector("#combinations-status:has-text('2 of 2')")
    assert page.input_value("[name=product]") == "item 7"


def test_a_trend_marks_partial_periods_and_skips_empty_ones(open_report):
    page = open_report(report_on(NUMBERED))
    mover = "#rising-products > table > tbody:nth-of-type(3)"
    page.click(f"{mover} button")
    assert rows(page, mover) == [[["item 2"], "20 1.0%", "400 20.0%", "+19.0 points may be chance"]]
    assert figures(page, mover)[2::2] == [
        ["Mar 2026", "0", "0", "\u2013"],
        ["May 2026", "20", "2,000", "1.0%"],
        ["Jul 2026 (part)", "50", "500", "10.0%"],
    ]
    heights = page.locator(f"{mover} circle").evaluate_all(
        "dots => dots.map(dot => 100 - parseFloat(dot.getAttribute('cy')))"
    )
    assert heights == pytest.approx([25, 25.25, 15, 5, 100, 50])
    assert [
        page.locator(f"{mover} {part}").count() for part in ("line.whole", "line.partial", "circle.partial")
    ] == [3, 1, 1]
    page.click(f"{mover} button")
    assert page.locator(f"{mover} svg").count() == 0


def test_the_keyboard_reaches_everything(open_report):
    page = open_report(report_on(NUMBERED[:12]))
    controls = page.locator(":is(a, button, input, select, summary):visible")
    for _ in range(controls.count()):
        page.keyboard.press("Tab")
        page.evaluate("document.activeElement.reached = true")
    assert controls.evaluate_all("nodes => nodes.every(node => node.reached)")

    page.focus("#lookup-search")
    page.keyboard.type("item 5")
    for key in ("Enter", "Tab", "Tab", "Enter"):
        page.keyboard.press(key)
    assert texts(page, "#lookup-result h3") == ["item 1"]
    page.press("#rising-products .more", "Enter")
    page.keyboard.press("Space")
    assert texts(page, "#rising-products tbody:has(svg) .name") == ["item 0", "item 8"]


def test_the_main_findings_need_no_script(browser, tmp_path):
    write_report(tmp_path / "report.html", report_on(["tea", "scone"]))
    with browser.new_page(offline=True, java_script_enabled=False) as page:
        page.goto((tmp_path / "report.html").as_uri())
        assert page.locator("#together .name:visible, #rising-products .name:visible").count() == 4
        assert page.locator("button:visible, input:visible").count() == 0


def test_an_unwritable_path_is_named(tmp_path):
    with pytest.raises(InputError, match=r"cannot write the report to .*missing"):
        write_report(tmp_path / "missing" / "report.html", ReportData())
