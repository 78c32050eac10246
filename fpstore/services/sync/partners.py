"""Keeping each item's best partners: only the lists of the items in a batch can change."""

from functools import partial
from itertools import chain

import numpy as np
import orjson

from fpstore.engine.arrays import NO_BASKETS, Itemsets, distinct
from fpstore.engine.kernels.layout import Array
from fpstore.engine.partners import (
    PartnerLists,
    Related,
    admit,
    apply_baskets,
    arriving_with,
    counted_lists,
    list_width,
)
from fpstore.services.state.item_ids import ItemIds
from fpstore.services.state.serving import KnownLists, Relatives, ServingState, item_supports
from fpstore.services.state.stored_baskets import Expense, StoredBaskets
from fpstore.services.sync.psm import Update
from fpstore.storage.session import Session
from fpstore.storage.source.catalogue import Pair
from fpstore.storage.tables import groups, partners
from fpstore.storage.tables.items import ids_of
from fpstore.storage.tables.spaces import Space, clear_tables
from fpstore.storage.writes import Writer

# Rough costs in microseconds; only their ratios matter.
_A_PAIR, _A_PAIRS_SLOT, _A_SCATTERED_BASKET, _A_BASKET_IN_BULK = 2, 0.001, 20, 1


def write_partners(session: Session, writes: Writer, item_ids: ItemIds, update: Update) -> None:
    shown, state = update.space.settings.partners, update.live.serving
    starts_anew = shown != update.old.settings.partners or not update.old.is_built
    if starts_anew and update.old.settings.partners:
        clear_tables(writes, update.space, "partners")
        state.partners = None
    if shown is None:
        # `load` tells only the spaces with partners of new groups.
        state.relatives = None
    if shown is None or not (starts_anew or len(update.batch.baskets.items)):
        return
    supports = item_supports(update.live.engine, item_ids.size)
    known = state.partners = state.partners or KnownLists(list_width(shown), has_all=starts_anew)
    state.relatives = state.relatives or Relatives(groups.witnesses(session, update.space.hierarchy))
    related = partial(state.relatives.in_baskets, session, item_ids)

    def counted(items: Array) -> PartnerLists:
        baskets = _baskets_with(update, items, supports)
        return counted_lists(items, known.width, baskets, supports, related(baskets))

    if starts_anew:
        lists = counted(np.flatnonzero(supports > 1))
    else:
        lists = known.read(session, update.old, distinct(update.batch.baskets.items), len(supports))
        _follow_batch(lists, update, supports, shown, related(update.batch.baskets))
        if (unsure := lists.unsure_of(shown)).any():
            lists.put(unsure, counted(lists.items[unsure]))
    _write_lists(session, writes, item_ids, update.space, *known.replace(lists, supports), supports)


def follow_groups(
    session: Session, writes: Writer, item_ids: ItemIds, space: Space, state: ServingState, pairs: set[Pair]
) -> None:
    """Count again the stored baskets of the items that enter or leave a group, and those of that group.

    `pairs` are the memberships that come or go. Call it before they or any batch are written.
    """
    relatives = state.relatives = Relatives(groups.witnesses(session, space.hierarchy).keys() ^ pairs)
    if not (space.settings.partners and space.transactions):
        return
    stored, ids = StoredBaskets(session, space, Expense()), ids_of(session, list(set(chain(*pairs))))
    known_pairs = [(ids[item], ids[group]) for item, group in pairs if item in ids and group in ids]
    slots = dict(stored.tidlists.of_items(set(chain(*known_pairs))))
    # Most often the item is new, and was no partner of its group either way.
    met = [
        (item, group) for item, group in known_pairs if slots[item].intersection_cardinality(slots[group]) > 1
    ]
    if not met:
        return
    items = np.unique(met)
    baskets = stored.baskets_with(items.tolist()).baskets
    # Exact for these items. Those of the others only settle ties.
    supports = np.bincount(baskets.items, minlength=item_ids.size).astype(np.int32)
    known = state.partners = state.partners or KnownLists(list_width(space.settings.partners), has_all=False)
    known.read(session, space, items, len(supports))
    related = relatives.in_baskets(session, item_ids, baskets)
    lists = counted_lists(items, known.width, baskets, supports, related)
    _write_lists(session, writes, item_ids, space, *known.replace(lists, supports), supports)


def _write_lists(
    session: Session,
    writes: Writer,
    item_ids: ItemIds,
    space: Space,
    changed: PartnerLists,
    emptied: list[int],
    supports: Array,
) -> None:
    partners.delete_lists(writes, space, emptied)
    if len(changed.items):
        ids = changed.items.tolist()
        columns = item_ids.names_of(session, ids), supports[changed.items].tolist(), changed.bounds.tolist()
        literals = _literals(changed.entries, session.encoding.brackets)
        partners.put_lists(writes, session, space, list(zip(ids, *columns, literals, strict=True)))


def _follow_batch(lists: PartnerLists, update: Update, supports: Array, shown: int, related: Related) -> None:
    old_bounds, width = lists.bounds.copy(), lists.entries.shape[1]
    apply_baskets(lists, update.batch.baskets, update.batch.deleted, supports, related)
    if update.live.engine.data is None:
        # Half of the spare partners are kept clear of the bound, for the deletions to come.
        worn = lists.unsure_of((shown + width) // 2) & (lists.bounds > old_bounds)
        if worn.any() and _pairs_cost_less(update, lists.items[worn], supports):
            before = lists._replace(bounds=old_bounds).taken(worn)
            lists.put(worn, _with_pairs_counted(before, update, supports, related))


def _pairs_cost_less(update: Update, items: Array, supports: Array) -> bool:
    """Whether to intersect the TID-lists of the pairs that arrived, rather than read the items' baskets."""
    arriving = update.batch.arriving.baskets
    pairs = np.bincount(arriving.items, np.repeat(arriving.sizes, arriving.sizes), len(supports))[items]
    reading = min(_A_SCATTERED_BASKET * supports[items].sum(), _A_BASKET_IN_BULK * update.space.transactions)
    return bool(pairs @ (_A_PAIR + _A_PAIRS_SLOT * supports[items]) < reading)


def _with_pairs_counted(
    lists: PartnerLists, update: Update, supports: Array, related: Related
) -> PartnerLists:
    candidates = arriving_with(lists.items, update.batch, len(supports), related)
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
