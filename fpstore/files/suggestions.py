"""Options that might read a table, the likeliest first. They are only ever offered, never applied."""

import re
from collections import defaultdict
from collections.abc import Iterator, Sequence
from itertools import islice
from typing import Any

from fpstore.files.header import name_key
from fpstore.files.marks import is_present
from fpstore.files.numbers import parse_number
from fpstore.files.options import ReadOptions
from fpstore.files.roles import INDEX_NAMES
from fpstore.files.sample import (
    BASKET_NAME,
    CUSTOMER_NAME,
    ID_NAME,
    ITEM_NAME,
    LABEL_NAME,
    QUANTITY_NAME,
    Cells,
    Table,
)
from fpstore.files.times import parse_time

Change = dict[str, Any]

_PADDING = {"nan", "NaN", "NA", "None", "null", "NULL"}


def without_role(table: Table, options: ReadOptions) -> list[Cells]:
    """Also without a row index, and the empty columns that trailing separators add."""
    taken = set(map(name_key, options.columns))
    return [
        column
        for place, column in enumerate(table.columns)
        if not {name_key(column.option), str(place + 1)} & taken
        and (column.name or column.filled)
        and not (table.names and place == 0 and column.name in INDEX_NAMES)
    ]


def are_quantities(columns: Sequence[Cells]) -> bool:
    """Whether this is a pivot: numbers, many of them 0 or missing, and no column that could be a key."""
    if any(cell.isalpha() or cell == "?" for column in columns for cell in column.distinct):
        return False
    absent = sum(not is_present(cell, True) for column in columns for cell in column.cells)
    is_sparse = 5 * absent >= len(columns) * len(columns[0].cells)
    has_words = not all(column.name.isdigit() for column in columns) or absent > len(columns[0].cells)
    return is_sparse and has_words and not any(map(_is_no_quantity, columns))


def _is_no_quantity(column: Cells) -> bool:
    if not column.holds_marks(counts=True) or column.is_named() or column.counts_up(2):
        return True
    is_never_absent = all(is_present(cell, True) for cell in column.cells)
    return is_never_absent and (len(column.distinct) > 4 or any(len(cell) > 2 for cell in column.distinct))


def for_table(table: Table, options: ReadOptions) -> Iterator[Change]:
    columns = without_role(table, options)
    misfits = {
        "onehot": [column for column in columns if not column.holds_marks()],
        "counts": list(filter(_is_no_quantity, columns)),
    }
    layout, others = min(misfits.items(), key=lambda entry: len(entry[1]))
    rest = [column for column in columns if column not in others]
    is_wide = len(rest) > max(1, len(others) - 1) and not any(column.is_named(ITEM_NAME) for column in others)
    if is_wide and (layout == "onehot" or are_quantities(rest)):
        yield {"layout": layout, "ignore": [*options.ignore, *(column.option for column in others)]}
    if any(len(row.cells) > len(table.columns) for row in table.body):
        keys = [column.option for column in columns[:1] if column.holds_codes]
        yield {"layout": "baskets", "header": True, "basket": options.basket or keys}
    if items := _item_columns(columns):
        yield from order_lines(table, options, items)
        yield from (
            {"item": column.option} for column in columns if column.holds_lists and column not in items
        )
        if items[0].is_named(ITEM_NAME) and any(c.is_named(BASKET_NAME, ID_NAME) for c in table.columns):
            return
    unique = [column.option for column in columns if column.counts_up(3)]
    yield {
        "layout": "table",
        "ignore": [*options.ignore, *unique],
        **({} if table.names else {"header": False}),
    }


def _item_columns(columns: Sequence[Cells]) -> list[Cells]:
    """Columns such as p1, p2, p3, or else the one that looks most like the items."""
    numbered = defaultdict(list)
    for column in columns:
        if (found := re.fullmatch(r"(\D+)\d+", name_key(column.name))) and not column.holds_marks():
            numbered[found[1]].append(column)
    if len(series := max(numbered.values(), key=len, default=[])) > 1:
        return series

    def likeness(column: Cells) -> tuple[object, ...]:
        is_named = column.is_named(ITEM_NAME)
        is_words = not (column.holds_codes or column.holds_times)
        return (
            is_named,
            not column.is_named() or is_named,
            len(column.filled),
            is_named or is_words,
            not column.runs,
            0 if is_named or column is columns[0] else len(column.distinct),
        )

    return sorted((column for column in columns if column.filled), key=likeness, reverse=True)[:1]


def order_lines(table: Table, options: ReadOptions, items: Sequence[Cells]) -> Iterator[Change]:
    """With these item columns, each likely key."""
    others = [column for column in without_role(table, options) if column not in items and column.filled]
    base: Change = {"item": [column.option for column in items], **({} if table.names else {"header": False})}
    if not options.time and (time := _time_columns(others)):
        base["time"] = time
    if len(items) == 1 and not items[0].holds_lists:
        base |= {role: name for role, name in _line_details(items[0], others) if not getattr(options, role)}
    if options.basket:
        yield base
        return
    lines = [place for place in range(len(table.body)) if any(item.cells[place] for item in items)]
    whole = [column for column in others if all(column.cells[place] for place in lines)]
    keys = sorted(filter(_could_be_key, whole), key=_key_likeness, reverse=True)
    for place, key in enumerate(keys[:2]):
        if place and not (
            key.is_named(BASKET_NAME, CUSTOMER_NAME) or _key_likeness(key) == _key_likeness(keys[0])
        ):
            break
        if key.is_named(CUSTOMER_NAME) and not place:
            for day in islice((column for column in whole if column.holds_times), 1):
                yield {**base, "basket": [key.option, day.option]}
        yield {**base, "basket": key.option}
    if not keys:
        if len(items) > 1 or items[0].holds_lists or not others:
            yield base
        for key in islice((column for column in others if column.cells[0] and not column.repeats), 1):
            yield {**base, "basket": key.option, "empty_key": "above"}


