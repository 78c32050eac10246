"""Rows written to a text stream as a table, CSV or JSON, in constant memory."""

import csv
import math
import re
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from decimal import Decimal
from fractions import Fraction
from itertools import chain, islice
from operator import attrgetter, itemgetter
from types import SimpleNamespace
from typing import Any, TextIO

import orjson

from fpstore.model.errors import InputError
from fpstore.model.patterns import ordered
from fpstore.model.text import Labels, table_lines, with_labels

FORMATS = ("table", "csv", "json")

BATCH_ROWS = 1_000

Values = Sequence[Any]

# Text that is already behind apostrophes gets one more, so that taking one off always restores it.
_FORMULA = re.compile(r"'*(?:[\t\r\n]|\s*[-=+@\uff0d\uff1d\uff0b\uff20])")
_NEGATIVE_NUMBER = re.compile(r"-[0-9]+(?:\.[0-9]+)?")


def write_rows(
    stream: TextIO,
    rows: Iterable[Any],
    columns: Sequence[str],
    format: str = "table",
    labels: Labels | None = None,
) -> int:
    """Write the rows and return how many there were.

    A row has the columns as attributes or keys, or is a plain tuple or list in the columns' order.
    """
    if format not in FORMATS:
        raise InputError(f"format must be one of {', '.join(FORMATS)}, not {format!r}")
    values = RowValues(rows, columns)
    if format == "table":
        for lines in _batches(table_lines(columns, values, labels)):
            stream.write("\n".join(lines) + "\n")
    else:
        header, cells = with_labels(columns, values, labels)
        (_write_csv if format == "csv" else _write_json)(stream, _batches(cells), header)
    return values.count


class RowValues:
    """The values of some columns, row by row. `count` is how many rows have been read."""

    def __init__(self, rows: Iterable[Any], columns: Sequence[str]) -> None:
        self._rows, self._columns, self.count = rows, columns, 0

    def __iter__(self) -> Iterator[Values]:
        for batch in _batches(self._rows):
            self.count += len(batch)
            yield from map(_values_reader(batch[0], self._columns), batch)


def _batches(values: Iterable[Any]) -> Iterator[list[Any]]:
    values = iter(values)
    while batch := list(islice(values, BATCH_ROWS)):
        yield batch


def _values_reader(row: Any, columns: Sequence[str]) -> Callable[[Any], Values]:
    if type(row) in (tuple, list):
        return tuple
    read = itemgetter(*columns) if isinstance(row, Mapping) else attrgetter(*columns)
    return read if len(columns) > 1 else lambda row: (read(row),)


def _write_json(stream: TextIO, batches: Iterable[list[Values]], columns: Sequence[str]) -> None:
    """One array with an object on each line. Infinite and undefined numbers become null."""
    opening = "[\n"
    for batch in batches:
        stream.write(opening + ",\n".join([_json(dict(zip(columns, row, strict=True))) for row in batch]))
        opening = ",\n"
    stream.write("[]\n" if opening == "[\n" else "\n]\n")


def _json(value: object) -> str:
    return orjson.dumps(value, default=_json_value, option=orjson.OPT_SERIALIZE_NUMPY).decode()


def _json_value(value: object) -> object:
    if isinstance(value, Fraction | Decimal):
        return float(value)
    if isinstance(value, set | frozenset):
        return ordered(value)
    return list(value) if isinstance(value, tuple) else str(value)


def _write_csv(stream: TextIO, batches: Iterable[list[Values]], columns: Sequence[str]) -> None:
    # The csv module quotes a carriage return only if lines end in one; the stream decides how they do end.
    lines: list[str] = []
    writer = csv.writer(SimpleNamespace(write=lines.append), lineterminator="\r\n")
    for batch in chain([[columns]], batches):
        writer.writerows(map(_csv_cell, row) for row in batch)
        stream.write("\n".join([line[:-2] for line in lines]) + "\n")
        lines.clear()


def _csv_cell(value: object) -> object:
    """Itemsets as JSON arrays; text that a spreadsheet would run, behind an apostrophe."""
    if value is None or isinstance(value, int):
        return value
    if isinstance(value, float) and value != -math.inf:
        return None if math.isnan(value) else value
    if isinstance(value, tuple | list | set | frozenset):
        return _json(value)
    text = str(value)
    return "'" + text if _FORMULA.match(text) and not _NEGATIVE_NUMBER.fullmatch(text) else text
