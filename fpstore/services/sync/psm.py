"""A sync's second step: Pattern Space Maintenance, in memory.

`Maintainer.update` applies the arriving baskets (PSM+), the leaving ones (PSM-) and a moved threshold
(PSM-delta) in one pass. This step writes nothing, and reads stored baskets only where the engine asks.
"""

from dataclasses import dataclass, replace
from functools import partial
from typing import TYPE_CHECKING, Any

from fpstore.engine.arrays import NO_BASKETS, Batch
from fpstore.engine.difference import Difference
from fpstore.engine.kernels.layout import Array
from fpstore.engine.maintainer import Maintainer
from fpstore.services.query.support import closed_patterns
from fpstore.services.state.context import Context
from fpstore.services.state.item_ids import ItemIds
from fpstore.services.state.live_space import LiveSpace
from fpstore.services.state.row_ids import RowChanges
from fpstore.services.state.stored_baskets import StoredBaskets
from fpstore.services.state.workspace import Workspace
from fpstore.services.sync.basket_diff import BasketDiff
from fpstore.services.sync.checkpoint import checkpointed
from fpstore.services.sync.first_build import FirstBuild
from fpstore.storage.session import ROWS_AT_A_TIME, Session
from fpstore.storage.tables.spaces import Space

if TYPE_CHECKING:
    from fpstore.services.sync.cluster import Cluster


@dataclass(frozen=True)
class Update:
    """What PSM did to one space. `baskets` reads them as they are after the batch."""

    old: Space
    space: Space
    batch: Batch
    live: LiveSpace
    difference: Difference
    baskets: StoredBaskets
    class_rows: RowChanges
    border_rows: RowChanges


def apply(
    context: Context,
    session: Session,
    workspace: Workspace,
    diff: BasketDiff | FirstBuild,
    cluster: "Cluster | None" = None,
    old_row_keys: Array | None = None,
) -> Update | None:
    """None if the patterns cannot change. `old_row_keys` keep the ids of classes that are built anew."""
    old, settings, item_count = diff.task.space, diff.task.settings, workspace.item_ids.size
    is_a_batch = isinstance(diff, BasketDiff)
    batch = diff.batch if isinstance(diff, BasketDiff) else NO_BASKETS
    size = len(batch.slots) if is_a_batch else diff.extent.transactions
    if not (size or (old.is_built and settings != old.settings)):
        return None
    if size > ROWS_AT_A_TIME or settings.threshold != old.settings.threshold:
        context.progress("Finding patterns", 0, None)
    # A first batch is all here already, and workers would still see a copy that a repair has cleared.
    grow = cluster.grow if cluster and old.is_built else None
    live = workspace.live(session, old, grow)
    if isinstance(diff, BasketDiff):
        baskets = live.stored_baskets(session, old, batch, grow)
        live.engine.update(batch, item_count, settings, baskets)
    else:
        baskets = diff.build(session, live, item_count)

    space = next_space(diff, live, len(batch.slots))
    difference = describe_update(context, session, workspace.item_ids, live.engine, batch, old, space.version)
    if not is_a_batch:
        difference.started_from_nothing()
    rows = live.classes.follow(old_row_keys), live.border.follow()
    return Update(old, space, batch, live, difference, baskets, *rows)


def next_space(diff: BasketDiff | FirstBuild, live: LiveSpace | None = None, batch_size: int = 0) -> Space:
    """The space after the sync. `live` is its engine, if that was updated."""
    old, settings, span, _ = diff.task
    changed: dict[str, Any] = diff.extent._asdict()
    if live:
        engine = live.engine
        wants_snapshot = live.needs_snapshot or engine.rebuilt or settings.threshold != old.settings.threshold
        changed |= checkpointed(old, diff.extent.transactions, batch_size, wants_snapshot)._asdict()
        changed |= {"version": old.version + 1, "classes": len(engine.classes)}
        changed |= {"min_count": engine.min_count, "min_count_reason": engine.reason}
    elif not old.is_built:
        changed["min_count"] = settings.threshold.min_count(0)
    start, end = span or (None, None)
    return replace(
        old,
        settings=settings,
        window_start=start,
        window_end=end,
        is_behind=False,
        last_error=None,
        **changed,
    )


def describe_update(
    context: Context,
    session: Session,
    item_ids: ItemIds,
    engine: Maintainer,
    batch: Batch,
    old: Space,
    version: int,
) -> Difference:
    """`version` is the one that the tables will hold."""
    name = item_ids.decoder(session, lambda: [engine.classes.moved_itemsets, batch.baskets])
    listed = partial(closed_patterns, context, old.name, version)
    difference = Difference(engine, batch, old.min_count, name, listed)
    difference.version = version
    return difference
