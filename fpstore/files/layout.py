"""Telling, with no options given, baskets from tables that would make nonsense as baskets.

Only baskets and plain one-hot tables load unasked. Whatever else looks like a table is refused
with the options to give; `--layout baskets` overrules every judgement made here.
"""

import re
import shlex
from collections.abc import Sequence
from itertools import pairwise

from fpstore.files.grid import Grid, Row
from fpstore.files.header import first_full_row, name_key, shown
from fpstore.files.wide import FLAGS

_SAMPLE_ROWS = 200
_AS_BASKETS = "if every row is a basket, give --layout baskets"

_NAME_ENDING = r"s?(id|no|nr|num|number|name|code|description)?"
_BASKET_NAME = re.compile(
    rf"t?id|(transaction|trans|txn|order|invoice|basket|receipt|bill|cart){_NAME_ENDING}"
)
_ITEM_NAME = re.compile(rf"(item|product|sku|article|good|stock|description){_NAME_ENDING}")
_OTHER_NAME = re.compile(
    rf"date|time|timestamp|quantity|qty|price|(customer|member|user|session){_NAME_ENDING}"
)
_NUMBERED_NAME = re.compile(r"(item|product|article|column|col|v|unnamed:)\(?s?\)?\d*")
# Numbers, dates, times, and identifiers such as T100 or INV-7.
_CODE = re.compile(r"([A-Za-z]{1,3}[-_#]?)?[-+]?\d[\d.,:/ TZ+-]*")
_NUMBER = re.compile(r"[-+]?\d+([.,]\d+)?")


def settle_layout(grid: Grid) -> str:
    """The grid's layout. A row of names such as Item1, Item2 above baskets is dropped."""
    rows = grid.head(_SAMPLE_ROWS)
    if not rows or grid.holds_lists or grid.item_names:
        return "baskets"
    if grid.header is not None:
        names, body = grid.header, rows
        if _is_onehot(names, body):
            return "onehot"
        if _names_positions(names, body):
            return "baskets"
        raise grid.origin.fault(_table_advice(names, body))
    if cause := _other_notation(rows):
        raise grid.origin.fault(f"{cause}; {_AS_BASKETS}", rows[0].line)
    for position in dict.fromkeys((0, first_full_row(rows))):
        names, body = rows[position].cells, rows[position + 1 :]
        if _is_onehot(names, body):
            return "onehot"
        if _names_positions(names, body) and _stands_apart(names, body):
            grid.drop_through(rows[position].line, "a title or column names")
            return "baskets"
        if _is_header(names, body, below_title=position > 0):
            raise grid.origin.fault(_table_advice(names, body))
    if cause := _headless_table(rows):
        raise grid.origin.fault(f"{cause}; add a header row and name the columns to read, or, {_AS_BASKETS}")
    if _starts_with_title(rows):
        cause = f"{rows[0].filled[0][:40]!r} looks like a title; give --skip-rows {rows[0].line}"
        raise grid.origin.fault(f"{cause}, or, {_AS_BASKETS}", rows[0].line)
    return "baskets"


