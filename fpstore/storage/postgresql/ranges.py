"""Letting other processes read ranges of a PostgreSQL transaction's own snapshot."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field, replace
from itertools import pairwise

from fpstore.model.source import Source
from fpstore.storage.database import Database, Target
from fpstore.storage.postgresql.encoding import array_literal
from fpstore.storage.postgresql.inspection import table_names
from fpstore.storage.session import GIVE_WAY, Known, Session
from fpstore.storage.source.reader import reader_of

_BYTES_IN_A_RANGE = 32 << 20
_SAMPLED_BYTES = 16 << 20


@dataclass(frozen=True)
class SharedTransaction:
    """Valid while the transaction that shared it is open. Its `repr`, which Dask logs, has no password."""

    name: str
    target: Target = field(repr=False)
    known: Known = field(repr=False)

    @classmethod
    def of(cls, database: Database, session: Session, source: Source) -> "SharedTransaction | None":
        """None if others could not see what this transaction sees."""
        has_written = (
            "SELECT 1 FROM pg_locks WHERE pid = pg_backend_pid() AND relation = ANY (?::regclass[])"
            " AND mode = 'RowExclusiveLock'"
        )
        if session.is_joined or session.rows(has_written, array_literal(table_names(session, source))):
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
    """Conditions on the key's last column that cut the source into parts of like size."""
    layout = reader_of(session, source).layout
    key = layout.key[-1]
    table = layout.tables[key.table]
    size = _size(session, layout.lines.sql)
    count = max(at_least, size // _BYTES_IN_A_RANGE, 2)
    shares = ", ".join(str(number / count) for number in range(1, count))
    sampled = min(100, 100 * _SAMPLED_BYTES / max(_size(session, table.sql), 1))
    bounds = session.value(
        f"SELECT (percentile_disc(ARRAY[{shares}]::float8[]) WITHIN GROUP (ORDER BY {key.sql}))::text[]"
        f" FROM {table.aliased} TABLESAMPLE SYSTEM ({sampled})"
    )
    literals = list(map(session.literal, dict.fromkeys(bounds or ())))
    if not literals:
        return [f"{key.sql} IS NOT NULL"]
    between = (f"{key.sql} >= {low} AND {key.sql} < {high}" for low, high in pairwise(literals))
    return [f"{key.sql} < {literals[0]}", *between, f"{key.sql} >= {literals[-1]}"]


def _size(session: Session, table: str) -> int:
    return session.value(
        "SELECT coalesce(sum(pg_relation_size(relid)), pg_relation_size(to_regclass(?)))::bigint"
        " FROM pg_partition_tree(to_regclass(?))",
        table,
        table,
    )
