"""Weka's ARFF files as grids."""

import re
from collections.abc import Iterator
from itertools import chain, islice
from typing import Any

import arff

from fpstore.files.cells import cell_text, clean
from fpstore.files.grid import BLOCK_CELLS, Block, Grid, Origin

_NAME = r"""(?:'(?:[^'\\]|\\.)*'|"[^"]*"|[^\s{]+)"""
_ATTRIBUTE = re.compile(rf"\s*@attribute\s+({_NAME})\s*(\{{.*\}}|\w+)", re.IGNORECASE)


def arff_grid(texts: Iterator[str], first_line: int, origin: Origin) -> Grid:
    line = first_line - 1

    def lines() -> Iterator[str]:
        nonlocal line
        for text in texts:
            for row in text.removesuffix("\n").split("\n"):
                line += 1
                yield row

    rows = (row for row in map(str.strip, lines()) if row and not row.startswith("%"))
    top = []
    for row in rows:
        top.append(row)
        if not row.startswith("@"):
            break
    is_sparse = top[-1].startswith("{")
    try:
        file = arff.load(
            chain(map(_readable, top), rows), return_type=arff.LOD_GEN if is_sparse else arff.DENSE_GEN
        )
    except (arff.ArffException, ValueError, IndexError) as error:
        raise origin.fault("not valid ARFF: an @attribute line is wrong, or there is no @data") from error
    declared = {clean(name): values for name, values in file["attributes"] if isinstance(values, list)}
    header = [clean(name) for name, _ in file["attributes"]]
    # A sparse row leaves out a column's first value. If that is its only one, it leaves out the item.
    usual = [values[0] if len(values := declared.get(name, [])) > 1 else "" for name in header]

    def cells(values: Any) -> list[str]:
        if not is_sparse:
            return list(map(cell_text, values))
        row = usual.copy()
        for index, value in values.items():
            row[index] = cell_text(value)
        return row

    def blocks() -> Iterator[Block]:
        records = ((cells(values), line) for values in file["data"])
        try:
            while batch := list(islice(records, max(1, BLOCK_CELLS // len(header)))):
                yield Block.of_rows(*zip(*batch, strict=True))
        except arff.ArffException as error:
            kind = re.sub("(?<=.)([A-Z])", r" \1", type(error).__name__).lower()
            raise origin.fault(f"not valid ARFF: {kind}", line) from error

    return Grid(origin, blocks(), header, keeps_blank_rows=True, declared=declared)


def _readable(row: str) -> str:
    """A declaration as the library takes it: it knows no dates and no tabs, and rounds numbers."""
    if found := _ATTRIBUTE.match(row):
        return f"@attribute {found[1]} {found[2] if found[2].startswith('{') else 'string'}"
    return "@relation baskets" if row.lower().startswith("@relation") else row
