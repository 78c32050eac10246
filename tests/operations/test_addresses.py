"""Every way of naming a database, and arguments that name none."""

import pytest
import sqlalchemy
from sqlalchemy.ext.asyncio import create_async_engine

import fpstore
from fpstore.cli import cli
from tests.operations.shop import engine_url, filled


@pytest.mark.parametrize(
    "spelling",
    [
        "dbname={name} user=postgres host=127.0.0.1 port={port}",
        " host = '127.0.0.1' port={port} dbname={name} user=postgres password='a b'",
        "service=shop",
        "postgresql://postgres@127.0.0.1:{port},127.0.0.1:{port}/{name}?target_session_attrs=read-write",
        "postgres://postgres:pa/ss?w#rd@127.0.0.1:{port}/{name}",
        "postgresql:///{name}?host=127.0.0.1&port={port}&user=postgres",
    ],
)
def test_libpq_reads_the_name(postgresql, server, command, tmp_path, monkeypatch, spelling):
    monkeypatch.chdir(tmp_path)
    name = postgresql.target.rpartition("/")[2]
    (tmp_path / "services").write_text(
        f"[shop]\nhost=127.0.0.1\nport={server.port}\nuser=postgres\ndbname={name}\n"
    )
    monkeypatch.setenv("PGSERVICEFILE", str(tmp_path / "services"))
    assert command("init", spelling.format(name=name, port=server.port)).status == 0
    assert postgresql.sql("SELECT space FROM fp_status") == [("default",)]
    assert [path.name for path in tmp_path.iterdir()] == ["services"]


def test_options_choose_the_schema(postgresql, command):
    postgresql.sql("CREATE SCHEMA patterns")
    assert command("init", f"{postgresql.target}?options=-csearch_path%3Dpatterns").status == 0
    assert postgresql.sql("SELECT space FROM patterns.fp_status") == [("default",)]


def test_an_encoded_socket_folder_is_a_folder(tmp_path):
    folder = str(tmp_path).replace("/", "%2F")
    with pytest.raises(fpstore.StoreError, match=f"socket .{tmp_path}/"):
        fpstore.open(f"postgresql://postgres@{folder}/shop")


def test_a_misspelt_connection_string_makes_no_file(command, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    outcome = command("init", "database=shop password=s3cr3t")
    assert outcome.status == 2 and "s3cr3t" not in outcome.err and not list(tmp_path.iterdir())
    assert command("init", "./day=1.db").status == 0


def test_what_is_no_database_or_connection_is_named(postgresql):
    asynchronous = create_async_engine(engine_url(postgresql))
    for wrong in (asynchronous, asynchronous.sync_engine, object(), None):
        with pytest.raises(fpstore.InputError, match=r"Engine|synchronous"):
            fpstore.open(wrong)
    with (
        filled(postgresql) as store,
        postgresql.connect() as driver,
        pytest.raises(fpstore.InputError, match="SQLAlchemy Connection, not psycopg's Connection"),
    ):
        store.sync(connection=driver)


def test_a_connection_that_died_in_the_pool_is_replaced(postgresql, server):
    with filled(postgresql) as store:
        for ask in (lambda: store.support(["a"]), lambda: store.sync().transactions):
            server.drop_connections("fpstore")
            assert ask() == 3


def test_errors_keep_their_cause(sqlite):
    filled(sqlite).close()
    sqlite.sql("DROP TABLE fpstore_runs")
    engine = sqlalchemy.create_engine(engine_url(sqlite), poolclass=sqlalchemy.NullPool)
    with fpstore.open(engine) as store, pytest.raises(fpstore.StoreError) as raised:
        store.runs()
    assert "no such table" in str(raised.value.__cause__)


@pytest.mark.parametrize("name", cli.commands)
def test_an_option_that_takes_one_value_is_refused_twice(command, name):
    for option in cli.commands[name].params:
        if option.opts[0].startswith("--") and not option.multiple:
            given = [option.opts[0], *["1"] * (0 if option.is_flag else option.nargs)]
            outcome = command(name, "absent.db", *given, *given)
            assert outcome.status == 2 and f"{option.opts[0]} is given 2 times" in outcome.err
