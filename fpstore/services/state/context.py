"""What an open store holds between calls."""

import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import TYPE_CHECKING, Any, TypeVar

from fpstore.engine.compilation import ensure_compiled
from fpstore.model.errors import InputError
from fpstore.model.source import Source
from fpstore.storage.database import Database
from fpstore.storage.session import Busy, Session
from fpstore.storage.tables.spaces import Space
from fpstore.storage.tables.store_row import Head, read_head

if TYPE_CHECKING:
    from fpstore.services.state.workspace import Workspace

Result = TypeVar("Result")
# Told the name of a long step, how much of it is done, and its size if that is known.
Progress = Callable[[str, int, int | None], None]

# About what loading an engine of one's own would take.
_SECONDS_TO_WAIT_FOR_A_TURN = 0.25


class NotCompiled(Exception):
    """Ends a transaction, so that `compile` runs outside it."""

    def __init__(self, compile: Callable[[], object]) -> None:
        self.compile = compile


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
        self.scheduler = scheduler
        self._workspace: Workspace | None = None
        self._taking, self._turn = threading.Lock(), threading.RLock()

    def head(self, session: Session) -> Head:
        head = read_head(session)
        if head is None:
            raise self.no_store()
        known = self.database.known
        expected, known.source = known.source, head.source
        if expected is not None and expected is not head.source and expected != head.source:
            # It was attached anew, and this transaction has the old source's locks and time zone.
            raise Busy
        return head

    @property
    def source(self) -> Source:
        """As it was last read."""
        return self.database.known.source or self.database.run("read", self.head).source

    def no_store(self) -> InputError:
        return InputError(f"there is no store in {self.database.name}; create one with init, load or attach")

    def read(self, query: Callable[[Session, Space], Result]) -> Result:
        """Ask about this context's space, in one transaction."""
        return self.database.run(
            "read", lambda session: query(session, self.head(session).space(self.space_name))
        )

    def compile(self) -> None:
        """Call this before a transaction that uses kernels: an ALTER may queue behind it, and writers too."""
        ensure_compiled(self.progress)

    def compute(self, query: Callable[[Session, Space], Result]) -> Result:
        """Like `read`, for a query that uses kernels."""
        self.compile()
        return self.read(query)

    @contextmanager
    def turn(self) -> Iterator[None]:
        """Wait for the thread that has the workspace, but briefly: it may be waiting for our locks."""
        is_ours = self._turn.acquire(timeout=_SECONDS_TO_WAIT_FOR_A_TURN)
        try:
            yield
        finally:
            if is_ours:
                self._turn.release()

    def take_workspace(self, session: Session, head: Head) -> "Workspace":
        """The warm one or a new one, for this thread alone. `keep` it only if the work ends well."""
        with self._taking:
            workspace, self._workspace = self._workspace, None
        if workspace and workspace.token == head.token:
            return workspace
        from fpstore.services.state.workspace import Workspace

        return Workspace(session, head)

    def keep(self, workspace: "Workspace | None") -> None:
        self._workspace = workspace
