"""Each page's examples run, in order, in a folder of their own."""

import os
import re
import shlex
import shutil
import subprocess
import sys
from pathlib import Path

import pytest
import sqlalchemy
from alembic.config import Config
from alembic.runtime.environment import EnvironmentContext

import fpstore
from tests.docs import samples
from tests.docs.pages import PAGES, ROOT, blocks

# Installing, and the benchmarks.
_NOT_RUN = re.compile(r"\bvenv\b|pip install|-m benchmarks")
_NEEDS_A_SHELL = re.compile(r"[|<>*&]")
_SHOWN_ONLY = {"text", "mermaid", "ini", "crontab"}
_WITH_A_DATABASE = {"operations.md", "sql.md"}


class Reader:
    """Types the examples in. Plain fpstore commands run in this process, which saves starting Python."""

    def __init__(self, command):
        self.command, self.db, self.names, self.printed = command, None, {}, ""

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
            self.db.sql(statement)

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


def test_operations(reader, db, monkeypatch):
    samples.make_tables(db)
    monkeypatch.setenv("DB", db.target)
    url = f"sqlite:///{db.target}" if db.is_sqlite else db.target.replace(":", "+psycopg:", 1)
    engine = sqlalchemy.create_engine(url)
    try:
        reader.names.update(
            db=db.target,
            engine=engine,
            context=EnvironmentContext(Config(), None),
            metadata=sqlalchemy.MetaData(),
        )
        reader.follow(ROOT / "docs" / "operations.md")
    finally:
        engine.dispose()
    assert db.view("fp_status", "transactions, pending") == [(59, 0)]
    assert db.view("fp_labels", "label", rest="AND item = 'milk'") == [("MILK",)]


def test_sql(reader, db):
    reader.db = db
    with fpstore.create(db.target, min_count=1) as store:
        reader.follow(ROOT / "docs" / "sql.md")
        store.sync()
        assert store.support(["milk", "bread"]) == 1