def _line_details(item: Cells, others: Sequence[Cells]) -> Iterator[tuple[str, str]]:
    """Without the quantities a credit note would count as a sale, and codes say little without names."""
    for column in others:
        if column.is_named(QUANTITY_NAME) and all(
            parse_number(cell) != (None, None) for cell in column.cells
        ):
            yield "quantity", column.option
        elif column.is_named(LABEL_NAME) and item.holds_product_codes and not column.holds_codes:
            yield "label", column.option


def _could_be_key(column: Cells) -> bool:
    if column.is_named(BASKET_NAME, ID_NAME, CUSTOMER_NAME) or column.runs > 1:
        return not column.holds_lists
    return not column.is_named() and len(column.distinct) > max(1, len(column.cells) // 10)


def _key_likeness(column: Cells) -> tuple[bool, ...]:
    is_time = column.holds_times or column.holds_clocks
    has_lines = column.runs > 1 and column.repeats and not is_time
    is_id = column.is_named(ID_NAME, CUSTOMER_NAME)
    return column.is_named(BASKET_NAME), has_lines and column.holds_codes, is_id, has_lines, not is_time


def _time_columns(columns: Sequence[Cells]) -> list[str]:
    """A column of dates that show their order, with a column of clock times if they have none."""
    for column in columns:
        if column.holds_times:
            readings = list(map(parse_time, column.distinct))
            if all(day == month for day, month in readings) or not all(map(all, readings)):
                clocks = [] if ":" in column.filled[0] else [c.option for c in columns if c.holds_clocks]
                return [column.option, *clocks[:1]]
    return []


def for_rows(table: Table) -> tuple[str, list[Change]] | None:
    """For rows with no header: why they may not be plain baskets, and other ways to read them."""
    rows, columns = table.body, [column for column in table.columns if column.filled]
    if len(rows) < 2 or len(columns) < 2:
        return None
    is_regular = len({len(row.filled) for row in rows}) == 1
    has_words = any(not column.holds_codes for column in columns)
    # IBM's generator writes two keys before the count.
    for place, column in enumerate(columns[:3]):
        is_count = all(
            c == str(len(row.filled) - place - 1) for c, row in zip(column.cells, rows, strict=True)
        )
        if is_count and len(rows) >= (20 if is_regular else 2 if has_words else 3):
            cause = f"column {column.option} holds the number of items that follow it"
            return cause, [{"layout": "baskets", "ignore": [c.option for c in columns[: place + 1]]}]
    first, rest = columns[0], columns[1:]
    elsewhere = set().union(*(column.distinct for column in rest))
    is_apart = len(first.distinct & elsewhere) * 10 <= len(first.distinct) and all(first.cells)
    is_long = len(rows) >= 20
    if first.counts_up(4) or (
        is_apart
        and not first.repeats
        and (
            (len(rows) >= 3 and first.holds_codes and not any(column.holds_codes for column in rest))
            or (is_long and 2 * len(elsewhere) < sum(len(column.filled) for column in rest))
        )
    ):
        role = "time" if first.holds_times else "ignore"
        cause = f"column 1 looks like each basket's key, such as {first.cells[0][:40]!r}"
        is_onehot = is_regular and all(column.holds_marks() for column in rest)
        return cause, [
            {"layout": "onehot", "header": False, role: "1"}
            if is_onehot
            else {"layout": "baskets", role: "1"}
        ]
    if not is_regular:
        if len(rows) >= 10 and is_apart and first.holds_codes and not any(c.holds_codes for c in rest):
            choices = [{"layout": "baskets", role: "1"} for role in ("time", "basket", "ignore")]
            return f"column 1 looks like keys or dates, such as {first.cells[0][:40]!r}", choices
        return None
    if len(rows) > 3 and (padding := _PADDING & (columns[-1].distinct - first.distinct)):
        return f"rows are padded with {min(padding)!r}", [{"layout": "baskets", "exclude": sorted(padding)}]
    as_table: Change = {"layout": "table", "header": False}
    if (
        len(columns) > 2
        and len(rows) > 2
        and 2 * sum(len(set(r.filled)) < len(columns) for r in rows) > len(rows)
    ):
        return "rows repeat their values, like a table with no header", [
            {**as_table, "layout": "onehot"},
            as_table,
        ]
    is_narrow = len(columns) <= 3
    mixes_kinds = has_words and any(column.holds_codes for column in columns)
    is_varied = 10 * len({tuple(row.cells) for row in rows}) >= 9 * len(rows)
    has_orders = 1 < first.runs <= len(rows) * 2 / 3 and is_varied
    if (
        (
            mixes_kinds
            and (len(rows) >= 10 or any(c.holds_codes and c.runs > 1 and len(rows) > 2 for c in columns))
        )
        or (is_narrow and is_long and has_orders and first.runs >= 5)
        or (is_narrow and is_apart and is_long and len(first.distinct) >= 5)
        or (is_narrow and is_apart and has_orders and first.holds_codes and not first.holds_numbers)
    ):
        lines = order_lines(table, ReadOptions(), _item_columns(rest if first.holds_codes else columns[::-1]))
        return "this looks like order lines or a table with no header", [*lines, as_table]
    return None
