"""`Store`: the Python face of one space in a database."""

import logging
from collections.abc import Callable, Iterable
from datetime import UTC, datetime
from typing import TYPE_CHECKING, TypeVar, Unpack

from fpstore.api.answers import Answers
from fpstore.api.base import Basket
from fpstore.api.findings import Findings
from fpstore.api.operations import Operations
from fpstore.api.report import Reporting
from fpstore.api.timeline import Timeline
from fpstore.files import LoadOptions, Sources
from fpstore.model.changes import Changes
from fpstore.model.listing import Listing
from fpstore.model.options import refusing_unknown_options
from fpstore.model.settings import DEFAULT_SPACE, Settings, SpaceOptions
from fpstore.model.times import Moment
from fpstore.services.admin import lifecycle
from fpstore.services.ingest import edits
from fpstore.services.query.summary import SpaceSummary, list_spaces
from fpstore.services.state.context import Context, Progress
from fpstore.services.sync.run import Request
from fpstore.services.sync.run import sync as sync_all
from fpstore.storage.database import Database, Target
from fpstore.storage.session import Session
from fpstore.storage.source import transactions

if TYPE_CHECKING:
    from sqlalchemy import Connection

    from fpstore.services.ingest.load import Loaded

Result = TypeVar("Result")

log = logging.getLogger("fpstore")


def create(
    db: Target,
    space: str = DEFAULT_SPACE,
    *,
    schema: str | None = None,
    progress: Progress | None = None,
    scheduler: object = None,
    subscribers_ready: bool = False,
    **settings: Unpack[SpaceOptions],
) -> "Store":
    """Make a store with its own `transactions` table, or add a space to the store that is there."""
    checked = Settings().replaced(settings)
    context = Context(
        Database(db, schema, create=True, subscribers_ready=subscribers_ready), space, progress, scheduler
    )
    return opened(context, lambda: lifecycle.create(context, checked))


@refusing_unknown_options
def open(
    db: Target,
    space: str = DEFAULT_SPACE,
    *,
    schema: str | None = None,
    progress: Progress | None = None,
    scheduler: object = None,
) -> "Store":
    """With `scheduler`, a Dask client or address, first builds and rebuilds run on that cluster."""
    context = Context(Database(db, schema), space, progress, scheduler)
    return opened(context, lambda: lifecycle.open_space(context))


def load(
    db: Target,
    source: Sources,
    space: str = DEFAULT_SPACE,
    *,
    schema: str | None = None,
    progress: Progress | None = None,
    subscribers_ready: bool = False,
    **options: Unpack[LoadOptions],
) -> "Store":
    """`Store.load`, which first makes the store or the space if need be. `store.loaded` is the account."""
    store = Store(
        Context(Database(db, schema, create=True, subscribers_ready=subscribers_ready), space, progress)
    )
    try:
        store.load(source, **options)
    except BaseException:
        store.close()
        raise
    return store


@refusing_unknown_options
def spaces(db: Target, *, schema: str | None = None) -> Listing[SpaceSummary]:
    """Every space of a store, with its settings."""
    with Database(db, schema) as database:
        context = Context(database, DEFAULT_SPACE)
        lifecycle.open_store(context)
        return list_spaces(context)


def opened(context: Context, prepare: Callable[[], object]) -> "Store":
    try:
        prepare()
    except BaseException:
        context.database.close()
        raise
    return Store(context)


class Store(Answers, Findings, Timeline, Reporting, Operations):
    """Answers are as of the last sync. With `connection`, a change joins the caller's transaction."""

    loaded: "Loaded | None" = None

    def load(self, source: Sources, **options: Unpack[LoadOptions]) -> "Loaded":
        """Add the baskets of paths, "-" or frames and sync, all or nothing. Also takes settings."""
        from fpstore.services.ingest.load import load

        self.loaded = load(self._context, source, options)
        return self.loaded

    def label(self, column: str, table: str | None = None, item: str | None = None) -> int:
        """Copy display names from a column of the attached table, or of another. Returns how many."""
        from fpstore.services.ingest.labels import copy_labels

        return copy_labels(self._context, column, table, item)

    def insert(
        self,
        baskets: Iterable[Basket],
        sync: bool = False,
        occurred_at: Moment | Iterable[Moment] | None = None,
        connection: "Connection | None" = None,
    ) -> list[int]:
        """Add baskets and return their tids. With `sync`, the patterns change in the same transaction."""
        chunk = edits.checked_baskets(baskets, occurred_at, self._source.time_zone)
        return list(self._edit(lambda s: transactions.insert(s, chunk, datetime.now(UTC)), sync, connection))

    def delete(self, tids: Iterable[int], sync: bool = False, connection: "Connection | None" = None) -> None:
        """Delete baskets, all or none. With `sync`, the patterns change in the same transaction."""
        checked = edits.checked_keys(tids, self._source)
        self._edit(lambda session: edits.delete(session, checked), sync, connection)

    def _edit(
        self, change: Callable[[Session], Result], sync: bool, connection: "Connection | None"
    ) -> Result:
        edits.require_own_table(self._source)
        if not sync:
            return self._context.database.run("edit", change, connection)
        results: list[Result] = []
        self._own(
            sync_all(self._context, Request(edit=lambda session: results.append(change(session))), connection)
        )
        return results[-1]

    def sync(self, as_of: Moment | None = None, connection: "Connection | None" = None) -> Changes:
        """Apply the queue to every space, atomically. Time windows end at `as_of`, or now."""
        return self._own(sync_all(self._context, Request(as_of=self._moment(as_of)), connection))

    def set(
        self,
        as_of: Moment | None = None,
        connection: "Connection | None" = None,
        **settings: Unpack[SpaceOptions],
    ) -> Changes:
        """Change settings and apply the queue, atomically."""
        return self._own(sync_all(self._context, Request(settings, self._moment(as_of)), connection))

    def _own(self, changes: dict[str, Changes]) -> Changes:
        """Raises if this space passed a limit. The others' changes are committed all the same."""
        own = changes.get(self.space) or self._context.read(lambda *_: changes[self.space])
        for other in changes.values():
            if other.error and other is not own:
                log.warning(other.error)
        if own.error:
            raise own.error
        return own
