"""The layout with one basket a row."""

from collections.abc import Iterator

import numpy as np

from fpstore.files.cells import Column
from fpstore.files.dating import Draft
from fpstore.files.grid import Block, Grid
from fpstore.files.grouping import Exclusions, group_items
from fpstore.model.baskets import BasketChunk


def read_basket_rows(grid: Grid, exclusions: Exclusions) -> Iterator[Draft]:
    origin = grid.origin
    for block in grid.data():
        if grid.numbers_only:
            block, rows, items = _numbered_items(block, grid)
        else:
            rows, items = block.flattened()
        if grid.item_names:
            items = items.renamed(lambda item: grid.item_names.get(item, item))
        filled = np.bincount(rows, minlength=len(block)) > 0
        kept = ~exclusions.rows(items)
        rows, items = rows[kept], items.select(kept)
        baskets = group_items(rows, items, len(block), block.lines[rows], origin)
        if not grid.holds_lists:
            origin.skip("empty", block.lines[~filled])
            origin.skip(
                "only excluded items", block.lines[filled & (np.bincount(rows, minlength=len(block)) == 0)]
            )
            baskets = list(filter(None, baskets))
        yield Draft(BasketChunk(baskets))


def _numbered_items(block: Block, grid: Grid) -> tuple[Block, np.ndarray, Column]:
    """FIMI or SPMF rows without their comment lines, and as `Block.flattened` gives them."""
    rows, items = block.flattened()
    if all(map(str.isdigit, items.values)):
        return block, rows, items
    comments = block.column(0).where(lambda cell: cell.startswith(("#", "%", "@")))
    grid.origin.skip("a comment", block.lines[comments])
    block = block.select(~comments)
    rows, items = block.flattened()
    for word in items.values:
        if not word.isdigit():
            raise grid.origin.fault(
                f"{word[:40]!r} is not an item number; remove it, or give --separator space to keep it",
                block.lines[rows[items.first_row(word)]],
            )
    return block, rows, items
