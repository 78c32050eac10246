"""The layouts with a basket a row and fixed columns: one-hot (a column per item) and categorical."""

from collections import Counter
from collections.abc import Iterator

import numpy as np

from fpstore.files.cells import Column
from fpstore.files.dating import Dating, Draft
from fpstore.files.grid import Grid, Origin
from fpstore.files.grouping import Exclusions, basket_keys, group_items
from fpstore.files.header import Header, take_header
from fpstore.files.options import ReadOptions
from fpstore.files.sieve import Sieve
from fpstore.model.baskets import BasketChunk

FLAGS = {
    **dict.fromkeys(("1", "1.0", "1,0", "1.00", "true", "t", "yes", "y", "x"), True),
    **dict.fromkeys(("0", "0.0", "0,0", "0.00", "false", "f", "no", "n", "?", ""), False),
}


def read_wide(
    grid: Grid, layout: str, options: ReadOptions, exclusions: Exclusions, dating: Dating
) -> Iterator[Draft]:
    origin = grid.origin
    header = take_header(grid, options.columns)
    if header is None:
        return
    key_indexes = [header.index(name, "--basket") for name in options.basket]
    time_indexes = [header.index(name, "--time") for name in options.time]
    ignored = [header.index(name, "--ignore") for name in options.ignore]
    item_indexes = _item_indexes(header, {*key_indexes, *time_indexes, *ignored})
    column_items = _flagged_items if layout == "onehot" else _attribute_items

    for block in header.rows_below(grid):
        columns = {index: block.column(index) for index in (*key_indexes, *item_indexes)}
        sieve = Sieve(block, header, columns)
        sieve.require({index: columns[index] for index in key_indexes})
        block = block.select(sieve.kept)
        if (short := block.widths < header.width).any():
            cause = f"the row has {block.widths[short][0]} of the header's {header.width} columns"
            raise origin.fault(cause, block.lines[short][0])
        columns = {index: column.select(sieve.kept) for index, column in columns.items()}
        rows, items = _stacked(
            [column_items(header.names[index], columns[index], block.lines, origin) for index in item_indexes]
        )
        kept = ~exclusions.rows(items)
        rows, items = rows[kept], items.select(kept)
        keys, baskets, count = None, np.arange(len(block)), len(block)
        if key_indexes:
            key_column = basket_keys([columns[index] for index in key_indexes], block.lines, origin)
            keys, baskets, count = key_column.values, key_column.codes, len(key_column.values)
        chunk = BasketChunk(group_items(baskets[rows], items, count, block.lines[rows], origin), keys)
        stamps = list(map(block.column, time_indexes))
        yield Draft(chunk, dating.earliest(stamps, baskets, count, block.lines, origin))


def _item_indexes(header: Header, others: set[int]) -> list[int]:
    indexes = [index for index in range(len(header.names)) if index not in others]
    if 0 in indexes and header.names[0] in ("", "Unnamed: 0"):
        header.origin.account.note("the first column has no name and was left out, as a row index")
        indexes.remove(0)
    names = Counter(header.names[index] for index in indexes if header.names[index])
    if not names:
        raise header.origin.fault("no column is left to give items")
    [(name, count)] = names.most_common(1)
    if count > 1:
        raise header.origin.fault(f"{count} columns are named {name!r}; give each its own name")
    return indexes


def _flagged_items(name: str, cells: Column, lines: np.ndarray, origin: Origin) -> Column:
    _require_name(name, cells, lines, origin)
    for text in cells.values:
        if text.casefold() not in FLAGS:
            raise origin.fault(
                f"the one-hot column {name!r} holds {text[:40]!r}, not 0, 1, true or false; "
                f"if it is no item, give --ignore {name!r}",
                lines[cells.first_row(text)],
            )
    return cells.renamed(lambda text: name if FLAGS[text.casefold()] else "")


def _attribute_items(name: str, cells: Column, lines: np.ndarray, origin: Origin) -> Column:
    _require_name(name, cells, lines, origin)
    return cells.renamed(lambda text: text and f"{name}={text}")


def _require_name(name: str, cells: Column, lines: np.ndarray, origin: Origin) -> None:
    if not name and (text := next(filter(None, cells.values), None)):
        raise origin.fault(f"{text[:40]!r} is in a column that has no name", lines[cells.first_row(text)])


def _stacked(columns: list[Column]) -> tuple[np.ndarray, Column]:
    """The row of every cell that is not empty, and those cells."""
    code_of: dict[str, int] = {}
    rows, codes = [], []
    for column in columns:
        rows.append(np.flatnonzero(~column.equals("")))
        filled = column.select(rows[-1])
        new_codes = np.array([code_of.setdefault(text, len(code_of)) for text in filled.values], np.int64)
        codes.append(new_codes[filled.codes])
    return np.concatenate(rows), Column(np.concatenate(codes), list(code_of))
