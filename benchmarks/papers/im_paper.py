"""The IM paper's experiments: reference IM against running FP-growth again."""

import gc
from dataclasses import dataclass
from pathlib import Path

from benchmarks.baselines import Baskets, check_im
from benchmarks.report import Curves, draw_chart, percent, print_section, ratio, verdict
from benchmarks.timing import timed
from fpstore.reference import IM

WORKLOAD = "T10I4D100K"
THRESHOLDS = (0.015, 0.0075, 0.0025)
GROWING_THRESHOLD = 0.0075
GROWING_ORIGINAL = 50_000
GROWING_INCREMENTS = (500, 5_000, 20_000, 50_000)

COLUMNS = ["IM, ms", "mlxtend, ms", "over mlxtend", "over pyfim", "overhead"]
BASELINES = (
    "The paper times its own C++ programs, averages over 20 generated data sets, and gives its figures "
    "only as plots. We run once on a split of T10I4D100K. mlxtend's FP-growth is Python, as reference IM "
    "is, and its itemsets and supports equal IM's in every trial; pyfim's is C. Overhead (Figure 7) is "
    "the time by which IM's first mining plus its update exceeds mlxtend's one run on all the data; "
    "below zero it says only that our FP-growth is the faster of the two."
)


@dataclass(frozen=True)
class Seconds:
    first_mining: float
    update: float
    mlxtend: float
    pyfim: float

    @property
    def speed_up(self) -> float:
        return self.mlxtend / self.update

    def cells(self) -> list[str]:
        figures = [self.update * 1000, self.mlxtend * 1000, self.speed_up, self.pyfim / self.update]
        return [*map(ratio, figures), f"{(self.first_mining + self.update) / self.mlxtend - 1:.0%}"]


def run(baskets: Baskets, charts: Path) -> None:
    by_threshold = {share: _trial(baskets[:99_000], baskets[99_000:], share) for share in THRESHOLDS}
    _print("IM on T10I4D99d1 (Figures 3 and 5)", "threshold", by_threshold)
    draw_chart(charts / "papers-im-threshold.png", "threshold", {"IM on T10I4D99d1": _curves(by_threshold)})

    original, unseen = baskets[:GROWING_ORIGINAL], baskets[GROWING_ORIGINAL:]
    by_size = {
        size / len(original): _trial(original, unseen[:size], GROWING_THRESHOLD)
        for size in GROWING_INCREMENTS
    }
    title = f"IM on T10I4D50dx at {percent(GROWING_THRESHOLD)}"
    _print(f"{title} (Figures 6 and 7)", "increment", by_size)
    draw_chart(charts / "papers-im-increment.png", "increment size", {title: _curves(by_size)})
    print(BASELINES, end="\n\n")


def _trial(original: Baskets, increment: Baskets, share: float) -> Seconds:
    # The last trial's HyperTree is hundreds of megabytes in reference cycles.
    gc.collect()
    im, first_mining = timed(IM, original, min_support=share)
    _, update = timed(im.update, insert=increment)
    return Seconds(first_mining, update, *check_im(im, original + increment))


def _print(title: str, varied: str, trials: dict[float, Seconds]) -> None:
    speed_ups = {percent(share): seconds.speed_up for share, seconds in trials.items()}
    print_section(
        title,
        [varied, *COLUMNS],
        [[percent(share), *seconds.cells()] for share, seconds in trials.items()],
        verdict(f"IM beats FP-growth in the same language at every {varied}", 1, speed_ups),
    )


def _curves(trials: dict[float, Seconds]) -> Curves:
    return {
        "over mlxtend (Python)": {share: seconds.speed_up for share, seconds in trials.items()},
        "over pyfim (C)": {share: seconds.pyfim / seconds.update for share, seconds in trials.items()},
    }
