"""How a space's copy must change to equal the source, and what that is to the engine."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from fpstore.engine.arrays import Batch
from fpstore.engine.kernels.layout import Array
from fpstore.model.source import Key
from fpstore.services.state.basket_copy import COUNTED, FREE, WAITING, BasketCopy, Moves
from fpstore.services.state.stored_baskets import check_intact
from fpstore.services.sync.comparison import Differing
from fpstore.services.sync.pending import Task
from fpstore.services.sync.windows import Sides
from fpstore.storage.session import Session
from fpstore.storage.tables.block_format import HIGHEST, SLOTS


class Extent(NamedTuple):
    """The fields of `Space` that describe its copy."""

    transactions: int
    oldest_counted: int | None
    oldest_waiting: int | None
    reserve_is_cut: bool
    highest_key: int | None


@dataclass(frozen=True)
class BasketDiff:
    """`batch` has the baskets that cease and begin to count."""

    task: Task
    extent: Extent
    set_aside: dict[Key, str]
    batch: Batch
    moves: Moves


def highest_key(keys: Array, before: int | None = None) -> int | None:
    if not len(keys):
        return before
    highest = HIGHEST if keys.dtype == object else int(keys.max())
    return highest if before is None else max(highest, before)


def basket_diff(
    session: Session,
    task: Task,
    copy: BasketCopy,
    differing: Differing,
    sides: Sides,
    set_aside: dict[Key, str],
    item_count: int,
) -> BasketDiff:
    moves = _moves(task, copy, differing, sides)
    added, before = moves.added, copy.states(moves.slots)
    leaving, entering = moves.slots[before == COUNTED], moves.slots[moves.states == COUNTED]
    batch = added.where(moves.added_states == COUNTED).batch
    if len(moves.slots):
        stored = Batch.of(copy.baskets(np.sort(leaving)).batch, copy.baskets(entering).batch)
        check_intact(stored, item_count)
        batch = Batch.joined([stored, batch])._replace(deleted=len(leaving))

    def oldest(state: int, known: int | None) -> int | None:
        gone = moves.slots[before == state]
        times = [copy.times(moves.slots[moves.states == state]), added.times[moves.added_states == state]]
        if known is not None and not task.reads_everything and not (copy.times(gone) <= known).any():
            times.append(np.array([known]))
        elif known is not None or task.reads_everything:
            staying = copy.oldest(session, task.space, state, len(gone) + 1)
            times.append(copy.times(staying[~np.isin(staying, gone)]))
        return min((int(each.min()) for each in times if len(each)), default=None)

    space = task.space
    extent = Extent(
        space.transactions + batch.growth,
        oldest(COUNTED, space.oldest_counted) if task.span else None,
        oldest(WAITING, space.oldest_waiting) if task.settings.window else None,
        sides.reserve_is_cut,
        highest_key(added.keys, space.highest_key),
    )
    return BasketDiff(task, extent, set_aside, batch, moves)


def _moves(task: Task, copy: BasketCopy, differing: Differing, sides: Sides) -> Moves:
    """Just the stored baskets whose state changes, and the added ones with their slots."""
    slots, states = differing.removed, np.full(len(differing.removed), FREE, np.uint8)
    added, added_states = differing.added, sides.states[len(sides.slots) :]
    if len(sides.slots):
        changes = sides.states[: len(sides.slots)] != copy.states(sides.slots)
        slots = np.concatenate([slots, sides.slots[changes]])
        states = np.concatenate([states, sides.states[: len(sides.slots)][changes]])
    if task.settings.window:
        kept = np.flatnonzero(added_states != FREE)
        if len(kept) > SLOTS:
            # Baskets that will leave together share a block.
            kept = kept[np.argsort(added.times[kept], kind="stable")]
        added, added_states = added.taken(kept), added_states[kept]
    added = added._replace(slots=copy.free_slots(added.size, slots[states == FREE]))
    return Moves(slots, states, added, added_states)
