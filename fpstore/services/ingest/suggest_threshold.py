"""How many patterns some thresholds would give, for a user who has not chosen one."""

from collections import defaultdict
from collections.abc import Collection
from fractions import Fraction
from typing import NamedTuple
from zlib import crc32

from fpstore.model.errors import InputError, PatternLimitError
from fpstore.model.listing import Listing
from fpstore.model.settings import Settings
from fpstore.model.threshold import Threshold, count_at, parse_share
from fpstore.services.ingest.spool import Spool

_PERCENTS = (99, 95, 90, 75, 50, 30, 20, 10, 5, 2, 1, 0.5, 0.2, 0.1, 0.05, 0.02, 0.01)
_ROWS_SHOWN = 6
_MOST_BASKETS = 200_000
# The trials end at the first count above _PLENTY. None goes past _MOST_PATTERNS.
_PLENTY, _MOST_PATTERNS = 10_000, 200_000


class Trial(NamedTuple):
    min_support: str
    min_count: int
    closed_patterns: int


class ThresholdNeeded(InputError):
    """A new store was given no threshold. `trials` shows what some would give."""

    def __init__(self, baskets: str, trials: Listing[Trial]) -> None:
        super().__init__(baskets, trials)
        self.trials = trials
        self.advice = (
            f"nothing was loaded: choose a threshold for {baskets} with --min-support or --min-count"
        )

    def __str__(self) -> str:
        counts = ", ".join(f"{trial.closed_patterns:,} at {trial.min_support}" for trial in self.trials)
        return self.advice + (f"; closed patterns: {counts}" if counts else "")


def threshold_needed(spool: Spool) -> ThresholdNeeded:
    step = max(1, -(-spool.parts // _MOST_BASKETS))
    baskets = _sample(spool, step)
    described = f"these {len(baskets):,} baskets"
    if step > 1:
        described = f"about {len(baskets) * step:,} baskets (estimated from one in {step:,})"
    return ThresholdNeeded(described, Listing(Trial, _trials(baskets, step)[-_ROWS_SHOWN:]))


def _sample(spool: Spool, step: int) -> list[Collection[str]]:
    """About one basket in `step`. Choosing by key keeps the parts of a basket together."""
    plain: list[Collection[str]] = []
    keyed: defaultdict[str, set[str]] = defaultdict(set)
    for chunk in spool:
        if chunk.keys is None:
            plain += chunk.items[::step]
            continue
        for key, items in zip(chunk.keys, chunk.items, strict=True):
            if crc32(key.encode()) % step == 0:
                keyed[key].update(items)
    return [*plain, *keyed.values()]


def _trials(baskets: list[Collection[str]], step: int) -> list[Trial]:
    import numpy as np

    from fpstore.engine.arrays import Batch
    from fpstore.engine.maintainer import Maintainer
    from fpstore.engine.numbering import Numbering
    from fpstore.engine.order import new_seed

    numbering = Numbering()
    batch = Batch(numbering.encode(baskets), np.arange(len(baskets)))
    trials: list[Trial] = []
    last_count = None
    for typed in (f"{percent}%" for percent in _PERCENTS):
        share = parse_share(typed, "min_support")
        min_count = count_at(share, len(baskets))
        # At a count of 1 every basket is a pattern, which is of use only if nothing else is.
        if min_count == last_count or (min_count == 1 and trials):
            continue
        last_count = min_count
        settings = Settings(Threshold(count=min_count), border_floor=Fraction(1), max_patterns=_MOST_PATTERNS)
        engine = Maintainer(new_seed(), settings, keep_border=False)
        try:
            engine.build(batch, len(numbering.names), settings)
        except PatternLimitError:
            break
        if classes := len(engine.classes):
            trials.append(Trial(typed, count_at(share, len(baskets) * step), classes))
        if classes > _PLENTY:
            break
    return trials
