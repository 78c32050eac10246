"""PostgreSQL: one REPEATABLE READ transaction that takes its locks before its snapshot.

Behind a pooler nothing outlives a transaction (no session setting, lock or prepared statement), so that
pgbouncer's transaction mode works.
"""

import psycopg
from sqlalchemy import Connection

from fpstore.model.errors import InputError, StoreError
from fpstore.storage.postgresql.prepared import PreparedStatements
from fpstore.storage.postgresql.source import lock_source
from fpstore.storage.postgresql.statements import PostgresqlSession
from fpstore.storage.session import GIVE_WAY, Busy, Known, quoted
from fpstore.storage.source.checks import missing_source
from fpstore.storage.tables.store_row import read_head
from fpstore.storage.transaction import Mode, Transaction

# With row security on, hidden rows would look deleted; off, reading them is an error instead.
_SETTINGS = {"TimeZone": "UTC", "DateStyle": "ISO", "row_security": "off", "jit": "off", "lock_timeout": "0"}
_SET_ALL = "; ".join(f"SET LOCAL {name} = '{value}'" for name, value in _SETTINGS.items())
# The advisory lock that installs take: "fpstore" in ASCII.
_INSTALL_LOCK = 0x667073746F7265


class PostgresqlTransaction(Transaction):
    session: PostgresqlSession

    def __init__(self, connection: Connection, known: Known, is_joined: bool) -> None:
        self.session = PostgresqlSession(connection, known, is_joined)

    def _find_schema(self) -> None:
        """Note where the store is or will be, and the search path on which users' filters rely."""
        known = self.session.known
        process, path, current, visible, homes = self.session.rows(
            "SELECT pg_backend_pid(), current_setting('search_path'), current_schema(),"
            " (SELECT nspname FROM pg_class c JOIN pg_namespace n ON n.oid = relnamespace"
            "  WHERE c.oid = to_regclass('fpstore_store')),"
            " ARRAY(SELECT schemaname::text FROM pg_tables WHERE tablename = 'fpstore_store' ORDER BY 1)"
        )[0]
        # A pooler gives its clients process ids of its own.
        known.owns_sessions &= process == self.session.driver.info.backend_pid
        if not (known.schema or visible or known.creates_store) and len(homes) > 1:
            raise InputError(f"there are stores in the schemas {', '.join(homes)}; choose one with `schema`")
        only = homes[0] if len(homes) == 1 and not known.creates_store else None
        known.schema = schema = known.schema or visible or only or current or "public"
        known.search_path = f"{quoted(schema)}, {path}" if path.strip('" ') else quoted(schema)

    def _prepare(self, mode: Mode, start: str) -> None:
        session, source = self.session, self.session.known.source
        session.held += [start, _SET_ALL, f"SET LOCAL search_path = {session.known.search_path}"]
        if source and source.time_zone:
            session.held.append(f"SET LOCAL TimeZone = {session.literal(source.time_zone)}")
        if mode in ("read", "edit"):
            return
        if mode == "install":
            session.held.append(f"SELECT pg_advisory_xact_lock({_INSTALL_LOCK})")
        elif source:
            session.held.append("LOCK TABLE fpstore_lock IN EXCLUSIVE MODE")
        session.held.append(GIVE_WAY)
        if source and mode in ("sync", "write"):
            session.held.append(lock_source(source))
        session.on_missing_table = self._explain_missing_table
        if mode != "sync":
            session.send_held()

    def _explain_missing_table(self, error: psycopg.Error) -> None:
        if source := self.session.known.source:
            if "fpstore_" in (error.diag.message_primary or ""):
                raise StoreError("the store was uninstalled") from error
            if not self.session.is_joined and self._was_attached_anew():
                raise Busy from error
            raise StoreError(missing_source(source)) from error

    def _was_attached_anew(self) -> bool:
        known = self.session.known
        self.session.driver.rollback()
        self.begin("read")
        head, expected = read_head(self.session), known.source
        known.source = head.source if head else expected
        return known.source != expected

    def begin(self, mode: Mode) -> None:
        session, known, driver = self.session, self.session.known, self.session.driver
        if known.search_path is None:
            self._find_schema()
            driver.rollback()
        self._is_begun = mode != "look" or not driver.autocommit
        if mode in ("look", "sync", "write") and known.owns_sessions:
            session.prepared = session.connection.info.setdefault(PreparedStatements, PreparedStatements())
            session.prepared.follow_zone(known.source.time_zone if known.source else None)
        if mode == "look":
            return
        start = "BEGIN" if driver.autocommit else "SET TRANSACTION"
        # An install has no table to lock yet, and a snapshot would be older than its advisory lock.
        level = "READ COMMITTED" if mode == "install" else "REPEATABLE READ"
        self._prepare(mode, f"{start} ISOLATION LEVEL {level}{' READ ONLY' * (mode == 'read')}")

    def finish(self, commit: bool) -> None:
        session = self.session
        session.wait_until_idle()
        if session.prepared and not commit:
            session.prepared.forget()
        if commit:
            if self._is_begun:
                session.execute("COMMIT")
        elif session.driver.closed:
            session.connection.invalidate()
        else:
            session.driver.rollback()

    def prepare_to_join(self, mode: Mode) -> None:
        names = [*_SETTINGS, "search_path", "cursor_tuple_fraction", "enable_seqscan"]
        calls = ", ".join(f"current_setting('{name}')" for name in ["transaction_isolation", *names])
        isolation, *values = self.session.rows(f"SELECT {calls}")[0]
        self._callers = dict(zip(names, values, strict=True))
        # A serializable sync would abort the application's other commits.
        if self.session.driver.autocommit or (isolation == "serializable" and mode != "edit"):
            raise InputError("the connection must be in a READ COMMITTED or REPEATABLE READ transaction")

    def join(self, mode: Mode) -> None:
        self.session.execute("SAVEPOINT fpstore")
        self._prepare(mode, "")

    def leave(self, keep: bool) -> None:
        if keep:
            calls = ", ".join(f"set_config('{name}', ?, true)" for name in self._callers)
            self.session.execute(f"SELECT {calls}", *self._callers.values())
        self.session.held.clear()
        super().leave(keep)
