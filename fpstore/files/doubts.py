"""Which tables can mean one thing only, and why others are in doubt."""

import re
from collections import Counter
from collections.abc import Sequence
from dataclasses import replace
from itertools import islice, pairwise
from typing import NamedTuple

from fpstore.files import suggestions
from fpstore.files.grid import Grid, Row
from fpstore.files.header import shown
from fpstore.files.marks import FLAGS, is_present
from fpstore.files.options import SEPARATORS, ReadOptions
from fpstore.files.sample import ITEM_NAME, Cells, Table
from fpstore.files.suggestions import Change

# Letters alone could be the items x and y, and yes or no the answers of a survey.
_PLAIN_MARKS = {"0", "1", "0.0", "1.0", "0,0", "1,0", "0.00", "1.00", "true", "false"}

AS_BASKETS: Change = {"layout": "baskets"}


class Doubt(NamedTuple):
    cause: str
    choices: Sequence[Change]  # the likeliest first


def declared_reading(grid: Grid, columns: list[Cells]) -> Change | None:
    """ARFF says what its columns hold: those of marks are items, and the others give column=value."""
    if not grid.declared:
        return None
    others = [
        column
        for column in columns
        if not {value.casefold() for value in grid.declared.get(column.name, column.distinct)} <= FLAGS.keys()
    ]
    if any(column.name not in grid.declared for column in others):
        return None
    if len(others) == len(columns):
        return {"layout": "table"}
    return {"layout": "onehot", "attribute": [column.option for column in others]}


def plain_reading(table: Table, options: ReadOptions, is_frame: bool = False) -> Change | None:
    """How to read a table that can mean one thing only."""
    columns = suggestions.without_role(table, options)
    lists = [column for column in columns if column.holds_lists]
    if len(lists) == 1 and lists[0].name and not Cells("", "", [lists[0].name]).holds_lists:
        # The lists could be the tags of the products in another column.
        rivals = [
            column
            for column in columns
            if column.is_named(ITEM_NAME) or not (is_frame or column.holds_codes or column.holds_lists)
        ]
        return {"item": lists[0].option} if lists[0].is_named(ITEM_NAME) or not rivals else None
    if table.names_are_positions and not (table.body and all(column.holds_marks() for column in columns)):
        return AS_BASKETS
    marks = {cell.casefold() for column in columns for cell in column.distinct}
    names = {column.name.casefold() for column in columns} - {""}
    is_full = all(
        len(row.cells) >= len(table.named) and not any(row.cells[len(table.columns) :]) for row in table.body
    )
    if (
        not marks
        or not is_full
        or len(names) < 2
        or names <= FLAGS.keys()
        or not all(c.name for c in columns)
    ):
        return None
    # Below "2 3", the row "0 1" is a basket; only a mark that repeats shows otherwise.
    if all(map(str.isdigit, names)) and all(len(set(row.filled)) == len(row.filled) for row in table.body):
        return None
    if any(column.is_named() and not column.is_named(ITEM_NAME) for column in columns):
        return None
    if marks <= _PLAIN_MARKS:
        return {"layout": "onehot"}
    return {"layout": "counts"} if suggestions.are_quantities(columns) else None


def table_doubt(table: Table, options: ReadOptions) -> Doubt:
    choices = list(suggestions.for_table(table, options))
    cause = f"this looks like a table with the header: {shown(table.names or [])}"
    if not table.body:
        return Doubt(f"{cause}, and no rows", [])
    for column in table.named if choices and choices[0].get("layout") in ("onehot", "counts") else ():
        odd = [cell for cell in column.cells if is_present(cell, counts=True) is None]
        if odd and 5 * len(odd) < len(column.cells):
            cause = f"this looks like a column for each item, but {column.name!r} holds {odd[0][:40]!r}"
    return Doubt(cause, choices if table.names_are_known else [*choices[:3], AS_BASKETS])


def key_doubt(
    table: Table, keys: list[Cells], items: list[Cells], options: ReadOptions, unit: str
) -> Doubt | None:
    """The reader refuses the same gaps anywhere. Within the sample, a better key can be suggested."""
    for key in keys:
        for position, (above, cell) in enumerate(pairwise(key.cells), 1):
            if above and not cell and any(item.cells[position] for item in items):
                others = suggestions.order_lines(table, replace(options, basket=()), items)
                better = [
                    change for change in islice(others, 1) if "basket" in change and "empty_key" not in change
                ]
                cause = f"{unit} {table.body[position].line} has an item but no {key.name or 'key'}"
                return Doubt(cause, [*better, {"empty_key": "above"}, {"empty_key": "skip"}])
    return None


def list_separator(column: Cells, is_one_a_basket: bool) -> str | None:
    """Names such as "nuts, salted" hold separators too. Those of lists part words that occur again."""
    for name in ("comma", "semicolon", "pipe", "space"):
        mark = SEPARATORS[name]
        holding = [cell for cell in column.distinct if mark in cell]
        is_common = 2 * len(holding) > len(column.distinct)
        if not (holding if is_one_a_basket else is_common and name != "space"):
            continue
        words = Counter(word for cell in column.distinct for word in set(map(str.strip, cell.split(mark))))
        if 4 * len(words) < 3 * len(column.distinct) and is_common:
            return name
        if name == "space":
            is_list = all(map(str.isdigit, words))
        else:
            shared = [cell for cell in holding if any(words[word.strip()] > 1 for word in cell.split(mark))]
            tight = [cell for cell in holding if re.search(rf"\{mark}(?! )(?<!\d,(?=\d\d?\D))", cell)]
            is_list = 5 * max(len(shared), len(tight)) > len(column.distinct)
        if is_list and is_one_a_basket:
            return name
    return None


def body_doubt(table: Table, as_baskets: Change) -> Doubt | None:
    """Below names such as Item1, Item2, a row may still start with a key or a count."""
    if table.columns[0].name and (found := suggestions.for_rows(Table(None, table.body))):
        cause, choices = found
        if ways := [as_baskets | way for way in choices if way.get("layout") == "baskets"]:
            return Doubt(cause, [*ways, as_baskets])
    return None


def rows_doubt(rows: Sequence[Row], options: ReadOptions) -> Doubt | None:
    """Why rows with no header may not be plain baskets."""
    if options.columns:
        return Doubt("say what the other columns hold", [AS_BASKETS, {"layout": "table", "header": False}])
    gaps = [below.line > above.line + 1 for above, below in pairwise(rows[:3])]
    first = rows[0].filled
    if (
        gaps == [True, False]
        and len(first) == 1
        and " " in first[0]
        and Table.below(rows, 0).names_stand_apart
    ):
        return Doubt(f"{first[0][:40]!r} looks like a title", [{"skip_rows": rows[0].line}, AS_BASKETS])
    if found := suggestions.for_rows(Table(None, list(rows))):
        cause, choices = found
        return Doubt(cause, [*choices, AS_BASKETS])
    return None
