"""The retrospective walk: a private engine starts from the stored state and gives up the newest baskets."""

from collections.abc import Iterator
from dataclasses import replace
from functools import partial
from itertools import pairwise

import numpy as np

from fpstore.engine.arrays import Batch, Itemsets
from fpstore.engine.difference import Difference
from fpstore.model.errors import PatternLimitError
from fpstore.model.threshold import Threshold
from fpstore.model.timeline import Walk, WalkEvent, WalkStep
from fpstore.services.state.context import Context
from fpstore.services.state.item_ids import ItemIds
from fpstore.services.state.keyed_baskets import Baskets
from fpstore.services.state.live_space import LiveSpace
from fpstore.services.state.stored_baskets import read_baskets
from fpstore.services.timeline.periods import Calendar, total_in
from fpstore.storage.session import Session
from fpstore.storage.tables import chronology
from fpstore.storage.tables.spaces import Space
from fpstore.storage.tables.tidlists import bitmap_of

# A step's name, and how many baskets it takes away.
Stride = tuple[str, int]

# Past this share of the baskets, the engine would end up fetching all the others anyway.
_LONG_WALK = 1 / 8
# Going back, a loser is a pattern that emerged.
_FORWARD = {"loser": "emerged", "winner": "vanished"}


def strides_by_period(calendar: Calendar, unit: str | None, steps: int | None) -> list[Stride]:
    calendar.require_times()
    strides = [(period.name, total_in(period, calendar.counts)) for period in calendar.periods(unit)]
    return [(name, size) for name, size in reversed(strides) if size][:steps]


def strides_by_count(transactions: int, steps: int | None, step_size: int | None) -> list[Stride]:
    """Each is named by its baskets' places in time, from 1. With no size, the steps share all baskets."""
    if step_size:
        ends = [*range(transactions, 0, -step_size)[: steps and steps + 1], 0]
    else:
        steps = min(steps or 1, transactions) or 1
        ends = [transactions * step // steps for step in range(steps, -1, -1)]
    return [(f"{start + 1}..{end}", end - start) for end, start in pairwise(ends) if end > start][:steps]


def walk(
    context: Context, session: Session, space: Space, strides: list[Stride], threshold: Threshold
) -> Walk:
    if not strides:
        return Walk([], list)
    walked = sum(size for _, size in strides)
    item_ids, live = ItemIds(session), LiveSpace(context.head(session).seed, space.settings)
    dated = chronology.Chronology(session, space)
    reads_all = walked > _LONG_WALK * space.transactions
    slots = dated.slots[dated.oldest_first()[::-1][: None if reads_all else walked]]
    newest = read_baskets(session, space, bitmap_of(slots), item_ids.size)
    newest = newest.taken(np.searchsorted(newest.slots, slots))
    live.restore(session, space, item_ids)
    engine = live.engine
    engine.drop_border()
    if reads_all and not engine.data:
        engine.hold(newest.batch)
    # A walk stores no rules, so they matter only to a target's choice.
    min_confidence = space.settings.min_confidence if threshold.target else None
    settings = replace(space.settings, threshold=threshold, min_confidence=min_confidence)

    def take_away(start: int, end: int) -> Batch:
        batch = _leaving(newest, start, end)
        stored = live.stored_baskets(session, space, _leaving(newest, 0, end))
        engine.update(batch, item_ids.size, settings, stored)
        return batch

    if threshold != space.settings.threshold:
        take_away(0, 0)
    steps: list[WalkStep] = []
    differences, stopped, done = [], None, 0
    for name, size in strides:
        context.progress("Walking back", len(steps), len(strides))
        transactions, min_count, classes = engine.transactions, engine.min_count, len(engine.classes)
        try:
            batch = take_away(done, done + size)
        except PatternLimitError as error:
            stopped = (
                f"the walk stopped at {name}: the {transactions - size:,} baskets before it have"
                f" {error.excess} at a minimum count of {error.min_count:,}"
            )
            break
        name_items = item_ids.decoder(session, lambda: [engine.classes.moved_itemsets])
        differences.append(difference := Difference(engine, batch, min_count, name_items, list))
        counts, last_tid = difference.counts(), newest.keys.item(done)
        time, sizes = chronology.moment_of(int(newest.times[done])), (transactions, min_count, classes)
        steps.append(WalkStep(name, last_tid, time, *sizes, counts["loser"], counts["winner"]))
        done += size
    return Walk(steps, partial(_events, steps, differences), stopped)


def _leaving(baskets: Baskets, start: int, end: int) -> Batch:
    """Copies nothing if `start` is 0."""
    items, offsets = baskets.itemsets.items, baskets.itemsets.offsets[start : end + 1]
    part = Itemsets(items[offsets[0] : offsets[-1]], offsets - offsets[0] if start else offsets)
    return Batch(part, baskets.slots[start:end], end - start)


def _events(steps: list[WalkStep], differences: list[Difference]) -> Iterator[WalkEvent]:
    for step, difference in zip(steps, differences, strict=True):
        for row in difference.all:
            if row.change in _FORWARD:
                yield WalkEvent(
                    step.period, _FORWARD[row.change], row.items, row.new_support, row.old_support
                )
