"""Values and tables as text that is safe to show in a terminal."""

import math
import re
from collections.abc import Iterable, Iterator, Mapping, Sequence
from itertools import chain, islice
from numbers import Number

from fpstore.model.patterns import Item, ordered

Labels = Mapping[Item, str]

# The columns that hold items, each with the column for their display names.
LABEL_COLUMNS = {
    **{name: f"{name}_labels" for name in ("items", "antecedent", "generators")},
    **{name: f"{name}_label" for name in ("item", "consequent", "partner")},
}

# A table takes its column widths from this many rows, so that the rest can stream.
MEASURED_ROWS = 1_000
# An unusual, longer cell is shown whole, but pushes only its own line out.
MAX_COLUMN_WIDTH = 60

# Control characters, line separators, overrides of the text's direction and unpaired surrogates.
_UNSAFE_TO_SHOW = re.compile("[\x00-\x1f\x7f-\x9f\u2028-\u202e\u2066-\u2069\ud800-\udfff]")


def visible_text(value: object) -> str:
    """Text in which whatever could steer a terminal is spelled out, as in `\\x1b`."""
    text = str(value)
    return text if text.isprintable() else _UNSAFE_TO_SHOW.sub(lambda found: ascii(found[0])[1:-1], text)


def item_name(item: Item, labels: Labels | None = None) -> str:
    """An item with its label, if it has one. The code stays, since labels need not be unique."""
    label = labels.get(item) if labels else None
    return visible_text(f"{label} ({item})" if label and label != item else item)


def label_of(value: object, labels: Labels) -> object:
    """An item's display name, or those of an itemset. An item with none goes by its code."""
    if isinstance(value, tuple | list):
        return tuple(label_of(member, labels) for member in value)
    return labels.get(value, value)


def with_labels(
    columns: Sequence[str], rows: Iterable[Sequence[object]], labels: Labels | None
) -> tuple[Sequence[str], Iterable[Sequence[object]]]:
    """If there are labels, each column of items is followed by one of their display names."""
    places = [place for place, name in enumerate(columns) if name in LABEL_COLUMNS][::-1]
    if not labels or not places:
        return columns, rows

    def widened(row: Sequence[object]) -> list[object]:
        cells = list(row)
        for place in places:
            cells.insert(place + 1, label_of(cells[place], labels))
        return cells

    header = list(columns)
    for place in places:
        header.insert(place + 1, LABEL_COLUMNS[columns[place]])
    return header, map(widened, rows)


def cell_text(value: object, labels: Labels | None = None) -> str:
    if isinstance(value, float):
        if math.isnan(value):
            return ""
        return f"{value:.1e}" if 0 < abs(value) < 1e-4 else f"{value:.4f}"
    if isinstance(value, str):
        return item_name(value, labels)
    if isinstance(value, tuple | list | set | frozenset):
        members = value if isinstance(value, tuple | list) else ordered(value)
        names = [_member_text(member, labels) for member in members]
        return ", ".join(names) if names else "{}"
    return "" if value is None else visible_text(value)


def _member_text(member: object, labels: Labels | None) -> str:
    if isinstance(member, tuple | list):
        return "{" + cell_text(member, labels) + "}" if member else "{}"
    name = item_name(member, labels)
    return f'"{name}"' if "," in name or not name else name


def _column_width(ascending: Sequence[int]) -> int:
    """Where long cells are the rule, as with display names, the column grows to fit them."""
    usual = min(ascending[(len(ascending) - 1) // 2], MAX_COLUMN_WIDTH)
    return min(ascending[-1], max(MAX_COLUMN_WIDTH, 2 * usual))


def table_lines(
    columns: Sequence[str], rows: Iterable[Sequence[object]], labels: Labels | None = None
) -> Iterator[str]:
    """A plain-text table with numbers on the right, aligned by the width that a terminal gives each cell."""
    from rich.cells import cell_len

    rows = iter(rows)
    first_rows = list(islice(rows, MEASURED_ROWS))
    numeric = [any(isinstance(row[place], Number) for row in first_rows) for place in range(len(columns))]
    header = [visible_text(column) for column in columns]
    measured = [[cell_text(value, labels) for value in row] for row in first_rows]
    widths = [_column_width(sorted(map(cell_len, cells))) for cells in zip(header, *measured, strict=True)]
    streamed = ([cell_text(value, labels) for value in row] for row in rows)
    for cells in chain([header, ["-" * width for width in widths]], measured, streamed):
        padded = []
        for cell, width, on_right in zip(cells, widths, numeric, strict=True):
            padding = " " * (width - (len(cell) if cell.isascii() else cell_len(cell)))
            padded.append(padding + cell if on_right else cell + padding)
        yield "  ".join(padded).rstrip(" ")
