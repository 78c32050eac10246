"""The statements of one transaction.

Hot ones go straight to the driver: through SQLAlchemy each would cost several times as much.
"""

from abc import abstractmethod
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field
from typing import Any, ClassVar, Literal

from sqlalchemy import Connection, CursorResult, Executable

from fpstore.model.source import Source
from fpstore.storage.encoding import Encoding
from fpstore.storage.source.health import Inspection
from fpstore.storage.writes import Row, Writer, Writes

# Supports are stored PAGE to a row: a basket can change most of them, and each row written costs.
PAGE = 128
# A space's classes, border, blocks and items are numbered from space_id * SPACE_IDS.
SPACE_IDS = 1 << 32
ROWS_AT_A_TIME = 1 << 15
# Under PostgreSQL's default deadlock_timeout, so that in a deadlock we give way and the application does not.
GIVE_WAY = "SET LOCAL lock_timeout = '500ms'"


class Busy(Exception):
    """Another transaction got in the way. Starting again is safe."""


@dataclass
class Known:
    """What is known of a database from one transaction to the next."""

    creates_store: bool
    schema: str | None
    # Whether the user says that logical replication's subscribers have our tables.
    subscribers_ready: bool = False
    # PostgreSQL: whether the connections are fpstore's own, with no pooler between them and the server.
    owns_sessions: bool = False
    search_path: str | None = None
    source: Source | None = None
    inspection: Inspection = field(default_factory=Inspection)
    # SQLite: whether some key is not UTF-8, and when its other writers have had their turn.
    has_bad_text: bool = False
    writers_turn_ends: float = 0.0


def quoted(name: str) -> str:
    return '"' + name.replace('"', '""') + '"'


class Session(Writer):
    dialect: ClassVar[Literal["sqlite", "postgresql"]]
    encoding: ClassVar[Encoding]
    driver_error: ClassVar[type[Exception]]

    def __init__(self, connection: Connection, known: Known, is_joined: bool = False) -> None:
        """`is_joined` says that the transaction is the caller's."""
        self.connection, self.known, self.is_joined = connection, known, is_joined
        self.driver: Any = connection.connection.driver_connection

    @property
    def schema(self) -> str | None:
        return self.known.schema

    @abstractmethod
    def execute(self, sql: str, *parameters: Any) -> Any:
        """Run a statement with `?` parameters. One without parameters is sent exactly as it is."""

    def run(self, statement: Executable) -> "CursorResult[*tuple[Any, ...]]":
        """Run a statement of SQLAlchemy Core."""
        return self.connection.execute(statement)

    def rows(self, sql: str, *parameters: Any) -> list[Row]:
        return self.execute(sql, *parameters).fetchall()

    def binary_rows(self, sql: str, *parameters: Any) -> list[Row]:
        """Like `rows`, for results that are mostly blobs."""
        return self.rows(sql, *parameters)

    def value(self, sql: str, *parameters: Any) -> Any:
        found = self.rows(sql, *parameters)
        return found[0][0] if found else None

    @abstractmethod
    def stream(self, sql: str, *parameters: Any) -> Iterator[list[Row]]:
        """A query's rows, some thousands at a time. Other statements may run in between."""

    @abstractmethod
    def among(self, sql: str, values: Sequence[Any], *parameters: Any) -> list[Row]:
        """Run a statement whose last parameter is `IN (?)`, for distinct values, perhaps in parts."""

    @contextmanager
    def savepoint(self) -> Iterator[None]:
        """After an error in it, the transaction can go on."""
        self.execute("SAVEPOINT fpstore_try")
        try:
            yield
        except Exception:
            self.execute("ROLLBACK TO SAVEPOINT fpstore_try")
            self.execute("RELEASE SAVEPOINT fpstore_try")
            raise
        # Left open, each would be a subtransaction of all that follows.
        self.execute("RELEASE SAVEPOINT fpstore_try")

    def start_writing(self) -> bool:
        """Take the write lock. Returns whether others may have committed since the session began."""
        return False

    def apply(self, writes: Writes) -> None:
        writes.replay(self)

    @staticmethod
    @abstractmethod
    def is_busy(error: BaseException) -> bool: ...

    @abstractmethod
    def literal(self, value: Any) -> str:
        """A number, text, blob or None as SQL, for a script."""

    @abstractmethod
    def columns_of(self, table: str) -> list[str]:
        """Of a table where the store lives; none if there is no such table."""

    @abstractmethod
    def own_objects(self) -> list[tuple[str, str]]:
        """("TABLE", "VIEW" or "FUNCTION", name) for everything where the store lives."""

    def qualified(self, name: str) -> str:
        """One of our tables, whatever the search path."""
        return f"{quoted(self.schema)}.{quoted(name)}" if self.schema else name

    def schema_statements(self) -> list[str]:
        """What makes the place for the store's tables, if it is not there."""
        return []
