"""The part of `Store` that keeps it running."""

import logging
from collections.abc import Callable
from datetime import timedelta
from threading import Event

from fpstore.api.base import StoreBase
from fpstore.model.changes import Changes
from fpstore.model.errors import InputError, StoreError
from fpstore.model.listing import Listing
from fpstore.model.threshold import Share, parse_share
from fpstore.model.times import Duration, Moment, parse_duration
from fpstore.model.verification import Verification
from fpstore.services.admin import lifecycle
from fpstore.services.admin.status import Status, statuses
from fpstore.services.state.context import Context, Progress
from fpstore.services.sync.alerts import Alerts, Sighting
from fpstore.services.sync.run import Request, sync
from fpstore.services.sync.worker import Worker
from fpstore.storage.database import Database, Target

log = logging.getLogger("fpstore")


class Operations(StoreBase):
    def status(self, max_lag: Duration | None = None) -> Status:
        """This space's freshness and health. `ok` is false if it is broken, or more than `max_lag` behind."""
        return statuses(self._context, _optional_lag(max_lag), every_space=False)[0]

    def statuses(self, max_lag: Duration | None = None) -> Listing[Status]:
        """The status of every space."""
        return Listing(Status, statuses(self._context, _optional_lag(max_lag), every_space=True))

    def sync_spaces(self, as_of: Moment | None = None) -> dict[str, Changes]:
        """Like `sync`, but returns every space's changes."""
        return sync(self._context, Request(as_of=self._moment(as_of)))

    def work(
        self,
        on_sync: Callable[[Changes], object] | None = None,
        *,
        on_sighting: Callable[[Sighting], object] | None = None,
        near: Share = "90%",
        interval: float = 0.025,
        stop: Event | None = None,
    ) -> None:
        """Keep every space fresh until `stop` is set, looking every `interval` seconds.

        `on_sync` gets this space's changes after each commit that made some. `on_sighting` gets every
        space's winners and losers, and border itemsets as they reach `near` of the minimum count.
        """
        if not isinstance(interval, int | float) or not 0 < interval <= 86_400:
            raise InputError(f"interval must be above 0 and at most 86400 seconds, not {interval}")
        share = parse_share(near, "near")
        alerts = Alerts(self._context, share) if on_sighting else None

        def tell(changed: dict[str, Changes]) -> None:
            if on_sync and self.space in changed:
                on_sync(changed[self.space])
            if alerts and on_sighting:
                try:
                    sightings = alerts.sightings(changed)
                except StoreError as error:
                    log.warning("This sync's winners and losers are only in fp_changes: %s", error)
                    return
                for sighting in sightings:
                    on_sighting(sighting)

        Worker(self._context, interval, stop or Event()).run(tell)

    def compile(self) -> None:
        """Compile the engine now, if it is not in the cache, so that no later call has to."""
        self._context.compile()

    def verify(self, repair: bool = False, every_space: bool = False) -> Verification:
        """Compare all that is stored with the source and a fresh mine. The result is true if they agree."""
        from fpstore.services.admin.verify import verify

        return verify(self._context, repair, every_space)

    def drop_space(self, name: str) -> None:
        lifecycle.drop_space(self._context, name)

    def uninstall(self) -> None:
        """Remove the triggers, the views and every space. The baskets' table stays."""
        lifecycle.uninstall(self._context)


def _optional_lag(max_lag: Duration | None) -> timedelta | None:
    return None if max_lag is None else parse_duration(max_lag, "max_lag")


def open_operations(
    db: Target,
    space: str | None,
    schema: str | None = None,
    progress: Progress | None = None,
    scheduler: object = None,
) -> Operations:
    """A store for work on all its spaces, whatever their names. A space that is named must exist."""
    context = Context(Database(db, schema), space or "", progress, scheduler)
    try:
        head = lifecycle.open_store(context)
        context.space_name = (head.space(space) if space else head.spaces[0]).name
    except BaseException:
        context.database.close()
        raise
    return Operations(context)


def upgrade(db: Target, schema: str | None = None, subscribers_ready: bool = False) -> tuple[int, int]:
    """Migrate a store, as opening it does. Returns its format before and after."""
    with Database(db, schema, subscribers_ready=subscribers_ready) as database:
        return lifecycle.upgrade(Context(database, ""))


def uninstall(db: Target, schema: str | None = None) -> None:
    """Remove a store, even one that is too damaged to open."""
    with Database(db, schema) as database:
        lifecycle.uninstall(Context(database, ""))
