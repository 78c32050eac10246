"""Items and basket keys, within the store's limits."""

import re
from collections.abc import Callable

import numpy as np

from fpstore.files.cells import Column
from fpstore.files.grid import Origin
from fpstore.model.baskets import MAX_ITEM_LENGTH, item_text
from fpstore.model.errors import InputError

_ROUNDED = re.compile(r"^\d([.,]\d+)?E\+[1-9]\d$", re.MULTILINE | re.IGNORECASE)
_WHOLE = re.compile(r"(\d+)\.0+")

LineOf = Callable[[int], int]


def whole_number(text: str) -> str:
    """A frame with a gap in a column saves its 1001 as 1001.0."""
    return whole[1] if "." in text and (whole := _WHOLE.fullmatch(text)) else text


def _unfit(codes: Column) -> list[str]:
    if max(map(len, codes.values), default=0) <= MAX_ITEM_LENGTH and "\0" not in "".join(codes.values):
        return []
    return [code for code in codes.values if len(code) > MAX_ITEM_LENGTH or "\0" in code]


def check_items(items: Column, line_of: LineOf, origin: Origin) -> None:
    for item in _unfit(items):
        try:
            item_text(item)
        except InputError as error:
            raise origin.fault(str(error), line_of(items.first_row(item))) from error
    _refuse_rounded(items, line_of, origin)


def _refuse_rounded(codes: Column, line_of: LineOf, origin: Origin) -> None:
    """A spreadsheet saves long codes as 5.41E+12, which makes different ones equal."""
    joined = "\n".join(codes.values)
    if "+" in joined and (rounded := _ROUNDED.search(joined)) and rounded[0] in codes.values:
        cause = f"{rounded[0]} is a code that a spreadsheet has rounded; save the column as text"
        raise origin.fault(cause, line_of(codes.first_row(rounded[0])))


def basket_keys(columns: list[Column], lines: np.ndarray, origin: Origin) -> Column:
    """Each row's key: its one cell, or its cells joined by | with | and \\ escaped."""
    for column in columns:
        _refuse_rounded(column, lines.__getitem__, origin)
    keys, *others = (c.renamed(whole_number) if "." in "".join(c.values) else c for c in columns)
    if others:
        keys = keys.renamed(_escaped)
    for column in others:
        keys = keys.joined(column.renamed(_escaped), "|")
    for key in _unfit(keys):
        cause = f"the basket key {key[:30]!r} holds a NUL or is over {MAX_ITEM_LENGTH} characters long"
        raise origin.fault(cause, lines[keys.first_row(key)])
    return keys


def _escaped(text: str) -> str:
    return text.replace("\\", "\\\\").replace("|", "\\|")
