"""JSON and JSON Lines as grids. A record that is an array is a row of cells; an object's keys are columns."""

import json
import re
from collections.abc import Iterator
from dataclasses import replace
from itertools import chain, islice
from typing import Any

import ijson
import pyarrow as pa

from fpstore.files.cells import cell_text, clean, text_array
from fpstore.files.grid import Block, Grid, Origin

RECORDS_IN_A_BLOCK = 10_000
_ARRAY_OF_RECORDS = re.compile(r"\s*\[\s*([\[{]|\]\s*\Z)")


def json_grid(texts: Iterator[str], origin: Origin) -> Grid:
    origin = replace(origin, unit="record")
    records = _records(texts, origin)
    first = list(islice(records, RECORDS_IN_A_BLOCK))
    kind = dict if first and isinstance(first[0], dict) else list

    def batches() -> Iterator[tuple[int, list[Any]]]:
        start, batch = 1, first
        while batch:
            for number, record in enumerate(batch, start):
                if not isinstance(record, kind):
                    raise origin.fault("records must all be arrays, or all objects", number)
            yield start, batch
            start, batch = start + len(batch), list(islice(records, RECORDS_IN_A_BLOCK))

    if kind is list:
        rows = (
            Block.of_rows([list(map(_text, record)) for record in batch], range(start, start + len(batch)))
            for start, batch in batches()
        )
        return Grid(origin, rows, keeps_blank_rows=True)

    def blocks() -> Iterator[Block]:
        names: dict[str, None] = {}
        for start, batch in batches():
            flat = [_flattened(record, "", {}) for record in batch]
            names |= dict.fromkeys(chain.from_iterable(flat))
            header.extend(() if start > 1 else map(clean, names))
            grid.late_names = list(names)[len(header) :]
            columns = [_column([record.get(name) for record in flat]) for name in islice(names, len(header))]
            yield Block.of_columns(columns or [text_array([""] * len(batch))], start)

    header: list[str] = []
    grid = Grid(origin, blocks(), header)
    grid.head(1)  # fills the header
    return grid


def _records(texts: Iterator[str], origin: Origin) -> Iterator[Any]:
    """The elements of one array, or values one after another, or the one list of records in an object."""
    start = next(texts)
    stream = ijson.from_iter(text.encode() for text in chain([start], texts))
    is_array = _ARRAY_OF_RECORDS.match(start)
    values = ijson.items(stream, "item" if is_array else "", multiple_values=True)
    count = 0
    try:
        first = list(islice(values, 2))
        if not is_array and len(first) == 1 and isinstance(first[0], dict):
            first = _wrapped(first[0], origin)
        for count, value in enumerate(chain(first, values), 1):  # noqa: B007
            yield value
    except ijson.JSONError as error:
        cause = " ".join(str(error).split())[:120]
        raise origin.fault(f"not valid JSON{f' after record {count:,}' * (count > 0)}: {cause}") from error


def _wrapped(whole: dict[str, Any], origin: Origin) -> list[Any]:
    containers = [value for value in whole.values() if isinstance(value, list | dict)]
    lists = [value for value in containers if isinstance(value, list) and value]
    records = [value for value in lists if isinstance(value[0], list | dict)]
    if len(records) == 1:
        return records[0]
    if len(containers) == len(whole) > 1:
        raise origin.fault("this JSON is one object; write an array of records, or one record a line")
    return [whole]


def _flattened(value: Any, name: str, into: dict[str, Any], is_in_list: bool = False) -> dict[str, Any]:
    """{"a": {"b": 1}, "c": [{"d": 2}, {"d": 3}]} has the columns a.b, with 1, and c.d, with a list."""
    if isinstance(value, dict):
        for key, member in value.items():
            _flattened(member, f"{name}.{key}" if name else key, into, is_in_list)
    elif isinstance(value, list):
        if not value or not isinstance(value[0], dict):
            into.setdefault(name, [])
        for element in value:
            _flattened(element, name, into, is_in_list=True)
    elif is_in_list:
        into.setdefault(name, []).append(value)
    else:
        into[name] = value
    return into


def _column(values: list[Any]) -> pa.Array | Block:
    if list not in set(map(type, values)):
        return text_array(list(map(cell_text, values)))
    rows = [list(map(cell_text, value if isinstance(value, list) else [value])) for value in values]
    return Block.of_rows(rows, range(len(rows)))


def _text(value: Any) -> str:
    if isinstance(value, list | dict):
        return json.dumps(value, default=cell_text)
    return cell_text(value)
