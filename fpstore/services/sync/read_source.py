"""One read of the source, as a plan for each space."""

from collections.abc import Mapping, Sequence

from fpstore.model.source import Key
from fpstore.services.state.context import Context
from fpstore.services.state.item_ids import ItemIds
from fpstore.services.state.keyed_baskets import Admission
from fpstore.services.sync.basket_diff import Plan
from fpstore.services.sync.pending import Pending
from fpstore.storage.session import Row, Session
from fpstore.storage.tables.spaces import Space


def admission_of(pending: Pending, space: Space) -> Admission:
    return Admission(pending.settings(space), pending.cutoff(space), pending.head.source.time is not None)


def read_plans(
    context: Context,
    session: Session,
    pending: Pending,
    item_ids: ItemIds,
    planned: Sequence[Space],
    consume: bool,
    overrides: Mapping[Key, Row] | None = None,
) -> list[Plan]:
    """Examine the queued baskets, or all. `overrides` stand in for the source's rows of their keys."""
    source = pending.head.source
    compares_everything = pending.compares_everything
    shortlists = compares_everything and not pending.frozen
    plans = [Plan(session, item_ids, space, admission_of(pending, space), shortlists) for space in planned]
    filters = [plan.settings.where for plan in plans]

    def examine(keys: Sequence[Key] | None, rows: list[Row]) -> None:
        if overrides:
            keys = keys and [key for key in keys if key not in overrides]
            rows = [row for row in rows if row[0] not in overrides]
        for number, plan in enumerate(plans):
            alone = not rows or len(rows[0]) == 3
            plan.examine(
                keys, rows if alone else [(row[0], row[2 * number + 1], row[2 * number + 2]) for row in rows]
            )

    if compares_everything:
        if consume:
            session.claim_queue()
        examine(None, [])
        done = 0
        for rows in session.stream(session.basket_query(source, filters)) if plans else ():
            examine(None, rows)
            context.progress("Reading baskets", done := done + len(rows), None)
    elif pending.backlog.changes:
        keys, rows = session.queued_baskets(source, pending.health, filters, consume)
        # A column's own collation may match more keys than were queued.
        examine(list(dict.fromkeys([*keys, *(row[0] for row in rows)])), rows)
    for plan in plans if overrides else ():
        plan.examine(list(overrides or ()), list((overrides or {}).values()))
    return plans


def finished_plans(
    context: Context,
    session: Session,
    pending: Pending,
    item_ids: ItemIds,
    planned: Sequence[Space],
    consume: bool,
    overrides: Mapping[Key, Row] | None = None,
    supposed: Sequence[Row] = (),
) -> list[Plan]:
    """`supposed` are baskets to add that are in no table."""
    plans = read_plans(context, session, pending, item_ids, planned, consume, overrides)
    for number, plan in enumerate(plans):
        plan.suppose(supposed)
        if not plan.finish():
            (plans[number],) = finished_plans(
                context, session, pending.for_everything(), item_ids, [plan.space], False, overrides, supposed
            )
    return plans
