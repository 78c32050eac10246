"""Keeping each item's best partners: only the lists of the items in a batch can change."""

import numpy as np
import orjson

from fpstore.engine.arrays import NO_BASKETS, Itemsets, distinct
from fpstore.engine.kernels.layout import Array
from fpstore.engine.partners import (
    PartnerLists,
    admit,
    apply_baskets,
    arriving_with,
    counted_lists,
    list_width,
)
from fpstore.services.state.item_ids import ItemIds
from fpstore.services.state.serving import KnownLists, item_supports
from fpstore.services.sync.psm import Update
from fpstore.storage.session import Session
from fpstore.storage.tables import partners
from fpstore.storage.tables.spaces import clear_tables
from fpstore.storage.writes import Writer

# Rough costs in microseconds; only their ratios matter.
_A_PAIR, _A_PAIRS_SLOT, _A_SCATTERED_BASKET, _A_BASKET_IN_BULK = 2, 0.001, 20, 1


def write_partners(session: Session, writes: Writer, item_ids: ItemIds, update: Update) -> None:
    shown, state = update.space.settings.partners, update.live.serving
    starts_anew = shown != update.old.settings.partners or not update.old.is_built
    if starts_anew and update.old.settings.partners:
        clear_tables(writes, update.space, "partners")
        state.partners = None
    if shown is None or not (starts_anew or len(update.batch.baskets.items)):
        return
    supports = item_supports(update.live.engine, item_ids.size)
    known = state.partners = state.partners or KnownLists(list_width(shown), has_all=starts_anew)
    if starts_anew:
        items = np.flatnonzero(supports > 1)
        lists = counted_lists(items, known.width, _baskets_with(update, items, supports), supports)
    else:
        lists = known.read(session, update.old, distinct(update.batch.baskets.items), len(supports))
        _follow_batch(lists, update, supports, shown)

    changed, emptied = known.replace(lists, supports)
    partners.delete_lists(writes, update.space, emptied)
    if len(changed.items):
        ids = changed.items.tolist()
        columns = item_ids.names_of(session, ids), supports[changed.items].tolist(), changed.bounds.tolist()
        literals = _literals(changed.entries, session.encoding.brackets)
        partners.put_lists(writes, session, update.space, list(zip(ids, *columns, literals, strict=True)))


def _follow_batch(lists: PartnerLists, update: Update, supports: Array, shown: int) -> None:
    old_bounds, width = lists.bounds.copy(), lists.entries.shape[1]
    apply_baskets(lists, update.batch.baskets, update.batch.deleted, supports)
    if update.live.engine.data is None:
        # Half of the spare partners are kept clear of the bound, for the deletions to come.
        worn = lists.unsure_of((shown + width) // 2) & (lists.bounds > old_bounds)
        if worn.any() and _pairs_cost_less(update, lists.items[worn], supports):
            lists.put(
                worn, _with_pairs_counted(lists._replace(bounds=old_bounds).taken(worn), update, supports)
            )
    if (unsure := lists.unsure_of(shown)).any():
        items = lists.items[unsure]
        lists.put(unsure, counted_lists(items, width, _baskets_with(update, items, supports), supports))


def _pairs_cost_less(update: Update, items: Array, supports: Array) -> bool:
    """Whether to intersect the TID-lists of the pairs that arrived, rather than read the items' baskets."""
    arriving = update.batch.arriving.baskets
    pairs = np.bincount(arriving.items, np.repeat(arriving.sizes, arriving.sizes), len(supports))[items]
    reading = min(_A_SCATTERED_BASKET * supports[items].sum(), _A_BASKET_IN_BULK * update.space.transactions)
    return bool(pairs @ (_A_PAIR + _A_PAIRS_SLOT * supports[items]) < reading)


def _with_pairs_counted(lists: PartnerLists, update: Update, supports: Array) -> PartnerLists:
    candidates = arriving_with(lists.items, update.batch, len(supports))
    admit(lists, candidates, dict(update.baskets.tidlists.of_items(set().union(*candidates))), supports)
    return lists


def _baskets_with(update: Update, items: Array, supports: Array) -> Itemsets:
    """Baskets among which are all that hold any of the items, after the batch."""
    in_memory, stored = update.live.engine.data, update.baskets
    if not update.old.transactions:
        return stored.everything().baskets
    wants_most = supports[items].sum() > update.space.transactions // 2
    if in_memory is None:
        return (stored.everything() if wants_most else stored.baskets_with(items.tolist())).baskets
    if wants_most:
        return in_memory.baskets_after(NO_BASKETS).baskets
    slots = np.concatenate([NO_BASKETS.slots, *map(in_memory.slots_with, items.tolist())])
    return in_memory.baskets_leaving(np.unique(slots)).baskets


def _literals(entries: Array, brackets: str) -> list[str]:
    """Each list without its padding. None is empty, and no entry is 0."""
    ended = np.column_stack([entries, np.zeros(len(entries), np.int64)])
    is_kept = ended != 0
    is_kept[:, -1] = True
    text = orjson.dumps(ended[is_kept], option=orjson.OPT_SERIALIZE_NUMPY).decode()
    return [f"{brackets[0]}{numbers}{brackets[1]}" for numbers in text[1:-3].split(",0,")]
