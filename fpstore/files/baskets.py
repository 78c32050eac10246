"""Whole baskets, with returns netted, as a reading hands them over."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from datetime import datetime
from functools import cached_property
from itertools import pairwise

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from fpstore.files.account import Account
from fpstore.files.cells import integer_array, take, text_array
from fpstore.files.dating import NO_TIME
from fpstore.files.gathered import Gathered
from fpstore.files.parts import OWNER_MARK, Parts
from fpstore.model.baskets import MAX_BASKET_ITEMS
from fpstore.model.errors import InputError
from fpstore.model.wording import counted

# Sums of floats are rounded to this many decimals, so that 0.1 + 0.2 - 0.3 is nothing.
_DECIMALS = 8
_DAY = 86_400_000_000


@dataclass(frozen=True)
class Baskets:
    """Some baskets, each with its items in order. Their ids are positions in `names`."""

    parts: Parts
    names: np.ndarray

    def __len__(self) -> int:
        return self.parts.count

    @property
    def keys(self) -> list[str] | None:
        return self.parts.keys

    @property
    def details(self) -> dict[str, list[str]]:
        """The customer and the kept columns. A basket with no value has an empty text."""
        return {name: texts.tolist() for name, texts in self.parts.details.items()}

    @cached_property
    def items(self) -> list[list[str]]:
        texts = self.names[self.parts.items].tolist()
        return [texts[start:end] for start, end in pairwise(self._offsets.tolist())]

    @cached_property
    def times(self) -> list[datetime | None] | None:
        """Naive, in UTC."""
        return None if self.parts.times is None else _moments(self.parts.times[0])

    @property
    def last_times(self) -> list[datetime | None] | None:
        """The latest time of each basket whose lines lie a day or more apart."""
        return None if self.parts.times is None else _moments(self.parts.times[1])

    @cached_property
    def values(self) -> list[dict[str, float]] | None:
        """Each basket's amount of money by item."""
        if "value" not in self.parts.amounts:
            return None
        amounts = iter(self.parts.amounts["value"][0].round(_DECIMALS).tolist())
        return [dict(zip(items, amounts, strict=False)) for items in self.items]

    def literals(self, quote: Callable[[str], bytes], brackets: str) -> list[str]:
        """Each basket as one text, such as ["a","b"], with no Python object made for its items."""
        used = np.bincount(self.parts.items) > 0
        quoted = text_array([quote(name).decode() for name in self.names[np.flatnonzero(used)]])
        items = take(quoted.cast(pa.large_string()), (np.cumsum(used) - 1)[self.parts.items])
        opening, closing, comma, nothing = text_array([*brackets, ",", ""]).cast(pa.large_string())
        joined = pc.binary_join(pa.LargeListArray.from_arrays(integer_array(self._offsets), items), comma)
        return pc.binary_join_element_wise(opening, joined, closing, nothing).to_pylist()

    @cached_property
    def _offsets(self) -> np.ndarray:
        return np.r_[0, np.cumsum(np.bincount(self.parts.owners, minlength=len(self)))]


def _moments(micros: np.ndarray) -> list[datetime | None]:
    return np.where(micros == NO_TIME, np.datetime64("NaT", "us"), micros.astype("M8[us]")).tolist()


class Finisher:
    """Finishes baskets once all rows have been read, and with them all doubts settled."""

    def __init__(self, gathered: Gathered) -> None:
        self._order = gathered.dating.order()
        # Where nothing is returned, only a quantity's sign matters.
        nets = gathered.quantities.has_negatives
        self._marks = {"quantity": gathered.quantities.mark() if nets else 0, "value": gathered.values.mark()}
        names = [item.partition(OWNER_MARK)[0] for item in gathered.vocabulary]
        rank = {name: position for position, name in enumerate(sorted(set(names)))}
        self._ranks = np.array([rank[name] for name in names], np.int32)
        self._is_derived = np.array([OWNER_MARK in item for item in gathered.vocabulary], bool)
        self.names = np.array(list(rank), object)
        self.supports = np.zeros(len(rank), np.int64)
        self.count = self.spanning = self._undated = self._emptied = self._returns = self._unmatched = 0
        self._mixed: set[str] = set()

    def finished(self, parts: Parts) -> Parts:
        """The baskets with one reading of their times and values, and ids that follow the items' order."""
        if "quantity" in parts.amounts:
            parts = self._netted(parts.summed())
        amounts = (
            {"value": parts.amounts["value"][[self._marks["value"]]]} if "value" in parts.amounts else {}
        )
        times = None if parts.times is None else self._first_and_last(parts.times)
        parts = replace(parts, items=self._ranks[parts.items], amounts=amounts, times=times).summed()
        sizes = np.bincount(parts.owners)
        if sizes.max(initial=0) > MAX_BASKET_ITEMS:
            name = f"basket {parts.keys[sizes.argmax()]!r}" if parts.keys else "a basket"
            raise InputError(f"{name} has {sizes.max():,} items; the limit is {MAX_BASKET_ITEMS:,}")
        np.add.at(self.supports, parts.items, 1)
        self.count += parts.count
        self._mixed |= parts.mixed
        return parts

    def _first_and_last(self, times: np.ndarray) -> np.ndarray:
        first, last = times[self._order], -times[2 + self._order]
        spans_days = (first != NO_TIME) & (last - _DAY >= first)
        self._undated += int((first == NO_TIME).sum())
        self.spanning += int(spans_days.sum())
        return np.array([first, np.where(spans_days, last, NO_TIME)])

    def _netted(self, parts: Parts) -> Parts:
        sales, returns = parts.amounts["lines"]
        counts = ~self._is_derived[parts.items] | self._is_derived.all()
        self._returns += int(returns[counts].sum())
        self._unmatched += int(returns[counts & (sales == 0)].sum())
        bought = parts.amounts["quantity"][self._marks["quantity"]].round(_DECIMALS) > 0
        amounts = {name: rows[:, bought] for name, rows in parts.amounts.items()}
        parts = replace(parts, owners=parts.owners[bought], items=parts.items[bought], amounts=amounts)
        filled = np.bincount(parts.owners, minlength=parts.count) > 0
        self._emptied += int((~filled).sum())
        return parts.split(filled.astype(np.int8)).get(1, replace(parts, count=0, times=None))

    def report(self, account: Account) -> None:
        if self._returns:
            account.note(
                f"netted {counted(self._returns, 'return')}, {self._unmatched:,} of them with no sale"
                " of that item in the same basket of this load"
            )
        if self._emptied:
            account.note(f"left out {counted(self._emptied, 'basket')} in which nothing stayed bought")
        if self._undated:
            account.note(f"{counted(self._undated, 'basket')} had no time, and got the time of loading")
        if self.spanning:
            spanning = counted(self.spanning, "basket")
            account.note(f"{spanning} had lines a day or more apart, and got the time of the first")
        for name in sorted(self._mixed):
            account.note(f"{name!r} differs between the lines of a basket; the first value was kept")