def _table_advice(names: Sequence[str], body: Sequence[Row]) -> str:
    def column(pattern: re.Pattern[str]) -> str:
        found = (name for name in names if pattern.fullmatch(name_key(name)) and name.isprintable())
        return shlex.quote(next(found, "COLUMN"))

    misfits = [
        (name, cell)
        for name, cells in zip(names, _columns(body, len(names)), strict=True)
        if (cell := next((cell for cell in cells if cell.casefold() not in FLAGS), None))
    ]
    if len(names) > 2 and 1 <= len(misfits) <= max(1, len(names) // 5):
        name, cell = misfits[0]
        return (
            f"this looks one-hot, but the column {name!r} holds {cell[:40]!r}; "
            f"correct that, or give --layout onehot --ignore {name!r}; {_AS_BASKETS}"
        )
    return (
        f"this looks like a table with the header: {shown(names)}. For order lines give "
        f"--basket {column(_BASKET_NAME)} --item {column(_ITEM_NAME)}; for a column per attribute, "
        f"--layout table; for a column per item, --layout onehot; {_AS_BASKETS}"
    )


def _is_onehot(names: Sequence[str], body: Sequence[Row]) -> bool:
    first = 0 if names and names[0] else 1  # an index column has no name
    marks = {cell.casefold() for row in body for cell in row.cells[first:]} - {""}
    named = {name.casefold() for name in names} - {""}
    # Letters alone could be the items x and y, and yes or no the answers of a survey.
    plain = marks <= {"0", "1", "0.0", "1.0", "true", "false"}
    full = all(len(row.cells) >= len(named) for row in body)
    # Below "2 3", the row "0 1" is a basket; only a mark that repeats shows otherwise.
    if all(map(str.isdigit, named)) and all(len(set(row.filled)) == len(row.filled) for row in body):
        return False
    return bool(marks) and plain and full and len(named) > 1 and not named <= FLAGS.keys()


def _names_positions(names: Sequence[str], body: Sequence[Row]) -> bool:
    """Whether the names only number the cells: Item1, Item2, or pandas' 0, 1 above words."""
    keys = [name_key(name) for name in names if name]
    if keys == [str(number) for number in range(len(keys))] and len(keys) > 1:
        return bool(body) and not any(_CODE.fullmatch(cell) for row in body for cell in row.filled)
    numbered_items = any(_NUMBERED_NAME.fullmatch(name_key(cell)) for row in body for cell in row.filled)
    return bool(body) and not numbered_items and all(map(_NUMBERED_NAME.fullmatch, keys))


def _stands_apart(names: Sequence[str], body: Sequence[Row]) -> bool:
    """Column names do not come again as cells, as items do."""
    cells = {cell for row in body if row.cells != names for cell in row.filled}
    named = [name for name in names if name]
    return 4 * sum(name in cells for name in named) < len(named)


def _columns(rows: Sequence[Row], width: int) -> list[list[str]]:
    return [[cell for row in rows for cell in row.cells[index : index + 1] if cell] for index in range(width)]


def _holds_codes(column: Sequence[str]) -> bool:
    return bool(column) and sum(bool(_CODE.fullmatch(cell)) for cell in column) >= 0.9 * len(column)


def _is_header(names: Sequence[str], body: Sequence[Row], *, below_title: bool) -> bool:
    if not _stands_apart(names, body):
        return False
    keys = [name_key(name) for name in names if name]
    known = sum(any(p.fullmatch(key) for p in (_BASKET_NAME, _ITEM_NAME, _OTHER_NAME)) for key in keys)
    if known >= min(2, len(keys)) and (body or known > 1):
        return True
    body = [row for row in body if row.cells != names]
    if len(keys) < 2 or not body or all(map(_CODE.fullmatch, keys)):
        return False
    if sum(len(row.cells) == len(names) for row in body) < 0.8 * len(body):
        return False
    if len(body) > 1 and all(cell.casefold() in FLAGS for row in body for cell in row.cells):
        return True
    columns = _columns(body, len(names))
    if known or any(
        _holds_codes(c) and not _NUMBER.fullmatch(n) for n, c in zip(names, columns, strict=True)
    ):
        return True
    # Baskets padded to one width fill from the left and thin out; a table's rows are mostly whole.
    whole = sum(len(row.filled) >= len(keys) or not all(row.cells[: len(row.filled)]) for row in body)
    repeats = any(len(set(column)) < len(column) for column in columns)
    return len(body) >= 3 + below_title and 2 * whole > len(body) and repeats


def _headless_table(rows: Sequence[Row]) -> str | None:
    width = len(rows[0].filled)
    if len(rows) < 3 or width < 2:
        return None
    regular = all(len(row.filled) == width for row in rows)
    columns = _columns(rows, width)
    coded = list(map(_holds_codes, columns))
    wordy = any(column and not any(map(_CODE.fullmatch, column)) for column in columns)
    if wordy and (any(coded) if regular else coded[0] and len(set(columns[0])) == len(rows)):
        index = coded.index(True)
        # In a few rows, items such as 007 can line up by chance.
        if len(rows) >= 10 or _key_runs(columns[index], rows) > 1:
            return f"column {index + 1} looks like identifiers, such as {columns[index][0][:40]!r}"
    if regular and width > 2 and 2 * sum(len(set(row.filled)) < width for row in rows) > len(rows):
        return "rows repeat their values, like a one-hot or categorical table"
    if (
        regular
        and width <= 3
        and len(rows) >= 20
        and coded[0]
        and 5 <= _key_runs(columns[0], rows) < len(rows)
    ):
        return "the first column runs like the order numbers of order lines"
    return None


def _key_runs(column: Sequence[str], rows: Sequence[Row]) -> int:
    """How many orders the column names, if each one's lines stand together and differ; otherwise 0."""
    runs = 1 + sum(above != below for above, below in pairwise(column))
    differ = len({tuple(row.cells) for row in rows}) >= 0.9 * len(rows)
    return runs if differ and runs == len(set(column)) else 0


def _other_notation(rows: Sequence[Row]) -> str | None:
    first = rows[0].filled[0]
    if re.match(r"""\[$|\[+['"\d]|\{|<[?!a-z]|```|@relation$""", first, re.IGNORECASE):
        return f"{first[:20]!r} starts JSON, markup or bracketed lists, which are not read"
    if 2 * sum(len(row.filled) == 1 and "," in row.filled[0] for row in rows) > len(rows):
        return "each row is one cell with commas inside; give every item its own cell"
    return None


def _starts_with_title(rows: Sequence[Row]) -> bool:
    if len(rows) < 3 or len(rows[0].filled) > 1 or " " not in rows[0].filled[0]:
        return False
    gaps = [below.line > above.line + 1 for above, below in pairwise(rows)]
    return gaps[0] and not gaps[1] and _stands_apart(rows[0].cells, rows[1:])
