"""From (basket, item) pairs to baskets, within the store's limits."""

import re
from dataclasses import dataclass, field
from itertools import pairwise

import numpy as np

from fpstore.files.cells import Column, clean
from fpstore.files.grid import Origin
from fpstore.model.baskets import MAX_BASKET_ITEMS, MAX_ITEM_LENGTH, item_text
from fpstore.model.errors import InputError

_ROUNDED = re.compile(r"^\d([.,]\d+)?E\+[1-9]\d$", re.MULTILINE | re.IGNORECASE)


@dataclass(slots=True)
class Exclusions:
    """The items to leave out, and which of them the sources held."""

    items: frozenset[str]
    met: set[str] = field(default_factory=set)

    @classmethod
    def of(cls, items: tuple[str, ...]) -> "Exclusions":
        return cls(frozenset(map(clean, items)))

    def rows(self, items: Column) -> np.ndarray:
        if not self.items:
            return np.zeros(len(items.codes), bool)
        self.met.update(self.items.intersection(items.values))
        return items.where(self.items.__contains__)


def group_items(
    baskets: np.ndarray, items: Column, count: int, lines: np.ndarray, origin: Origin
) -> list[list[str]]:
    """The sorted, distinct items of baskets 0 to count - 1. The arrays have one entry a pair."""
    _check_items(items, lines, origin)
    order = sorted(range(len(items.values)), key=items.values.__getitem__)
    ranks = np.argsort(order)
    pairs = np.sort(baskets << 32 | ranks[items.codes])
    pairs = pairs[np.diff(pairs, prepend=-1) != 0]
    sizes = np.bincount(pairs >> 32, minlength=count)
    if sizes.max(initial=0) > MAX_BASKET_ITEMS:
        cause = f"a basket has {sizes.max():,} items or more; the limit is {MAX_BASKET_ITEMS:,}"
        raise origin.fault(cause, lines[(baskets == sizes.argmax()).argmax()])
    texts = np.array(items.values, object)[order][pairs & 0xFFFFFFFF].tolist()
    return [texts[start:end] for start, end in pairwise([0, *np.cumsum(sizes).tolist()])]


def _check_items(items: Column, lines: np.ndarray, origin: Origin) -> None:
    for item in items.values:
        if len(item) > MAX_ITEM_LENGTH or "\0" in item:
            try:
                item_text(item)
            except InputError as error:
                raise origin.fault(str(error), lines[items.first_row(item)]) from None
    refuse_rounded(items, lines, origin)


def refuse_rounded(codes: Column, lines: np.ndarray, origin: Origin) -> None:
    """A spreadsheet saves long codes as 5.41E+12, which makes different ones equal."""
    joined = "\n".join(codes.values)
    if "+" in joined and (rounded := _ROUNDED.search(joined)) and rounded[0] in codes.values:
        cause = f"{rounded[0]} is a code that a spreadsheet has rounded; save the column as text"
        raise origin.fault(cause, lines[codes.first_row(rounded[0])])


def basket_keys(columns: list[Column], lines: np.ndarray, origin: Origin) -> Column:
    """Each row's key: its one cell, or its cells joined by | with | and \\ escaped."""
    for column in columns:
        refuse_rounded(column, lines, origin)
    keys = columns[0]
    if len(columns) > 1:
        keys, *others = (column.renamed(_escaped) for column in columns)
        for column in others:
            keys = keys.joined(column, "|")
    for key in keys.values:
        if len(key) > MAX_ITEM_LENGTH or "\0" in key:
            cause = f"the basket key {key[:30]!r} holds a NUL or is over {MAX_ITEM_LENGTH} characters long"
            raise origin.fault(cause, lines[keys.first_row(key)])
    return keys


def _escaped(text: str) -> str:
    return text.replace("\\", "\\\\").replace("|", "\\|")
