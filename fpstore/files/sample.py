"""What the first rows of a source look like."""

import re
from collections import Counter
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import filterfalse, islice, pairwise

from fpstore.files.grid import Row
from fpstore.files.header import name_key, numbered
from fpstore.files.lists import is_bracketed
from fpstore.files.marks import FLAGS, is_present
from fpstore.files.times import parse_time

_ENDING = r"s?(id|no|nr|num|number|name|code|description|title|sku|list)?"
BASKET_NAME = re.compile(
    rf"tid|(transaction|trans|txn|order|invoice|basket|receipt|bill|cart|session){_ENDING}"
)
ID_NAME = re.compile(r"id|nr|key|index")
CUSTOMER_NAME = re.compile(rf"(customer|member|user|household){_ENDING}")
ITEM_NAME = re.compile(rf"(.*\.|line)?(item|product|sku|article|good|stock|description){_ENDING}(\..*)?")
LABEL_NAME = re.compile(r"(item|product|article)?description|(item|product|article)(name|title)")
QUANTITY_NAME = re.compile(r"quantity|qty")
_OTHER_NAME = re.compile(r"date|time|timestamp|price")
_KNOWN_NAMES = (BASKET_NAME, ID_NAME, CUSTOMER_NAME, ITEM_NAME, QUANTITY_NAME, _OTHER_NAME)
_POSITION_NAME = re.compile(r"(item|product|article)(\(?s\)?|list|set)?\d*|(column|col|v|unnamed:)\d+")
# Numbers, dates, times, and identifiers such as T100, #7 or INV-7.
_CODE = re.compile(r"([A-Za-z]{1,3}[-_#]?|#)?[-+]?\d[\d.,:/ TZ+-]*")
_PRODUCT_CODE = re.compile(r"(?=.*\d)[\w.-]+")
_NUMBER = re.compile(r"[-+]?\d+([.,]\d+)?")


@dataclass(frozen=True, eq=False)
class Cells:
    """One column of the sample. `option` is what an option calls it."""

    name: str
    option: str
    cells: list[str]

    @cached_property
    def filled(self) -> list[str]:
        return [cell for cell in self.cells if cell]

    @cached_property
    def distinct(self) -> set[str]:
        return set(self.filled)

    def is_named(self, *patterns: re.Pattern[str]) -> bool:
        return any(pattern.fullmatch(name_key(self.name)) for pattern in patterns or _KNOWN_NAMES)

    def _mostly(self, test: Callable[[str], object], share: float = 0.9) -> bool:
        misses = islice(filterfalse(test, self.filled), int(len(self.filled) * (1 - share) + 1e-9), None)
        return bool(self.filled) and next(misses, None) is None

    @cached_property
    def holds_codes(self) -> bool:
        return self._mostly(_CODE.fullmatch)

    @cached_property
    def holds_product_codes(self) -> bool:
        return self._mostly(_PRODUCT_CODE.fullmatch)

    @cached_property
    def holds_numbers(self) -> bool:
        return self._mostly(_NUMBER.fullmatch)

    @cached_property
    def holds_lists(self) -> bool:
        return self._mostly(is_bracketed, 0.5)

    @cached_property
    def holds_times(self) -> bool:
        return not self.holds_numbers and self._mostly(lambda cell: any(parse_time(cell)), 1)

    @cached_property
    def holds_clocks(self) -> bool:
        return self._mostly(lambda cell: ":" in cell and any(parse_time(f"2000-01-01 {cell}")), 1)

    def holds_marks(self, counts: bool = False) -> bool:
        return all(is_present(cell, counts) is not None for cell in self.distinct)

    @cached_property
    def runs(self) -> int:
        """How many values there are, if each one's rows stand together, as an order's lines do; else 0."""
        runs = 1 + sum(above != below for above, below in pairwise(self.filled))
        return runs if runs == len(self.distinct) else 0

    @property
    def repeats(self) -> bool:
        return len(self.distinct) < len(self.filled)

    def counts_up(self, rows: int) -> bool:
        """By one over so many rows, or by any steps over three times as many."""
        if not all(cell.isdecimal() and len(cell) < 20 for cell in self.cells):
            return False
        steps = {int(below) - int(above) for above, below in pairwise(self.cells)}
        return len(self.cells) >= (rows if steps == {1} else 3 * rows) and min(steps) > 0


