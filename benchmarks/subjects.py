"""What is timed: the engine alone, or a store on either database, behind one interface."""

import tempfile
from contextlib import ExitStack, contextmanager
from pathlib import Path

import fpstore
from benchmarks import remine
from benchmarks.baselines import MismatchError, class_spectra
from benchmarks.timing import timed
from fpstore.model.threshold import Threshold
from tests import postgres
from tests.clients import Client

LEVELS = ("engine", "sqlite", "postgresql")


class EngineSubject:
    """Each method returns the seconds that it took."""

    def __init__(self, **settings):
        self.settings, self.tids = settings, []

    def build(self, baskets):
        self.space, seconds = timed(fpstore.PatternSpace, baskets, **self.settings)
        self.tids = list(range(len(baskets)))
        return seconds

    def update(self, insert=None, delete=None):
        self.tids += range(len(self.tids), len(self.tids) + len(insert or ()))
        return timed(self.space.update, insert=insert, delete=delete)[1]

    def set(self, **threshold):
        return timed(self.space.update, **threshold)[1]

    def spectra(self):
        return timed(class_spectra, self.space)[0]

    def remine(self, baskets, share, baseline):
        return baseline.seconds(baskets, Threshold.parse(share).min_count(len(baskets)))


class StoreSubject:
    """Only the sync is timed, through its commit. The edits before it are the application's."""

    def __init__(self, target, **settings):
        self.store, self.client, self.tids = fpstore.create(target, **settings), Client(target), []

    def build(self, baskets):
        return self.update(insert=baskets)

    def update(self, insert=None, delete=None):
        if insert:
            self.tids += self.store.insert(insert)
        if delete:
            self.store.delete(delete)
        return timed(self.store.sync)[1]

    def set(self, **threshold):
        return timed(self.store.set, **threshold)[1]

    def spectra(self):
        (total,) = self.client.view("fp_status", "transactions")[0]
        query = "SELECT size, support, count(*) FROM {} GROUP BY 1, 2"
        return tuple(
            {
                (size, support): count
                for size, support, count in self.client.sql(query.format(view))
                if support < total
            }
            for view in ("fp_classes", "fp_generators")
        )

    def remine(self, baskets, share, baseline):
        connection = remine.connect(self.client.target)
        seconds = timed(remine.remine, connection, share, baseline.miners)[1]
        for table in remine.TABLES.values():
            connection.execute(f"DROP TABLE {table}")
        connection.close()
        # On SQLite, the baseline's new tables make the next sync compare every basket.
        self.store.sync()
        return seconds

    def close(self):
        self.store.close()
        self.client.close()


class Bench:
    """Throwaway databases with default settings, so commits reach the disk."""

    def __init__(self):
        self._stack, self._server = ExitStack(), None

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self._stack.close()

    @contextmanager
    def database(self, level):
        if level == "sqlite":
            with tempfile.TemporaryDirectory() as folder:
                yield str(Path(folder) / "bench.db")
            return
        if self._server is None:
            self._server = postgres.Server(durable=True)
            self._stack.callback(self._server.close)
        url = self._server.new_database()
        yield url
        self._server.drop_database(url)

    @contextmanager
    def subject(self, level, **settings):
        if level == "engine":
            yield EngineSubject(**settings)
            return
        with self.database(level) as target:
            subject = StoreSubject(target, **settings)
            yield subject
            subject.close()

    def warm_up(self, levels):
        """Compile or load every kernel, so that no figure includes that."""
        for level in levels:
            with self.subject(level, min_support="30%") as subject:
                subject.build([[1, 2], [1, 3], [1, 2, 3], [4]] * 5)
                subject.update(insert=[[2, 3], [5]] * 4, delete=subject.tids[:6])
                subject.set(min_count=2)


def check(subject, expected):
    if subject.spectra() != expected:
        raise MismatchError("the closed patterns or generators differ from pyfim's")


def megabytes(client):
    """The size of the source table and of fpstore's tables, indexes included."""
    if client.is_sqlite:
        query = "SELECT tbl_name, sum(pgsize) FROM dbstat JOIN sqlite_master USING (name) GROUP BY 1"
    else:
        query = "SELECT relname, pg_total_relation_size(relid) FROM pg_stat_user_tables"
    sizes = dict(client.sql(query))
    return sizes["transactions"] / 2**20, sum(
        n for name, n in sizes.items() if name.startswith("fpstore")
    ) / 2**20
