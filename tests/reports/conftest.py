import os
import shutil

import pytest

from fpstore.reports.html_report import write_report
from fpstore.reports.report_data import ReportData

QUIET_FLAGS = [
    "--disable-gpu",
    "--disable-quic",
    "--no-first-run",
    "--disable-background-networking",
    "--disable-component-update",
    "--disable-sync",
]


@pytest.fixture(scope="module")
def browser():
    chromium = shutil.which("chromium") or shutil.which("chromium-browser")
    if chromium is None:
        (pytest.fail if os.environ.get("CI") else pytest.skip)("no Chromium on PATH")
    from playwright.sync_api import sync_playwright

    # Chromium refuses to start its sandbox as root.
    is_root = hasattr(os, "geteuid") and os.geteuid() == 0
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(
            executable_path=chromium, args=QUIET_FLAGS, chromium_sandbox=not is_root
        )


@pytest.fixture
def open_report(browser, tmp_path):
    """Opens the report of some data or a store offline. It must raise no error and ask for no other file."""
    page = browser.new_page(offline=True, viewport={"width": 1280, "height": 900})
    path = tmp_path / "report.html"
    problems = []
    page.on("pageerror", lambda error: problems.append(error))
    page.on("console", lambda message: message.type == "error" and problems.append(message.text))
    page.on("request", lambda request: request.url != path.as_uri() and problems.append(request.url))

    def open_page(data, **options):
        if isinstance(data, ReportData):
            write_report(path, data)
        else:
            data.report(path, **options)
        page.goto(path.as_uri())
        return page

    yield open_page
    page.close()
    assert problems == []
