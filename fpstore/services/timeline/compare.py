"""`compare`: mine each of two periods, then count each one's patterns in the other."""

from itertools import chain

import numpy as np

from fpstore.analysis.comparison import compare_periods
from fpstore.analysis.period_comparison import ComparedPeriod, PeriodComparison
from fpstore.engine.arrays import Batch, Itemsets, offsets_of
from fpstore.engine.difference import gains
from fpstore.engine.maintainer import Maintainer
from fpstore.engine.order import new_seed
from fpstore.model.differential import expanded
from fpstore.model.errors import InputError
from fpstore.model.patterns import Items, PatternChange
from fpstore.model.periods import Period
from fpstore.model.settings import Settings
from fpstore.model.threshold import Share
from fpstore.services.state.item_ids import ItemIds
from fpstore.services.state.stored_baskets import read_baskets
from fpstore.services.timeline.periods import Calendar, total_in
from fpstore.storage.session import Session
from fpstore.storage.tables.spaces import Space
from fpstore.storage.tables.tidlists import bitmap_of


def compare(
    session: Session,
    space: Space,
    calendar: Calendar,
    periods: tuple[Period, Period],
    settings: Settings,
    closed: bool = False,
    alpha: Share = 0.05,
) -> PeriodComparison:
    """With `closed`, only the closed patterns of each period, not all its frequent itemsets."""
    old, new = (_described(calendar, period, settings) for period in periods)
    item_ids = ItemIds(session)
    days, slots = calendar.baskets.days, calendar.baskets.slots
    within = (bitmap_of(slots[(days >= each.days.start) & (days < each.days.stop)]) for each in periods)
    batches = [read_baskets(session, space, each, item_ids.size).batch for each in within]
    supports = [_mined(batch, item_ids.size, settings, closed) for batch in batches]
    itemsets = list(supports[0].keys() | supports[1].keys())
    for batch, known in zip(batches, supports, strict=True):
        unknown = [items for items in itemsets if items not in known]
        known.update(zip(unknown, gains(_as_arrays(unknown), batch).tolist(), strict=True))
    counted = (
        PatternChange(names, supports[0][ids], supports[1][ids])
        for ids, names in zip(itemsets, item_ids.decode(session, _as_arrays(itemsets)), strict=True)
    )
    overlap = total_in(Period("", max(old.first, new.first), min(old.last, new.last)), calendar.counts)
    rows = compare_periods(counted, old.transactions, new.transactions, alpha)
    return PeriodComparison(rows, old, new, overlap)


def _described(calendar: Calendar, period: Period, settings: Settings) -> ComparedPeriod:
    calendar.require_times()
    transactions = total_in(period, calendar.counts)
    if not transactions:
        extent = "; the baskets run from {} to {}".format(*calendar.extent) if calendar.extent else ""
        raise InputError(f"there are no baskets in {period.name}{extent}")
    min_count = settings.threshold.min_count(transactions)
    return ComparedPeriod(*period, transactions, min_count, calendar.is_partial(period))


def _mined(batch: Batch, item_count: int, settings: Settings, closed: bool) -> dict[Items, int]:
    """Supports by sorted item ids."""
    engine = Maintainer(new_seed(), settings, keep_border=False)
    engine.build(batch, item_count, settings)
    listed = engine.classes.listed()
    patterns = map(tuple, engine.classes.itemsets(listed).sorted().tolist())
    found = zip(patterns, engine.classes.supports[listed].tolist(), strict=True)
    return dict(found) if closed else expanded(found)


def _as_arrays(itemsets: list[Items]) -> Itemsets:
    sizes = np.fromiter(map(len, itemsets), np.int64)
    return Itemsets(np.fromiter(chain.from_iterable(itemsets), np.int32), offsets_of(sizes))
