"""Mining again from scratch: its time, and its results as a check on ours."""

from __future__ import annotations

import importlib
import multiprocessing
import resource
from collections import Counter
from collections.abc import Callable
from itertools import chain
from typing import Any

import fim
import numpy as np
import pandas as pd
from mlxtend.frequent_patterns import fpgrowth

import fpstore
from benchmarks.timing import timed
from fpstore.reference import IM

Baskets = list[list[int]]
# How many patterns there are of each size and support.
Spectrum = dict[tuple[int, int], float]

CLOSED, GENERATORS, ALL = "c", "g", "s"


class MismatchError(Exception):
    """A timed result differs from the baseline's, so its time does not count."""


class ClassBaseline:
    """pyfim's closed patterns plus generators, each by the faster of its fpgrowth and eclat.

    Both are tried on the first call only, so use one instance for one data set.
    """

    def __init__(self) -> None:
        self._fastest: dict[str, Callable[..., Any]] = {}

    def check(self, space: fpstore.PatternSpace, baskets: Baskets, min_count: int, *, in_full: bool) -> float:
        """The seconds that mining `baskets` takes, provided that `space` agrees with the result.

        The numbers of classes must be equal; `in_full`, which is slow, compares both spectra too.
        """
        closed, closed_seconds = self._mine(CLOSED, baskets, min_count)
        generators, generator_seconds = self._mine(GENERATORS, baskets, min_count)
        # pyfim leaves out the class of the items that are in every basket.
        has_common_items = bool(set(baskets[0]).intersection(*baskets))
        expected = int(sum(closed.values())) + has_common_items
        if len(space) != expected:
            raise MismatchError(f"{len(space):,} classes at count {min_count:,}; pyfim implies {expected:,}")
        if in_full and class_spectra(space) != (closed, generators):
            raise MismatchError(f"the classes at count {min_count:,} differ from pyfim's")
        return closed_seconds + generator_seconds

    def spectra(self, baskets: Baskets, min_count: int) -> tuple[Spectrum, Spectrum]:
        return self._mine(CLOSED, baskets, min_count)[0], self._mine(GENERATORS, baskets, min_count)[0]

    def seconds(self, baskets: Baskets, min_count: int) -> float:
        return self._mine(CLOSED, baskets, min_count)[1] + self._mine(GENERATORS, baskets, min_count)[1]

    @property
    def miners(self) -> list[str]:
        return [self._fastest[target].__name__ for target in (CLOSED, GENERATORS)]

    def _mine(self, target: str, baskets: Baskets, min_count: int) -> tuple[Spectrum, float]:
        miners = [self._fastest[target]] if target in self._fastest else [fim.fpgrowth, fim.eclat]
        runs = {miner: _pyfim(miner, target, baskets, min_count) for miner in miners}
        self._fastest[target] = min(runs, key=lambda miner: runs[miner][1])
        return runs[self._fastest[target]]


def check_im(im: IM, baskets: Baskets) -> tuple[float, float]:
    """The seconds of FP-growth in mlxtend and in pyfim, provided that `im` has mlxtend's very itemsets."""
    table = _one_hot(baskets)
    # Half a count lower, or rounding loses the itemsets that lie exactly on the threshold.
    share = (im.min_count - 0.5) / len(baskets)
    found, mlxtend_seconds = timed(fpgrowth, table, min_support=share)
    expected = {
        frozenset(items): round(frequency * len(baskets))
        for items, frequency in zip(found["itemsets"], found["support"], strict=True)
    }
    if {frozenset(itemset.items): itemset.support for itemset in im.itemsets()} != expected:
        raise MismatchError(f"IM's itemsets at count {im.min_count:,} differ from mlxtend's")
    _, pyfim_seconds = _pyfim(fim.fpgrowth, ALL, baskets, im.min_count)
    return mlxtend_seconds, pyfim_seconds


def other_miners(baskets: Baskets, share: str, patience: int = 10) -> list[str]:
    """The time of rusket and of mlxtend, each in a process that is stopped if it takes too long."""
    found = []
    for library in ("rusket", "mlxtend.frequent_patterns"):
        with multiprocessing.get_context("spawn").Pool(1) as pool:
            pool.apply(_import, (library,))
            try:
                found.append(pool.apply_async(_mine_frame, (library, baskets, share)).get(patience))
            except multiprocessing.TimeoutError:
                found.append("did not finish")
    return found


def _import(library: str) -> None:
    resource.setrlimit(resource.RLIMIT_AS, (12 << 30, 12 << 30))
    importlib.import_module(library)


def _mine_frame(library: str, baskets: Baskets, share: str) -> str:
    # Sparse item numbers would make the table huge.
    numbers = {item: number for number, item in enumerate(set(chain.from_iterable(baskets)))}
    table = _one_hot([[numbers[item] for item in basket] for basket in baskets])
    miner = importlib.import_module(library).fpgrowth
    try:
        return f"{timed(miner, table, min_support=float(share[:-1]) / 100)[1]:.2f} s"
    except MemoryError:
        return "did not finish"


def _pyfim(
    miner: Callable[..., Any], target: str, baskets: Baskets, min_count: int
) -> tuple[Spectrum, float]:
    spectrum, seconds = timed(miner, baskets, target=target, supp=-min_count, report="#")
    return dict(spectrum), seconds


def class_spectra(space: fpstore.PatternSpace) -> tuple[Spectrum, Spectrum]:
    classes = [c for c in space.classes() if c.support < space.transactions]
    closed = Counter((len(c.items), c.support) for c in classes)
    generators = Counter((len(generator), c.support) for c in classes for generator in c.generators)
    return dict(closed), dict(generators)


def _one_hot(baskets: Baskets) -> pd.DataFrame:
    """Column i is item i."""
    rows = np.repeat(np.arange(len(baskets)), [len(basket) for basket in baskets])
    columns = np.fromiter(chain.from_iterable(baskets), dtype=np.int64)
    table = np.zeros((len(baskets), columns.max() + 1), dtype=bool)
    table[rows, columns] = True
    return pd.DataFrame(table)
