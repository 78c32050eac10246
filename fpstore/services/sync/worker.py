"""`worker`: sync again and again with the engines kept warm, through whatever fails."""

import logging
import time
from collections.abc import Callable
from contextlib import suppress
from datetime import UTC, datetime
from threading import Event

from fpstore.model.changes import Changes
from fpstore.model.errors import FpstoreError, InputError
from fpstore.services.state.context import Context
from fpstore.services.sync.run import sync
from fpstore.storage.session import Session

_FIRST_RETRY_SECONDS, _LAST_RETRY_SECONDS = 0.1, 60
# A sync that is slow to fail gets at most about a fifth of the time.
_REST_FOR_A_SECOND_OF_FAILING = 4
_PEEK_SECONDS = 0.5

log = logging.getLogger("fpstore")


def _stamped(message: str) -> str:
    return f"{datetime.now(UTC):%Y-%m-%dT%H:%M:%SZ} {message}"


class Worker:
    def __init__(self, context: Context, interval: float, stop: Event) -> None:
        self._context, self._interval, self._stop = context, interval, stop
        self._error: str | None = None
        self._retry_seconds = _FIRST_RETRY_SECONDS

    def run(self, on_sync: Callable[[dict[str, Changes]], object]) -> None:
        """`on_sync` gets the spaces that a committed sync changed. Its exceptions end the work."""
        self._context.compile()
        with suppress(FpstoreError):  # The first sync will report it.
            self._context.database.run("read", self._warm_up)
        log.info(_stamped(f"watching {self._context.database.name}"))
        while not self._stop.is_set():
            started = time.monotonic()
            try:
                changed = {name: c for name, c in sync(self._context).items() if c.inserted or c.deleted}
            except InputError:
                raise
            except FpstoreError as error:
                self._rest(str(error), time.monotonic() - started)
                continue
            if self._error:
                log.info(_stamped("syncing again"))
            self._error, self._retry_seconds = None, _FIRST_RETRY_SECONDS
            if changed:
                log.info(_stamped(_describe(changed, time.monotonic() - started)))
                on_sync(changed)
            self._stop.wait(max(self._interval, self._context.database.courtesy_pause()))

    def _warm_up(self, session: Session) -> None:
        head = self._context.head(session)
        workspace = self._context.take_workspace(session, head)
        for space in head.spaces:
            workspace.live(session, space)
        self._context.keep(workspace)

    def _rest(self, error: str, seconds_spent: float) -> None:
        """Wait longer each time, but only until the database comes back or another process syncs."""
        if error != self._error:
            log.error(_stamped(f"sync failed, and will be tried again: {error}"))
        self._error, token = error, self._token()
        until = time.monotonic() + max(self._retry_seconds, _REST_FOR_A_SECOND_OF_FAILING * seconds_spent)
        self._retry_seconds = min(2 * self._retry_seconds, _LAST_RETRY_SECONDS)
        while (left := until - time.monotonic()) > 0:
            if self._stop.wait(min(left, _PEEK_SECONDS)) or self._token() != token:
                return

    def _token(self) -> str | None:
        try:
            return self._context.database.run("read", self._context.head).token
        except FpstoreError:
            return None


def _describe(changed: dict[str, Changes], seconds: float) -> str:
    parts = (
        f"{name} version {c.version}: +{c.inserted:,} -{c.deleted:,} baskets, {c.classes:,} classes"
        for name, c in changed.items()
    )
    return f"{'; '.join(parts)} ({seconds * 1000:,.0f} ms)"
