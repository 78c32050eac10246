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
from fpstore.services.sync.pending import seconds_until_a_window_moves
from fpstore.services.sync.run import Request, sync
from fpstore.storage.session import Session
from fpstore.storage.tables import store_row

_FIRST_RETRY_SECONDS, _LAST_RETRY_SECONDS = 0.1, 60
# A sync that is slow to fail gets at most about a fifth of the time.
_REST_FOR_A_SECOND_OF_FAILING = 4
# Trying a stopped space reads the whole source, and holds the others up.
_LEAST_REST_FOR_A_STOPPED_SPACE, _REST_FOR_A_SECOND_OF_TRYING = 5, 50
_PEEK_SECONDS = 0.5
# After this long with nothing queued, looks are at least so far apart.
_SECONDS_UNTIL_QUIET, _QUIET_INTERVAL = 3, 0.09
# Only a sync notices what fires no trigger.
_MOST_SECONDS_BETWEEN_SYNCS = 5

log = logging.getLogger("fpstore")


def _stamped(message: str) -> str:
    return f"{datetime.now(UTC):%Y-%m-%dT%H:%M:%SZ} {message}"


class Worker:
    def __init__(self, context: Context, interval: float, stop: Event) -> None:
        self._context, self._interval, self._stop = context, interval, stop
        self._error: str | None = None
        self._retry_seconds = _FIRST_RETRY_SECONDS
        self._stopped: set[str] = set()
        self._next_try = self._last_change = time.monotonic()

    def run(self, on_sync: Callable[[dict[str, Changes]], object]) -> None:
        """`on_sync` gets the spaces that a committed sync changed. Its exceptions end the work."""
        self._context.compile()
        with suppress(FpstoreError):  # The first sync will report it.
            self._context.database.run("read", self._warm_up)
        log.info(_stamped(f"watching {self._context.database.name}"))
        while not self._stop.is_set():
            started = time.monotonic()
            try:
                changed = self._sync(started)
            except InputError:
                raise
            except FpstoreError as error:
                self._rest(str(error), time.monotonic() - started)
                continue
            if self._error:
                log.info(_stamped("syncing again"))
            self._error, self._retry_seconds = None, _FIRST_RETRY_SECONDS
            if changed:
                self._last_change = time.monotonic()
                log.info(_stamped(_describe(changed, self._last_change - started)))
                on_sync(changed)
            with suppress(FpstoreError):  # The next sync will report it.
                self._wait_for_work()

    def _sync(self, started: float) -> dict[str, Changes]:
        retries = started >= self._next_try
        found = sync(self._context, Request(retries_stopped=retries))
        stopped = {name: str(changes.error) for name, changes in found.items() if changes.error}
        if stopped:
            rest = _REST_FOR_A_SECOND_OF_TRYING * (time.monotonic() - started)
            self._next_try = time.monotonic() + max(_LEAST_REST_FOR_A_STOPPED_SPACE, rest)
        for name in stopped.keys() - self._stopped:
            log.error(_stamped(stopped[name]))
        self._stopped = set(stopped) if retries else self._stopped | set(stopped)
        return {name: changes for name, changes in found.items() if changes.inserted or changes.deleted}

    def _wait_for_work(self) -> None:
        """Each look is one statement."""
        database, due = self._context.database, 0.0
        token: str | None = None
        pause = max(self._interval, database.courtesy_pause())
        while not self._stop.wait(pause):
            last_token, (token, is_queued) = token, database.run("look", store_row.look)
            if is_queued or last_token not in (None, token):
                return
            now = time.monotonic()
            due = due or now + database.run("read", self._seconds_until_due)
            if now >= due:
                return
            is_quiet = now - self._last_change > _SECONDS_UNTIL_QUIET
            pause = max(self._interval, _QUIET_INTERVAL * is_quiet)

    def _seconds_until_due(self, session: Session) -> float:
        return min(_MOST_SECONDS_BETWEEN_SYNCS, seconds_until_a_window_moves(self._context.head(session)))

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
            return self._context.database.run("look", store_row.look)[0]
        except FpstoreError:
            return None


def _describe(changed: dict[str, Changes], seconds: float) -> str:
    parts = (
        f"{name} version {c.version}: +{c.inserted:,} -{c.deleted:,} baskets, {c.classes:,} classes"
        for name, c in changed.items()
    )
    return f"{'; '.join(parts)} ({seconds * 1000:,.0f} ms)"
