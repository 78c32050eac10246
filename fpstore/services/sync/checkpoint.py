"""When the engine's snapshot and the TID-list blobs catch up with the journal."""

from typing import NamedTuple

from fpstore.storage.tables.spaces import Space

# Each catches up once the journal has this many versions or baskets after it.
_JOURNAL_VERSIONS, _JOURNAL_BASKETS = 1000, 200_000
_SNAPSHOT_BASKETS, _SNAPSHOT_SHARE = 1000, 1 / 10
_TIDLIST_BASKETS, _TIDLIST_SHARE = 30_000, 1 / 50


class Checkpoints(NamedTuple):
    """The fields of `Space` that say how far the two have come."""

    snapshot_version: int
    snapshot_lag: int
    tidlists_version: int
    tidlists_lag: int


def checkpointed(old: Space, transactions: int, batch_size: int, wants_snapshot: bool) -> Checkpoints:
    """After the next version. One that is due is at that version."""

    def after(version: int, lag: int, baskets: int, share: float, is_wanted: bool) -> tuple[int, int]:
        allowed = min(max(baskets, share * transactions), _JOURNAL_BASKETS)
        is_due = lag + batch_size > allowed or old.version - version >= _JOURNAL_VERSIONS or not old.is_built
        return (old.version + 1, 0) if is_due or is_wanted else (version, lag + batch_size)

    return Checkpoints(
        *after(old.snapshot_version, old.snapshot_lag, _SNAPSHOT_BASKETS, _SNAPSHOT_SHARE, wants_snapshot),
        *after(old.tidlists_version, old.tidlists_lag, _TIDLIST_BASKETS, _TIDLIST_SHARE, False),
    )
