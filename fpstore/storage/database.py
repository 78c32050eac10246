"""Reaching a database, and running transactions on it."""

import os
import random
import re
import sys
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, contextmanager, nullcontext, suppress
from itertools import count
from pathlib import Path
from typing import Any, Self, TypeVar
from weakref import WeakSet

import sqlalchemy
from sqlalchemy import Connection, Engine
from sqlalchemy.exc import DBAPIError, SQLAlchemyError

from fpstore.model.errors import InputError, StoreError
from fpstore.storage.address import Target, address_of, require_connection
from fpstore.storage.session import Busy, Known, Session
from fpstore.storage.source.checks import remedy
from fpstore.storage.sqlite.wal_files import file_of_uri, share_wal_files
from fpstore.storage.transaction import Mode, Transaction

Result = TypeVar("Result")

PATIENCE_SECONDS = 600
# An optimistic sync that loses this many races takes the write lock first.
_OPTIMISTIC_TRIES = 2

_pooled: WeakSet[Engine] = WeakSet()


def _close_idle_connections() -> None:
    """A forked child would share PostgreSQL's sockets, and believe that it holds SQLite's file locks."""
    for engine in list(_pooled):
        engine.dispose()


if hasattr(os, "register_at_fork"):
    os.register_at_fork(before=_close_idle_connections)


def _interruption(error: BaseException, handled_before: BaseException | None) -> BaseException | None:
    """The Ctrl-C or exit that a driver's error took the place of, while it was cleaning up."""
    earlier = error.__context__
    while earlier is not None and earlier is not handled_before:
        if isinstance(earlier, KeyboardInterrupt | SystemExit):
            return earlier
        earlier = earlier.__context__
    return None


def is_refused(cause: BaseException | None) -> bool:
    """Whether a driver's error says that the role lacks a privilege."""
    return getattr(cause, "sqlstate", None) == "42501"


