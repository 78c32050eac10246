"""SQLite: compute on a WAL snapshot with no lock held, then write under BEGIN IMMEDIATE."""

import time

from sqlalchemy import Connection

from fpstore.storage.session import Known
from fpstore.storage.sqlite.statements import SqliteSession
from fpstore.storage.transaction import Mode, Transaction


class SqliteTransaction(Transaction):
    session: SqliteSession

    def __init__(self, connection: Connection, known: Known, is_joined: bool) -> None:
        self.session = SqliteSession(connection, known, is_joined)
        self._was_begun = self.session.driver.in_transaction

    def begin(self, mode: Mode) -> None:
        # An application's engine may begin by itself, but not IMMEDIATE.
        if self._was_begun:
            self.session.execute("ROLLBACK")
        if mode in ("read", "sync"):
            self.session.execute("BEGIN")
        elif mode != "look":
            self.session.lock()

    def finish(self, commit: bool) -> None:
        session = self.session
        if session.driver.in_transaction:
            session.execute("COMMIT" if commit else "ROLLBACK")
        if session.locked_at is not None:
            session.known.writers_turn_ends = 2 * time.monotonic() - session.locked_at
        if self._was_begun:
            session.execute("BEGIN")

    def prepare_to_join(self, mode: Mode) -> None:
        if not self._was_begun:
            self.session.lock()

    def join(self, mode: Mode) -> None:
        self.session.execute("SAVEPOINT fpstore")
