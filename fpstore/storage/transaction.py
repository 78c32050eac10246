"""Beginning and ending a session: in a transaction of our own, or inside the caller's."""

from abc import ABC, abstractmethod
from typing import Literal

from fpstore.storage.session import Session

# "sync" computes on a snapshot and calls `start_writing` before it writes; "write" may write at once.
# Both wait for other syncs, as does "note", which leaves the source alone. "edit" changes only the
# source, like any application. "install" makes the tables, and waits for other installs.
# "look" is one statement that names its tables in full, and needs no transaction.
Mode = Literal["look", "read", "sync", "write", "note", "edit", "install"]


class Transaction(ABC):
    session: Session

    @abstractmethod
    def begin(self, mode: Mode) -> None: ...

    @abstractmethod
    def finish(self, commit: bool) -> None: ...

    @abstractmethod
    def prepare_to_join(self, mode: Mode) -> None:
        """Raises InputError, leaving the caller's transaction as it was, if that cannot be joined."""

    @abstractmethod
    def join(self, mode: Mode) -> None:
        """Work inside the caller's transaction, under a savepoint."""

    def leave(self, keep: bool) -> None:
        if not keep:
            self.session.execute("ROLLBACK TO SAVEPOINT fpstore")
        self.session.execute("RELEASE SAVEPOINT fpstore")