@dataclass(frozen=True)
class Table:
    """The sample read as names, if it has any, above a body."""

    names: list[str] | None
    body: list[Row]

    @classmethod
    def below(cls, rows: Sequence[Row], position: int) -> "Table":
        names = rows[position].cells
        return cls(names, [row for row in rows[position + 1 :] if row.cells != names])

    @cached_property
    def columns(self) -> list[Cells]:
        width = len(self.names) if self.names else max((len(row.cells) for row in self.body), default=0)
        names = self.names or [""] * width
        keys = Counter(map(name_key, names))
        return [
            Cells(
                name,
                " ".join(name.split()) if name and keys[name_key(name)] == 1 else number,
                [row.cells[index] if index < len(row.cells) else "" for row in self.body],
            )
            for index, (name, number) in enumerate(zip(names, numbered(width), strict=True))
        ]

    @cached_property
    def named(self) -> list[Cells]:
        return [column for column in self.columns if column.name]

    @cached_property
    def _cells(self) -> set[str]:
        """But those of a row index."""
        start = 1 if self.names and not self.names[0] else 0
        return {cell for row in self.body for cell in row.cells[start:] if cell}

    @property
    def _names_count_from_zero(self) -> bool:
        """As pandas names the columns of rows that it has padded."""
        names = [column.name for column in self.named]
        if len(names) < 2 or names != [str(number) for number in range(len(names))] or not self.body:
            return False
        is_padded = all(len(row.cells) == len(self.columns) for row in self.body)
        is_padded &= not all(self.columns[-1].cells) and not self._are_marks
        return is_padded or not any(map(_CODE.fullmatch, self._cells))

    @property
    def _names_mark_columns(self) -> bool:
        """Each column holds its own name or nothing, and so has gaps that padded baskets do not."""
        is_own = all(column.distinct <= {column.name} for column in self.columns)
        return (
            is_own and len(self.body) > 2 and any(not all(row.cells[: len(row.filled)]) for row in self.body)
        )

    @property
    def names_stand_apart(self) -> bool:
        """Column names do not come again as cells, as items do."""
        again = sum(column.name in self._cells for column in self.named)
        return 4 * again < len(self.named) or self._names_count_from_zero or self._names_mark_columns

    @property
    def names_are_known(self) -> bool:
        known = sum(column.is_named() for column in self.named)
        return known >= min(2, len(self.named)) > 0

    @property
    def names_are_positions(self) -> bool:
        """Whether the names only number the cells of baskets: Item1, Item2, or pandas' 0, 1 above words."""
        keys, cells = [name_key(column.name) for column in self.named], self._cells
        if self._names_count_from_zero or self._names_mark_columns:
            return True
        if not all(map(_POSITION_NAME.fullmatch, keys)) or not keys:
            return False
        # Nothing but "item1,item2" is a basket; nothing but "items" is a header.
        is_lone_basket = not cells and keys[0][-1].isdigit()
        return not is_lone_basket and not any(_POSITION_NAME.fullmatch(name_key(cell)) for cell in cells)

    def has_header(self, below_title: bool = False) -> bool:
        """Whether the names are not just one more row."""
        named, body = self.named, self.body
        if not self.names_stand_apart:
            return False
        if self.names_are_known:
            return True
        if not body:
            return False
        if any(column.holds_lists and not is_bracketed(column.name) for column in named):
            return True
        if len(named) < 2 or all(_NUMBER.fullmatch(column.name) for column in named):
            return False
        if any(column.is_named() for column in named) or (len(body) > 1 and self._are_marks):
            return True
        if sum(len(row.cells) == len(self.columns) for row in body) < 0.8 * len(body):
            return False
        if any(
            not _NUMBER.fullmatch(c.name)
            if c.holds_numbers
            else c.holds_codes and not _CODE.fullmatch(c.name)
            for c in named
        ):
            return True
        if any(column.holds_codes for column in named):
            return False
        # Baskets padded to one width fill from the left and thin out; a table's rows are mostly whole.
        whole = sum(len(row.filled) >= len(named) or not all(row.cells[: len(row.filled)]) for row in body)
        return len(body) >= 3 + below_title and 2 * whole > len(body) and any(c.repeats for c in named)

    @property
    def _are_marks(self) -> bool:
        marks = {cell.casefold() for column in self.named for cell in column.distinct}
        return marks <= FLAGS.keys() and not all(column.name.casefold() in FLAGS for column in self.named)
