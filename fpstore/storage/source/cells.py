"""From the cells of a basket's lines to its items.

The database sends a basket as one JSON array with the cells of all its lines, as text or null. Mostly
that is the array of its items already. Here the rest are finished: those with a cell that is itself a
JSON array, and those with a line whose quantity is not above 0.
"""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from contextlib import suppress
from itertools import cycle
from typing import Any, Literal, NamedTuple

import orjson

from fpstore.storage.source.tables import Column
from fpstore.storage.writes import Row

# So that 0.1 + 0.2 - 0.3 is nothing.
_QUANTITY_DIGITS = 9


class Cell(NamedTuple):
    """A column that gives items. Those of one that `is_named` are `COL=value`."""

    column: Column
    role: Literal["item", "attribute", "level"]
    is_named: bool

    @property
    def prefix(self) -> str:
        return f"{self.column.name}=" if self.is_named else ""


def items_in(value: Any, prefix: str) -> list[Any]:
    """A cell's items. What is not text among them sets the basket aside later."""
    if type(value) is str and value.startswith("[", len(prefix)):
        with suppress(orjson.JSONDecodeError):
            value = orjson.loads(value[len(prefix) :])
    if type(value) is not list:
        return [] if value is None else [value]
    return [f"{prefix}{each}" if type(each) in (str, int) else each for each in value if each is not None]


def finished(rows: list[Row], cells: Sequence[Cell], nets: bool) -> list[Row]:
    """From (key, cells, time), and if it `nets` the quantities or None, to (key, items, time)."""
    if not rows:
        return rows
    bracket = "[" if type(rows[0][1]) is str else b"["
    if not nets:
        return [row if row[1].rfind(bracket) == 0 else _flat(row, cells) for row in rows]
    netted = (
        row[:3] if row[3] is None and row[1].rfind(bracket) == 0 else _netted(row, cells) for row in rows
    )
    return [row for row in netted if len(row[1]) > len("[]")]


def _with_items(row: Row, items: list[Any]) -> Row:
    text = orjson.dumps(items)
    return row[0], text.decode() if type(row[1]) is str else text, row[2]


def _flat(row: Row, cells: Sequence[Cell]) -> Row:
    try:
        values = orjson.loads(row[1])
    except orjson.JSONDecodeError:
        return row[:3]
    prefixes = cycle([cell.prefix for cell in cells])
    return _with_items(
        row, [item for pair in zip(values, prefixes, strict=False) for item in items_in(*pair)]
    )


def _netted(row: Row, cells: Sequence[Cell]) -> Row:
    """A group or attribute is netted for each item, so one item's returns cancel no other's sale."""
    flat = _flat(row, cells)
    if row[3] is None:
        return flat
    sums: dict[tuple[Any, Any], float] = defaultdict(float)
    try:
        for line, quantity in zip(
            _lines(orjson.loads(row[1]), cells), map(float, row[3].split()), strict=True
        ):
            owners = {item for cell, items in line if cell.role == "item" for item in items}
            others = {item for cell, items in line if cell.role != "item" for item in items}
            for owner in owners or [None]:
                for item in {owner, *others}:
                    sums[owner, item] += quantity
    except (orjson.JSONDecodeError, TypeError):
        return flat
    sold = {pair for pair, total in sums.items() if round(total, _QUANTITY_DIGITS) > 0}
    kept = (item for owner, item in sold if item is not None and (owner is None or (owner, owner) in sold))
    return _with_items(row, list(kept))


def split_line(values: Sequence[Any], cells: Sequence[Cell]) -> list[tuple[Cell, list[Any]]]:
    """Each cell of one line with its items."""
    return [(cell, items_in(value, cell.prefix)) for cell, value in zip(cells, values, strict=True)]


def _lines(values: list[Any], cells: Sequence[Cell]) -> Iterator[list[tuple[Cell, list[Any]]]]:
    for start in range(0, len(values), len(cells)):
        yield split_line(values[start : start + len(cells)], cells)
