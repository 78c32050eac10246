"""A throwaway PostgreSQL server, from the system's binaries."""

import os
import shutil
import socket
import subprocess
import tempfile
import time
from contextlib import contextmanager
from itertools import count
from pathlib import Path

import psycopg

NO_BINARIES = "no PostgreSQL server binaries (initdb) found: install PostgreSQL 14 or later"
NO_PGBOUNCER = "pgbouncer is not installed"


def find_binaries():
    on_path = shutil.which("initdb")
    installed = sorted(
        Path("/usr/lib/postgresql").glob("*/bin/initdb"), key=lambda path: float(path.parts[-3])
    )
    initdb = Path(on_path).resolve() if on_path else installed[-1] if installed else None
    return initdb and initdb.parent


def find_pgbouncer():
    return shutil.which("pgbouncer") or shutil.which("pgbouncer", path="/usr/sbin")


def free_port():
    with socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        return probe.getsockname()[1]


class Server:
    """Listens on the loopback address only. As root it runs as `nobody`, since PostgreSQL refuses root."""

    def __init__(self, durable=False):
        self.binaries, self.port, self._numbers = find_binaries(), free_port(), count()
        self.folder = Path(tempfile.mkdtemp(prefix="fpstore-pg-"))
        self.user = "nobody" if os.geteuid() == 0 else None
        if self.user:
            shutil.chown(self.folder, self.user)
        self.run(
            "initdb", "-D", "data", "-U", "postgres", "-A", "trust", "-E", "UTF8", "--no-locale", "--no-sync"
        )
        settings = f"port = {self.port}\nlisten_addresses = '127.0.0.1'\nunix_socket_directories = ''\n"
        with (self.folder / "data" / "postgresql.conf").open("a") as configuration:
            configuration.write(settings + ("" if durable else "fsync = off\n"))
        self.start()

    def run(self, program, *arguments):
        command = [self.binaries / program, *arguments]
        return subprocess.run(
            command, cwd=self.folder, user=self.user, check=True, capture_output=True, text=True
        )

    def start(self):
        self.run("pg_ctl", "-D", "data", "-l", "log", "-w", "start")

    def crash(self):
        self.run("pg_ctl", "-D", "data", "-m", "immediate", "-w", "stop")

    def close(self):
        self.crash()
        shutil.rmtree(self.folder)

    def url(self, database="postgres", user="postgres"):
        return f"postgresql://{user}@127.0.0.1:{self.port}/{database}"

    def execute(self, sql):
        with psycopg.connect(self.url(), autocommit=True) as connection:
            connection.execute(sql)

    def new_database(self):
        name = f"test_{next(self._numbers)}"
        self.execute(f"CREATE DATABASE {name}")
        return self.url(name)

    def drop_database(self, url):
        self.execute(f"DROP DATABASE {url.rpartition('/')[2]} WITH (FORCE)")

    def drop_connections(self, application):
        self.execute(
            f"SELECT pg_terminate_backend(pid) FROM pg_stat_activity WHERE application_name = '{application}'"
        )

    @contextmanager
    def pooled(self, url):
        """The same database behind pgbouncer, which changes the server connection at every transaction."""
        port, settings = free_port(), self.folder / "pgbouncer.ini"
        settings.write_text(
            f"[databases]\n* = host=127.0.0.1 port={self.port} user=postgres\n"
            f"[pgbouncer]\nlisten_addr = 127.0.0.1\nlisten_port = {port}\nunix_socket_dir =\n"
            "auth_type = any\npool_mode = transaction\nserver_round_robin = 1\nmin_pool_size = 3\n"
        )
        pooler = subprocess.Popen([find_pgbouncer(), "-q", settings], user=self.user, cwd=self.folder)
        pooled_url = url.replace(f":{self.port}/", f":{port}/")
        try:
            while pooler.poll() is None and not _listens(port):
                time.sleep(0.02)
            yield pooled_url
        finally:
            pooler.kill()
            pooler.wait()


def _listens(port):
    with socket.socket() as probe:
        return probe.connect_ex(("127.0.0.1", port)) == 0
