"""Several items in one cell: ["a", "b"], ['a' 'b'], {a,b} or a;b."""

import ast
import csv
import re
import warnings

import numpy as np
import orjson

from fpstore.files.cells import Column, cell_text, clean

_QUOTED = re.compile(r"""'(?:[^'\\\n]|\\.)*'|"(?:[^"\\\n]|\\.)*\"""")
_BRACKETED = re.compile(r"\[(.*)\]|(?:frozenset\()?\{(.*)\}\)?|c?\((['\"].*|.*,.*)\)", re.DOTALL)
_NO_ITEMS = ("None", "nan", "null", "NULL")


def _inside(cell: str) -> str | None:
    found = _BRACKETED.fullmatch(cell)
    inside = found and found[found.lastindex or 0]
    # "[new] tea [large]" is a name.
    return None if inside is None or re.match(r"[^\[{(]*[\]})]", _QUOTED.sub("", inside)) else inside


def is_bracketed(cell: str) -> bool:
    return _inside(cell.strip()) is not None


def items_in(cell: str, separator: str | None) -> list[str]:
    """A cell with no brackets is one item, unless a separator is given."""
    if (inside := _inside(cell)) is None:
        return cell.split(separator) if separator else [cell]
    if cell.startswith("["):
        try:
            return list(map(cell_text, orjson.loads(cell)))
        except orjson.JSONDecodeError:
            pass
    # One by one, since numpy prints no commas, and Python would join its strings into one.
    between = re.sub(r"np\.str_\(|[),]", " ", _QUOTED.sub(" ", inside)).split()
    if _QUOTED.search(inside) and all(word in _NO_ITEMS or word.isdigit() for word in between):
        return [*map(_unquoted, _QUOTED.findall(inside)), *filter(str.isdigit, between)]
    if re.fullmatch(r"[\d\s]+", inside):
        return inside.split()
    escape = "\\" if '"' in inside else None
    flat = " ".join(inside.splitlines())
    [words] = csv.reader([flat], delimiter=separator or ",", skipinitialspace=True, escapechar=escape)
    return [word for word in words if word not in _NO_ITEMS]


def _unquoted(literal: str) -> str:
    if "\\" not in literal:
        return literal[1:-1]
    try:
        with warnings.catch_warnings(action="ignore"):
            return ast.literal_eval(literal)
    except (SyntaxError, ValueError):
        return literal[1:-1]


def split_cells(rows: np.ndarray, cells: Column, separator: str | None) -> tuple[np.ndarray, Column]:
    """The row of every item in the cells, and those items."""
    code_of: dict[str, int] = {}
    lists = [
        [code_of.setdefault(item, len(code_of)) for item in map(clean, items_in(cell, separator)) if item]
        for cell in cells.values
    ]
    sizes = np.fromiter(map(len, lists), np.int64, len(lists))
    codes = np.array([code for items in lists for code in items], np.int64)
    counts = sizes[cells.codes]
    shifts = (np.cumsum(sizes) - sizes)[cells.codes] - (np.cumsum(counts) - counts)
    places = np.arange(counts.sum()) + np.repeat(shifts, counts)
    return np.repeat(rows, counts), Column(codes[places], list(code_of))
