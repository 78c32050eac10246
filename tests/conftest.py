import os
from collections import namedtuple
from pathlib import Path

import pytest

from fpstore import cli
from tests import postgres
from tests.clients import Client

Outcome = namedtuple("Outcome", "status out err")


@pytest.fixture(scope="session")
def data_folder():
    """The folder of public data sets, which is not part of the project."""
    folder = Path(os.environ.get("FPSTORE_DATA", Path(__file__).parents[2] / "shared" / "data"))
    if not folder.is_dir():
        (pytest.fail if "FPSTORE_DATA" in os.environ else pytest.skip)(
            "no public data sets: set FPSTORE_DATA to their folder"
        )
    return folder


@pytest.fixture(scope="session")
def server():
    if not postgres.find_binaries():
        (pytest.fail if os.environ.get("CI") else pytest.skip)(postgres.NO_BINARIES)
    started = postgres.Server()
    yield started
    started.close()


@pytest.fixture
def sqlite(tmp_path):
    """A client of an SQLite file that does not exist yet."""
    client = Client(tmp_path / "shop.db")
    yield client
    client.close()


@pytest.fixture
def postgresql(server):
    """A client of an empty PostgreSQL database."""
    client = Client(server.new_database())
    yield client
    client.close()
    server.drop_database(client.target)


@pytest.fixture(params=["sqlite", "postgresql"])
def db(request):
    """Each of the two in turn."""
    return request.getfixturevalue(request.param)


@pytest.fixture
def command(capsys):
    """Runs the command line in this process, and returns its status, stdout and stderr."""

    def run(*arguments):
        status = cli.run([str(argument) for argument in arguments])
        return Outcome(status, *capsys.readouterr())

    return run
