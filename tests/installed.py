"""Install a wheel and a git URL outside the checkout, and try each as a new user would.

Run by CI as `python -m tests.installed`: it downloads packages, so it is not among the tests.
"""

import os
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path

from tests import postgres
from tests.clients import Client

PROJECT = Path(__file__).parents[1]


def run(*command, cwd):
    environment = {name: value for name, value in os.environ.items() if name != "PYTHONPATH"}
    return subprocess.run(
        command, cwd=cwd, env=environment, check=True, stdout=subprocess.PIPE, text=True
    ).stdout


def try_install(requirement, folder, server):
    run(sys.executable, "-m", "venv", "venv", cwd=folder)
    run(folder / "venv/bin/pip", "install", "-q", requirement, cwd=folder)
    fpstore = folder / "venv/bin/fpstore"
    run(fpstore, "demo", cwd=folder)
    assert list(folder.glob("*.html")) or list(folder.glob("*/*.html")), "the demo wrote no report"

    shop = Client(server.new_database())
    shop.sql("CREATE TABLE lines (invoice int, item text); CREATE INDEX ON lines (invoice)")
    shop.sql("INSERT INTO lines VALUES (1, 'tea'), (1, 'cake'), (2, 'tea')")
    run(
        fpstore,
        "attach",
        shop.target,
        *["--table", "lines", "--basket", "invoice", "--item", "item", "--min-count", "2"],
        cwd=folder,
    )
    shop.sql("INSERT INTO lines VALUES (2, 'cake')")
    run(fpstore, "sync", shop.target, cwd=folder)
    assert shop.view("fp_classes", "items, support") == [(["cake", "tea"], 2)]
    shop.close()


def main():
    server = postgres.Server()
    try:
        with tempfile.TemporaryDirectory() as name:
            scratch = Path(name)
            run("git", "clone", "-q", PROJECT, "clone", cwd=scratch)
            run(sys.executable, "-m", "pip", "wheel", "-q", "--no-deps", "./clone", cwd=scratch)
            shutil.rmtree(scratch / "clone")
            for kind, requirement in (
                ("wheel", next(scratch.glob("*.whl"))),
                ("git", f"git+{PROJECT.as_uri()}"),
            ):
                (scratch / kind).mkdir()
                try_install(requirement, scratch / kind, server)
                print(f"Installed from {kind}: the demo and a PostgreSQL attach work.")
    finally:
        server.close()


if __name__ == "__main__":
    main()