class Database:
    def __init__(
        self,
        target: Target,
        schema: str | None = None,
        create: bool = False,
        must_exist: bool = False,
        subscribers_ready: bool = False,
    ) -> None:
        self._owns_engine = not isinstance(target, Engine)
        self.address = address_of(target)
        self.engine, self.name, self.known = (
            self.address.engine,
            self.address.name,
            Known(create, schema, subscribers_ready, self._owns_engine),
        )
        self.path: Path | None = None
        self._uses_wal = False
        # A database in memory has one connection, on which threads would end each other's transactions.
        is_shared = isinstance(self.engine.pool, sqlalchemy.StaticPool)
        self._turn = threading.RLock() if is_shared else nullcontext()
        if self._owns_engine and not is_shared:
            _pooled.add(self.engine)
        self._session: type[Session]
        self._transaction: Callable[[Connection, Known, bool], Transaction]
        if self.engine.driver == "pysqlite":
            from fpstore.storage.sqlite.statements import SqliteSession, require_version
            from fpstore.storage.sqlite.transaction import SqliteTransaction

            require_version()
            self._session, self._transaction = SqliteSession, SqliteTransaction
            if self.name != ":memory:" and "uri" not in self.engine.url.query:
                self.path = Path(self.name)
            if schema is not None:
                raise InputError("a schema can be chosen only on PostgreSQL")
            if self.path and (must_exist or not create) and not self.path.exists():
                raise InputError(f"there is no database at {self.name}; create one with init or load")
            if self._owns_engine and (path := self.path or file_of_uri(self.engine.url)):
                sqlalchemy.event.listen(
                    self.engine, "connect", lambda driver, _: share_wal_files(driver, path), insert=True
                )
        elif self.engine.driver == "psycopg" and not self.engine.dialect.is_async:
            from fpstore.storage.postgresql.statements import PostgresqlSession
            from fpstore.storage.postgresql.transaction import PostgresqlTransaction

            self._session, self._transaction = PostgresqlSession, PostgresqlTransaction
        else:
            raise InputError(
                "the engine must be synchronous, on sqlite3 or psycopg 3 (postgresql+psycopg://)"
            )

    def close(self) -> None:
        if self._owns_engine:
            self.engine.dispose()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    @contextmanager
    def _errors(self, mode: Mode = "read") -> Iterator[None]:
        handled_before = sys.exception()
        try:
            yield
        except (SQLAlchemyError, self._session.driver_error, Busy) as error:
            if interruption := _interruption(error, handled_before):
                raise interruption from None
            cause = error.orig if isinstance(error, DBAPIError) and error.orig else error
            if isinstance(cause, Busy) or self._session.is_busy(cause):
                raise Busy from cause
            told = message = " ".join(str(cause).partition("\n")[0].split())
            for secret in self.address.secrets:
                message = re.sub(rf"(?<!\w){re.escape(secret)}(?!\w)", "***", message)
            advice = remedy(cause) if mode in ("sync", "write") else ""
            if mode == "read" and is_refused(cause) and " fpstore_" in message:
                advice = (
                    "; the views serve only stored offers and partners, and this needs SELECT on fpstore_*"
                )
            # A traceback prints the cause too.
            raise StoreError(f"{self.name}: {message}{advice}") from (cause if message == told else None)

    @contextmanager
    def transaction(self, mode: Mode) -> Iterator[Session]:
        with self._turn, self._errors(mode), self.engine.begin() as connection:
            transaction = self._transaction(connection, self.known, False)
            try:
                transaction.begin(mode)
                yield transaction.session
                transaction.finish(commit=True)
            except BaseException:
                try:
                    transaction.finish(commit=False)
                except self._session.driver_error:
                    # It was interrupted in mid-statement.
                    connection.invalidate()
                raise

    def reading(self) -> AbstractContextManager[Session]:
        return self.transaction("read")

    def writing(self) -> AbstractContextManager[Session]:
        return self.transaction("write")

    @contextmanager
    def _joined(self, connection: Connection, mode: Mode) -> Iterator[Session]:
        require_connection(connection)
        if connection.engine.driver != self.engine.driver:
            raise InputError(f"the connection must use {self.engine.driver}, as the store does")
        with self._errors(mode):
            if not connection.in_transaction():
                connection.begin()
            transaction = self._transaction(connection, self.known, True)
            transaction.prepare_to_join(mode)
            try:
                transaction.join(mode)
                yield transaction.session
                transaction.leave(keep=True)
            except BaseException:
                with suppress(self._session.driver_error):
                    transaction.leave(keep=False)
                raise

    def run(
        self, mode: Mode, work: Callable[[Session], Result], connection: Connection | None = None
    ) -> Result:
        """Do some work in one transaction, starting again while others get in its way.

        With a connection, the work joins the caller's transaction, which only the caller can restart.
        """
        deadline, source = time.monotonic() + PATIENCE_SECONDS, self.known.source
        for tries in count():
            try:
                if connection is not None:
                    with self._joined(connection, mode) as session:
                        return work(session)
                with self.transaction(
                    "write" if mode == "sync" and tries >= _OPTIMISTIC_TRIES else mode
                ) as session:
                    return work(session)
            except Busy:
                # Joining once more is enough to learn of a source that has changed.
                may_join_again = not tries and self.known.source != source
                if (connection is not None and not may_join_again) or time.monotonic() > deadline:
                    break
                time.sleep(random.uniform(0, min(1, 0.01 * 2 ** min(tries, 7))))
        raise StoreError(f"{self.name}: another transaction is in the way; try again")

    def use_wal(self) -> None:
        """Let an SQLite file's readers and its writer work at once. A copy or a restore can lose this."""
        if self.path and not self._uses_wal:
            with suppress(Busy), self._errors(), self.engine.connect() as connection:
                driver: Any = connection.connection.driver_connection
                if driver.in_transaction:
                    driver.execute("ROLLBACK")
                driver.execute("PRAGMA journal_mode = WAL")
                share_wal_files(driver, self.path)
                self._uses_wal = True

    def courtesy_pause(self) -> float:
        """Seconds until SQLite's other writers have had the lock for as long as we last held it."""
        return max(0.0, self.known.writers_turn_ends - time.monotonic())
