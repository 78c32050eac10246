"""What an open store holds between calls."""

import threading
from collections.abc import Callable
from typing import TYPE_CHECKING, Any, TypeVar

from fpstore.model.errors import InputError
from fpstore.storage.database import Database
from fpstore.storage.session import Session
from fpstore.storage.tables.spaces import Head, Space, read_head

if TYPE_CHECKING:
    from fpstore.services.state.live_space import Workspace

Result = TypeVar("Result")
# Told the name of a long step, how much of it is done, and its size if that is known.
Progress = Callable[[str, int, int | None], None]


def no_progress(step: str, done: int, total: int | None) -> None:
    pass


class Context:
    def __init__(
        self, database: Database, space_name: str, progress: Progress | None = None, scheduler: Any = None
    ) -> None:
        """`scheduler` is a Dask client or address."""
        if scheduler is not None and database.engine.name != "postgresql":
            raise InputError("a scheduler needs PostgreSQL, which its workers can read")
        self.database, self.space_name, self.progress = database, space_name, progress or no_progress
        # The engines in memory, which one thread uses at a time.
        self.workspace: Workspace | None = None
        self.scheduler = scheduler
        self.lock = threading.RLock()

    def head(self, session: Session) -> Head:
        head = read_head(session)
        if head is None:
            raise self.no_store()
        self.database.memo["source"] = head.source
        return head

    def no_store(self) -> InputError:
        return InputError(f"there is no store in {self.database.name}; create one with init, load or attach")

    def read(self, query: Callable[[Session, Space], Result]) -> Result:
        """Ask about this handle's space, on one snapshot."""
        return self.database.run(
            "read", lambda session: query(session, self.head(session).space(self.space_name))
        )
