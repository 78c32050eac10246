"""The journal, and when the snapshot and the blobs catch up with it."""

from fpstore.engine.arrays import Batch
from fpstore.services.state.live_space import LiveSpace
from fpstore.services.state.stored_baskets import events_of
from fpstore.storage.session import Session
from fpstore.storage.tables import baskets as copy
from fpstore.storage.tables import journal, tidlists
from fpstore.storage.tables.spaces import Space

# The snapshot and the blobs catch up with the journal once it has this many versions or baskets.
_JOURNAL_VERSIONS, _JOURNAL_BASKETS = 1000, 200_000
_SNAPSHOT_BASKETS, _SNAPSHOT_SHARE = 1000, 1 / 10
_TIDLIST_BASKETS, _TIDLIST_SHARE = 30_000, 1 / 50


def checkpoint(session: Session, space: Space, old: Space, live: LiveSpace, batch: Batch) -> None:
    """Journal the batch, and bring the snapshot and the blobs up to date if they are due.

    The rows of departed baskets go with each new snapshot.
    """

    def is_due(version: int, lag: int, baskets: int, share: float) -> bool:
        allowed = min(max(baskets, share * space.transactions), _JOURNAL_BASKETS)
        return lag > allowed or space.version - version > _JOURNAL_VERSIONS or not old.is_built

    events = events_of(batch)
    space.snapshot_lag += len(batch.slots)
    space.tidlists_lag += len(batch.slots)
    snapshot_due = (
        live.needs_snapshot or live.engine.rebuilt or space.settings.threshold != old.settings.threshold
    )
    snapshot_due = snapshot_due or is_due(
        space.snapshot_version, space.snapshot_lag, _SNAPSHOT_BASKETS, _SNAPSHOT_SHARE
    )
    if is_due(space.tidlists_version, space.tidlists_lag, _TIDLIST_BASKETS, _TIDLIST_SHARE):
        journalled = journal.events_after(session, space, space.tidlists_version)
        tidlists.apply_events(session, space, journalled.followed_by(events))
        space.tidlists_version, space.tidlists_lag = space.version, 0
    if old.is_built:
        journal.append(session, space, events, b"" if snapshot_due else live.births())
    if snapshot_due:
        live.save_snapshot(session, space)
        if departed := live.slots.release_departed():
            copy.remove_departed(session, space, departed)
