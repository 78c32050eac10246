"""Checking the rows of a block, and dropping those that hold no data."""

from collections.abc import Sequence

import numpy as np

from fpstore.files.cells import Column
from fpstore.files.grid import Block, Grid
from fpstore.files.numbers import parse_number
from fpstore.files.options import ReadOptions
from fpstore.files.roles import Roles
from fpstore.model.wording import keywords


class Sieve:
    block: Block  # the rows that are left
    columns: dict[int, Column]  # of those rows

    def __init__(self, grid: Grid, roles: Roles, options: ReadOptions) -> None:
        self._grid, self._origin, self._roles, self._options = grid, grid.origin, roles, options
        self._layout = options.row_layout
        self._key_above = [""] * len(options.basket)

    def take(self, block: Block) -> None:
        self.block = block
        self._check_shape()
        self.columns = {index: block.column(index) for index in self._roles.read}
        self._drop_rows_without_data()

    def _check_shape(self) -> None:
        grid, block = self._grid, self.block
        if self._layout != "baskets":
            self._roles.header.refuse_wider(block)
        cells = set(range(len(self._roles.names))) - self._roles.named if self._layout == "baskets" else set()
        for index in sorted(self._roles.read | cells):
            if index in grid.unreadable or (index in block.lists and index not in self._roles["item"]):
                kind = grid.unreadable.get(index, "list")
                raise self._origin.fault(
                    f"the column {self._roles.names[index]!r} holds a {kind}, not single values"
                )
        if grid.late_names and self._layout != "lines":
            cause = f"the key {grid.late_names[0]!r} comes too late; add it to the first record"
            raise self._origin.fault(cause)

    def drop(self, reason: str, rows: np.ndarray) -> None:
        if rows.any():
            self._origin.skip(reason, self.block.lines[rows])
            self.block = self.block.select(~rows)
            self.columns = {index: column.select(~rows) for index, column in self.columns.items()}

    def _all_empty(self, columns: Sequence[Column]) -> np.ndarray:
        return np.all([np.ones(len(self.block), bool), *(column.equals("") for column in columns)], axis=0)

    def _drop_rows_without_data(self) -> None:
        """Each row is counted under the first reason that applies to it."""
        names = self._roles.header.names
        if self.columns and not self._grid.keeps_blank_rows:
            blank = self._all_empty(list(self.columns.values()))
            blank[blank] = self.block.select(blank).is_blank()
            self.drop("empty", blank)
        if self._roles.header.is_a_row:
            columns = self.columns or {index: self.block.column(index) for index in range(len(names))}
            self.drop("the header again", np.all([c.equals(names[i]) for i, c in columns.items()], axis=0))
        self._mend_keys()
        for index in self._roles["basket"]:
            self.drop(f"no {names[index]}", self.columns[index].equals(""))
        if self._layout == "lines":
            givers = self._roles.giving_items
            self.drop(f"no {names[givers[0]]}", self._all_empty([self.columns[index] for index in givers]))
        if self._roles.others and (short := self.block.widths < self._roles.header.width).any():
            found, needed = self.block.widths[short][0], self._roles.header.width
            cause = f"the row has {found} of the header's {needed} columns"
            raise self._origin.fault(cause, self.block.lines[short][0])
        for index in self._roles["quantity"]:
            self.drop(f"no {names[index]}", self.columns[index].equals(""))
            self.drop("a quantity of 0", self.columns[index].where(lambda text: 0 in parse_number(text)))

    def _mend_keys(self) -> None:
        """Exports often give an order's key on its first line only. Skipping the others loses every pair."""
        if self._options.empty_key == "skip":
            return
        for place, index in enumerate(self._roles["basket"]):
            keys = self.columns[index]
            if (gaps := keys.equals("")).any():
                above = np.maximum.accumulate(np.where(gaps, 0, np.arange(1, len(gaps) + 1)))
                known = Column.stacked([Column(np.zeros(1, np.int64), [self._key_above[place]]), keys])
                filled = known.select(above)
                if self._options.empty_key == "above":
                    self.columns[index] = filled
                else:
                    self._refuse_gaps(gaps & ~filled.equals(""), index)
                keys = filled
            if len(gaps):
                self._key_above[place] = keys.text(-1)

    def _refuse_gaps(self, gaps: np.ndarray, index: int) -> None:
        if givers := self._roles.giving_items:
            gaps &= ~self._all_empty([self.columns[giver] for giver in givers])
        if gaps.any():
            raise self._origin.fault(
                f"this line has an item but no {self._roles.names[index]}; "
                f"give {keywords(empty_key='above')} "
                f"if it belongs to the basket above, or {keywords(empty_key='skip')} to leave it out",
                self.block.lines[gaps][0],
            )
