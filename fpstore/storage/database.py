"""Reaching a database, and running transactions on it."""

import os
import random
import re
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, contextmanager, nullcontext, suppress
from itertools import count
from pathlib import Path
from typing import Any, Self, TypeVar
from weakref import WeakSet

import sqlalchemy
from sqlalchemy import URL, Connection, Engine
from sqlalchemy.exc import DBAPIError, SQLAlchemyError

from fpstore.model.errors import InputError, StoreError
from fpstore.storage.session import Busy, Mode, Session
from fpstore.storage.source.checks import remedy

Target = str | os.PathLike[str] | URL | Engine
Result = TypeVar("Result")

PATIENCE_SECONDS = 600
# An optimistic sync that loses this many races takes the write lock first.
_OPTIMISTIC_TRIES = 2
# Without these, a server that vanishes is waited for for hours.
_NETWORK_PATIENCE = {
    "connect_timeout": 20,
    "keepalives_idle": 30,
    "keepalives_interval": 10,
    "keepalives_count": 6,
}

_pooled: WeakSet[Engine] = WeakSet()


def _close_idle_connections() -> None:
    """A forked child would share PostgreSQL's sockets, and believe that it holds SQLite's file locks."""
    for engine in list(_pooled):
        engine.dispose()


if hasattr(os, "register_at_fork"):
    os.register_at_fork(before=_close_idle_connections)


def _parse(target: str | os.PathLike[str] | URL) -> URL:
    """No message here repeats the target, which may hold a password."""
    if not isinstance(target, URL):
        text = os.fspath(target)
        if not re.search(r":/+.*@|://|password\s*=", text, re.I):
            return URL.create("sqlite", database=text if text == ":memory:" else os.path.abspath(text))
        try:
            target = sqlalchemy.make_url(text)
        except (SQLAlchemyError, ValueError):
            raise InputError(
                "the database must be a file's path or a URL like postgresql://user@host/name"
            ) from None
        if target.drivername.startswith("postgres") and text.partition("?")[0].count("@") > 1:
            raise InputError("an @ in the URL's user name, password or database must be written as %40")
    if target.drivername in ("postgres", "postgresql", "postgresql+psycopg2"):
        target = target.set(drivername="postgresql+psycopg")
    if target.drivername not in ("sqlite", "sqlite+pysqlite", "postgresql+psycopg"):
        raise InputError("fpstore works with sqlite:// and postgresql:// URLs only")
    return target


def _new_engine(url: URL) -> Engine:
    if url.get_backend_name() == "postgresql":
        options = {
            "prepare_threshold": None,
            "client_encoding": "utf8",
            "fallback_application_name": "fpstore",
        } | {name: value for name, value in _NETWORK_PATIENCE.items() if name not in url.query}
        return sqlalchemy.create_engine(url, pool_pre_ping=True, connect_args=options)
    pool = sqlalchemy.StaticPool if url.database in (None, "", ":memory:") else sqlalchemy.QueuePool
    # A short wait, repeated, lets a signal through.
    engine = sqlalchemy.create_engine(
        url, poolclass=pool, connect_args={"timeout": 2, "check_same_thread": False}
    )
    sqlalchemy.event.listen(engine, "connect", lambda driver, _: driver.execute("PRAGMA cache_size = -65536"))
    return engine


class Database:
    def __init__(
        self, target: Target, schema: str | None = None, create: bool = False, must_exist: bool = False
    ) -> None:
        self._owns_engine = not isinstance(target, Engine)
        self.engine = target if isinstance(target, Engine) else _new_engine(_parse(target))
        self.schema, url = schema, self.engine.url
        self.memo: dict[str, Any] = {"create": create}
        self.path: Path | None = None
        self._uses_wal = False
        # A database in memory has one connection, on which threads would end each other's transactions.
        is_shared = isinstance(self.engine.pool, sqlalchemy.StaticPool)
        self._turn = threading.RLock() if is_shared else nullcontext()
        if self._owns_engine and not is_shared:
            _pooled.add(self.engine)
        self._session: type[Session]
        if self.engine.driver == "pysqlite":
            from fpstore.storage.sqlite.statements import SqliteSession, require_version

            require_version()
            self._session, self.name = SqliteSession, url.database or ":memory:"
            if self.name != ":memory:" and "uri" not in url.query:
                self.path = Path(self.name)
            if schema is not None:
                raise InputError("a schema can be chosen only on PostgreSQL")
            if self.path and (must_exist or not create) and not self.path.exists():
                raise InputError(f"there is no database at {self.name}; create one with init or load")
        elif self.engine.driver == "psycopg":
            from fpstore.storage.postgresql.transaction import PostgresqlSession

            self._session, self.name = (
                PostgresqlSession,
                url.set(query={}).render_as_string(hide_password=True),
            )
        else:
            raise InputError("the engine must use sqlite3 or psycopg 3 (postgresql+psycopg://)")

    def close(self) -> None:
        if self._owns_engine:
            self.engine.dispose()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    @contextmanager
    def _errors(self, mode: Mode = "read") -> Iterator[None]:
        try:
            yield
        except (SQLAlchemyError, self._session.driver_error) as error:
            cause = error.orig if isinstance(error, DBAPIError) and error.orig else error
            if self._session.is_busy(cause):
                raise Busy from cause
            message = " ".join(str(cause).partition("\n")[0].split())
            url = self.engine.url
            for secret in filter(None, (url.password, url.query.get("password"))):
                message = re.sub(rf"(?<!\w){re.escape(str(secret))}(?!\w)", "***", message)
            message += remedy(cause) if mode in ("sync", "write") else ""
            raise StoreError(f"{self.name}: {message}") from None

    @contextmanager
    def transaction(self, mode: Mode) -> Iterator[Session]:
        with self._turn, self._errors(mode), self.engine.begin() as connection:
            session = self._session(connection, self.schema, self.memo)
            try:
                session.begin(mode)
                yield session
                session.finish(commit=True)
            except BaseException:
                with suppress(session.driver_error):
                    session.finish(commit=False)
                raise

    def reading(self) -> AbstractContextManager[Session]:
        return self.transaction("read")

    def writing(self) -> AbstractContextManager[Session]:
        return self.transaction("write")

    @contextmanager
    def _joined(self, connection: Connection, mode: Mode) -> Iterator[Session]:
        if connection.engine.driver != self.engine.driver:
            raise InputError(f"the connection must use {self.engine.driver}, as the store does")
        with self._errors(mode):
            if not connection.in_transaction():
                connection.begin()
            session = self._session(connection, self.schema, self.memo)
            session.is_joined = True
            session.prepare_to_join(mode)
            try:
                session.join(mode)
                yield session
            except BaseException:
                with suppress(session.driver_error):
                    session.leave(keep=False)
                raise
            session.leave(keep=True)

    def run(
        self, mode: Mode, work: Callable[[Session], Result], connection: Connection | None = None
    ) -> Result:
        """Do some work in one transaction, starting again while others get in its way.

        With a connection, the work joins the caller's transaction, which only the caller can restart.
        """
        deadline = time.monotonic() + PATIENCE_SECONDS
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
                if connection is not None or time.monotonic() > deadline:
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
                self._uses_wal = True

    def courtesy_pause(self) -> float:
        """Seconds until SQLite's other writers have had the lock for as long as we last held it."""
        return max(0.0, self.memo.get("writers_turn_ends", 0.0) - time.monotonic())
