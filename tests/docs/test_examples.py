"""Each page's examples run, in order, in a folder of their own."""

import os
import re
import shlex
import shutil
import subprocess
import sys
import time
from contextlib import closing
from pathlib import Path

import pytest
import sqlalchemy
from alembic.config import Config
from alembic.runtime.environment import EnvironmentContext

import fpstore
from tests.clients import Client
from tests.docs import samples
from tests.docs.pages import PAGES, README, ROOT, blocks

# Installing, and the benchmarks.
_NOT_RUN = re.compile(r"\bvenv\b|pip install|-m benchmarks")
_NEEDS_A_SHELL = re.compile(r"[|<>*&]")
_SHOWN_ONLY = {"text", "mermaid", "ini", "crontab"}
# tests/sources runs attach.md.
_WITH_A_DATABASE = {"README.md", "attach.md", "deploy.md", "maintenance.md", "operations.md", "sql.md"}


class Reader:
    """Types the examples in. Plain fpstore commands run in this process, which saves starting Python."""

    def __init__(self, command):
        self.command, self.db, self.names, self.printed = command, None, {}, ""
        self.rows, self.worker = [], None

    def sh(self, text):
        self.printed = ""
        for line in text.replace("\\\n", " ").splitlines():
            words = [os.path.expandvars(word) for word in shlex.split(line, comments=True)]
            if not words or _NOT_RUN.search(line):
                continue
            if not (words[0] in ("cd", "fpstore") or shutil.which(words[0])):
                pytest.skip(f"{words[0]} is not installed")
            if words[0] == "cd":
                os.chdir(words[1])
                continue
            if words[:2] == ["fpstore", "worker"]:
                self.worker = subprocess.Popen([sys.executable, "-m", *words], stderr=subprocess.DEVNULL)
                continue
            if words[0] == "fpstore" and not _NEEDS_A_SHELL.search(re.sub('".*?"', "", line)):
                status, out, err = self.command(*words[1:])
            else:
                done = subprocess.run(["bash", "-o", "pipefail", "-c", line], capture_output=True, text=True)
                status, out, err = done.returncode, done.stdout, done.stderr
            assert status == 0, f"{line}\n{err}"
            self.printed += out

    def python(self, text):
        exec(text, self.names)

    def sql(self, text):
        other = "PostgreSQL" if self.db.is_sqlite else "SQLite"
        for statement in re.sub(rf".*-- {other}\n|--.*", "", text).split(";")[:-1]:
            self.rows.append(self.db.sql(statement))

    def follow(self, page):
        for language, text in blocks(page):
            if language in ("sh", "python", "sql"):
                getattr(self, language)(text)
            else:
                assert language in _SHOWN_ONLY, f"say which language this block is in:\n{text}"
                if page.name == "tutorial.md":
                    assert text in self.printed


@pytest.fixture
def reader(command, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("PATH", str(Path(sys.executable).parent), prepend=os.pathsep)
    reader = Reader(command)
    yield reader
    if reader.worker:
        reader.worker.kill()
        reader.worker.wait()
    for value in reader.names.values():
        if isinstance(value, fpstore.Store):
            value.close()


@pytest.mark.parametrize(
    "page",
    [page for page in PAGES if blocks(page) and page.name not in _WITH_A_DATABASE],
    ids=lambda page: page.name,
)
def test_a_page_can_be_followed(reader, page):
    if page.name != "tutorial.md":
        samples.write_files()
    reader.follow(page)


def open_shop(reader, db, monkeypatch):
    samples.make_shop(db)
    monkeypatch.setenv("DB", db.target)
    reader.db = db


def attach_as_in_the_readme(reader):
    reader.sh(blocks(README)[0][1].partition("fpstore worker")[0])


def test_the_readme_serves_a_product_page_that_follows_the_orders(reader, postgresql, monkeypatch):
    open_shop(reader, postgresql, monkeypatch)
    reader.follow(README)
    page, cart = reader.rows
    assert page == [("22699", "Teacup", 40, 1), ("23245", "Cake tin", 20, 0.5)]
    assert cart == [("23245", "Cake tin")]
    assert Path("shortlist.xlsx").exists() and "Cake stand" in Path("report.html").read_text(encoding="utf-8")

    postgresql.sql("UPDATE orders SET status = 'cancelled' WHERE id % 3 = 0")
    query, deadline = next(text for kind, text in blocks(README) if kind == "sql"), time.monotonic() + 60
    while postgresql.sql(query) != [("22699", "Teacup", 20, 1)]:
        assert time.monotonic() < deadline
        time.sleep(0.05)


def test_the_granted_role_runs_the_readmes_queries(reader, postgresql, monkeypatch):
    open_shop(reader, postgresql, monkeypatch)
    attach_as_in_the_readme(reader)
    postgresql.sql("DROP ROLE IF EXISTS storefront; CREATE ROLE storefront LOGIN")
    reader.follow(ROOT / "docs" / "deploy.md")
    with closing(Client(postgresql.target.replace("postgres@", "storefront@"))) as page:
        assert [len(page.sql(text)) for kind, text in blocks(README) if kind == "sql"] == [2, 1]


def test_operations_and_maintenance(reader, db, monkeypatch):
    open_shop(reader, db, monkeypatch)
    attach_as_in_the_readme(reader)
    url = f"sqlite:///{db.target}" if db.is_sqlite else db.target.replace(":", "+psycopg:", 1)
    engine = sqlalchemy.create_engine(url)
    try:
        reader.names.update(db=db.target, engine=engine, metadata=sqlalchemy.MetaData())
        reader.follow(ROOT / "docs" / "operations.md")
        with engine.connect() as connection:
            reader.names.update(connection=connection, context=EnvironmentContext(Config(), None))
            reader.follow(ROOT / "docs" / "maintenance.md")
    finally:
        engine.dispose()
    assert db.view("fp_status", "transactions, pending") == [(59, 0)]


def test_sql(reader, db):
    reader.db = db
    with fpstore.create(db.target, min_count=1) as store:
        reader.follow(ROOT / "docs" / "sql.md")
        store.sync()
        assert store.support(["milk", "bread"]) == 1
