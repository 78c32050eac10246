"""The reference pages name everything that is public, and links lead somewhere."""

import re
from collections import defaultdict

import pytest

import fpstore
from fpstore.cli import cli
from fpstore.model.changes import Changes
from tests.docs.pages import PAGES, README, ROOT, prose, section

CLI, PYTHON = ROOT / "docs" / "cli.md", ROOT / "docs" / "python.md"


def command_rows():
    return dict(re.findall(r"^\| `([\w-]+).*\|(.*)\|$", section(CLI, "## Commands"), re.M))


def names_in(text):
    return set(re.findall(r"`(?:fpstore\.)?(\w+)", text))


def test_the_commands_are_those_listed():
    assert set(command_rows()) == set(cli.commands)


@pytest.mark.parametrize("name", cli.commands)
def test_a_command_has_the_options_listed(name):
    cell = command_rows()[name]
    text = cell + "".join(section(CLI, f"### {group}") for group in re.findall("[A-Z]{2,}", cell))
    spellings = {each for p in cli.commands[name].params for each in (*p.opts, *p.secondary_opts)}
    assert set(re.findall(r"`(--[\w-]+)", text)) == {each for each in spellings if each.startswith("--")}


def test_the_package_names_are_listed():
    assert {*fpstore.__all__, *fpstore.reference.__all__} <= names_in(prose(PYTHON))


@pytest.mark.parametrize(
    ("kind", "heading"),
    [
        (fpstore.Store, "## Store"),
        (Changes, "## Changes"),
        (fpstore.PatternSpace, "## PatternSpace"),
        (fpstore.reference.TRUM, "## Reference algorithms"),
        (fpstore.reference.IM, "## Reference algorithms"),
    ],
)
def test_public_members_are_listed(kind, heading):
    assert {name for name in dir(kind) if not name.startswith("_")} <= names_in(section(PYTHON, heading))


def test_the_views_have_the_columns_listed(db):
    fpstore.create(db.target).close()
    listed = dict(re.findall(r"^\| `(fp_\w+)` \|.*\| `(.*)` \|$", prose(ROOT / "docs" / "sql.md"), re.M))
    query = (
        "SELECT v.name, c.name FROM sqlite_master v, pragma_table_info(v.name) c WHERE v.type = 'view'"
        " ORDER BY c.cid"
        if db.is_sqlite
        else "SELECT table_name, column_name FROM information_schema.columns ORDER BY ordinal_position"
    )
    found = defaultdict(list)
    for view, column in db.sql(query):
        if view.startswith("fp_"):
            found[view].append(column)
    assert found == {view: ["space", *columns.split(", ")] for view, columns in listed.items()}


def test_the_readme_links_every_page():
    assert {page.name for page in PAGES[1:]} <= set(re.findall(r"\(docs/(\w+\.md)\)", prose(README)))


def anchors(page):
    headings = re.findall(r"^#+ (.*)", prose(page), re.M)
    return {re.sub(r"[^\w -]", "", re.sub(r"\]\(.*?\)", "", h)).lower().replace(" ", "-") for h in headings}


@pytest.mark.parametrize("page", [*PAGES, ROOT / "CHANGELOG.md"], ids=lambda page: page.name)
def test_relative_links_lead_somewhere(page):
    broken = []
    for link in re.findall(r"\]\((?!https?:)([^)\s]+)\)", prose(page)):
        path, _, anchor = link.partition("#")
        target = page.parent / path if path else page
        if not target.exists() or (anchor and anchor not in anchors(target)):
            broken.append(link)
    assert broken == []
