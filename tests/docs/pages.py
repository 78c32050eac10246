"""The manual's pages and their parts."""

import re
from pathlib import Path

ROOT = Path(__file__).parents[2]
README = ROOT / "README.md"
PAGES = [README, *sorted((ROOT / "docs").glob("*.md"))]
_FENCED = re.compile(r"^```(\w*)\n(.*?)^```$", re.M | re.S)


def text_of(page):
    return page.read_text(encoding="utf-8")


def blocks(page):
    """Each fenced block's language and text."""
    return _FENCED.findall(text_of(page))


def prose(page):
    return _FENCED.sub("", text_of(page))


def section(page, heading):
    """Up to the next heading of the same or a higher level."""
    level = heading.index(" ")
    return re.split(rf"^#{{1,{level}}} ", prose(page).split(f"\n{heading}\n")[1], flags=re.M)[0]
