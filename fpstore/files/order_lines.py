"""The layout with one item of one basket a row."""

import re
import unicodedata
from collections import Counter
from collections.abc import Iterator

import numpy as np

from fpstore.files.cells import Column, distinct_pairs
from fpstore.files.dating import Dating, Draft
from fpstore.files.grid import Grid, Origin
from fpstore.files.grouping import Exclusions, basket_keys, group_items
from fpstore.files.header import shown, take_header
from fpstore.files.options import ReadOptions
from fpstore.files.sieve import Sieve
from fpstore.model.baskets import BasketChunk

# Only the sign matters, so 1,234 and 1.234 need not be told apart.
_QUANTITY = re.compile(
    r"(?P<before>[-\u2212(]|\+?) ?(?P<digits>[.,]?\d[\d.,' ]*)([eE][-+]?\d+)?(?P<after>[-)]?)"
)

LabelCounts = Counter[tuple[str, str]]


def read_order_lines(
    grid: Grid, options: ReadOptions, exclusions: Exclusions, dating: Dating, label_counts: LabelCounts
) -> Iterator[Draft]:
    origin = grid.origin
    header = take_header(grid, options.columns)
    if header is None:
        return
    if not options.basket or options.item is None:
        raise origin.fault(
            "order lines need both --basket COLUMN and --item COLUMN (other tables need --layout); "
            f"the header is: {shown(header.names)}"
        )
    key_indexes = [header.index(name, "--basket") for name in options.basket]
    item_index = header.index(options.item, "--item")
    time_indexes = [header.index(name, "--time") for name in options.time]
    quantity_index = None if options.quantity is None else header.index(options.quantity, "--quantity")
    label_index = None if options.label is None else header.index(options.label, "--label")
    if item_index in key_indexes:
        raise origin.fault(f"--basket and --item both name the column {header.names[item_index]!r}")

    for block in header.rows_below(grid):
        columns = {index: block.column(index) for index in (*key_indexes, item_index)}
        sieve = Sieve(block, header, columns)
        sieve.require(columns)
        sieve.drop("an excluded item", exclusions.rows(columns[item_index]))
        if quantity_index is not None:
            quantities = block.column(quantity_index)
            sieve.require({quantity_index: quantities})
            sieve.drop("a quantity of 0 or less", _not_bought(quantities, sieve.kept, block.lines, origin))
        block = block.select(sieve.kept)
        items = columns[item_index].select(sieve.kept)
        keys = basket_keys([columns[index].select(sieve.kept) for index in key_indexes], block.lines, origin)
        count = len(keys.values)
        baskets = group_items(keys.codes, items, count, block.lines, origin)
        if label_index is not None:
            _count_labels(items, block.column(label_index), label_counts)
        times = dating.earliest(list(map(block.column, time_indexes)), keys.codes, count, block.lines, origin)
        yield Draft(BasketChunk(baskets, keys.values), times)


def _not_bought(quantities: Column, kept: np.ndarray, lines: np.ndarray, origin: Origin) -> np.ndarray:
    numbers = {text: _QUANTITY.fullmatch(unicodedata.normalize("NFKC", text)) for text in quantities.values}
    unreadable = kept & quantities.where(lambda text: numbers[text] is None)
    if unreadable.any():
        row = int(unreadable.argmax())
        raise origin.fault(f"the --quantity value {quantities.text(row)[:40]!r} is not a number", lines[row])
    return ~quantities.where(lambda text: (number := numbers[text]) and _is_positive(number))


def _is_positive(number: re.Match[str]) -> bool:
    return number["before"] in ("", "+") and not number["after"] and bool(number["digits"].strip("0.,' "))


def _count_labels(items: Column, labels: Column, counts: LabelCounts) -> None:
    codes, item_texts, label_texts = distinct_pairs(items, labels)
    for item, label, count in zip(item_texts, label_texts, np.bincount(codes).tolist(), strict=True):
        if label:
            counts[item, label.replace("\0", " ")] += count
