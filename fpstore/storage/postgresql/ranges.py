"""Letting other processes read ranges of a PostgreSQL transaction's own snapshot."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field, replace
from itertools import pairwise

from psycopg.sql import Literal

from fpstore.model.source import Source
from fpstore.storage.database import Database, Target
from fpstore.storage.session import GIVE_WAY, Known, Session, quoted, table_name

_BYTES_IN_A_RANGE = 32 << 20
_SAMPLED_BYTES = 16 << 20


@dataclass(frozen=True)
class SharedSnapshot:
    """Valid while the transaction that shared it is open. Its `repr`, which Dask logs, has no password."""

    name: str
    target: Target = field(repr=False)
    known: Known = field(repr=False)

    @classmethod
    def of(cls, database: Database, session: Session, source: Source) -> "SharedSnapshot | None":
        """None if others could not see what this transaction sees."""
        has_written = (
            "SELECT 1 FROM pg_locks WHERE pid = pg_backend_pid() AND relation = to_regclass(?)"
            " AND mode = 'RowExclusiveLock'"
        )
        if session.is_joined or session.rows(has_written, table_name(source)):
            return None
        return cls(
            session.value("SELECT pg_export_snapshot()"), database.address.target, replace(database.known)
        )

    @contextmanager
    def session(self) -> Iterator[Session]:
        with Database(self.target) as database:
            database.known = self.known
            with database.reading() as session:
                session.execute(f"SET TRANSACTION SNAPSHOT '{self.name}'")
                # An ALTER that waits for the sync holds us up: a deadlock that PostgreSQL cannot see.
                # Timing out makes the sync give way and start again.
                session.execute(GIVE_WAY)
                yield session


def key_ranges(session: Session, source: Source, at_least: int) -> list[str]:
    """Conditions on the basket column that cut the source into parts of like size."""
    table, key = table_name(source), quoted(source.basket)
    size = session.value(
        "SELECT coalesce(sum(pg_relation_size(relid)), pg_relation_size(to_regclass(?)))::bigint"
        " FROM pg_partition_tree(to_regclass(?))",
        table,
        table,
    )
    count = max(at_least, size // _BYTES_IN_A_RANGE, 2)
    shares = ", ".join(str(number / count) for number in range(1, count))
    bounds = session.value(
        f"SELECT (percentile_disc(ARRAY[{shares}]::float8[]) WITHIN GROUP (ORDER BY {key}))::text[]"
        f" FROM {table} TABLESAMPLE SYSTEM ({min(100, 100 * _SAMPLED_BYTES / max(size, 1))})"
    )
    literals = [Literal(bound).as_string(session.driver) for bound in dict.fromkeys(bounds or ())]
    if not literals:
        return ["IS NOT NULL"]
    between = (f">= {low} AND {key} < {high}" for low, high in pairwise(literals))
    return [f"< {literals[0]}", *between, f">= {literals[-1]}"]
