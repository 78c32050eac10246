"""Dropping rows of a table, each for the first reason that applies to it."""

import numpy as np

from fpstore.files.cells import Column
from fpstore.files.grid import Block
from fpstore.files.header import Header


class Sieve:
    """Starts without the blank rows and the repeated headers, as the given columns show them."""

    def __init__(self, block: Block, header: Header, columns: dict[int, Column]) -> None:
        self._lines = block.lines
        self._header = header
        self.kept = np.ones(len(block), bool)
        blank = np.all([column.equals("") for column in columns.values()], axis=0)
        blank[blank] = block.select(blank).is_blank()
        self.drop("empty", blank)
        if header.is_a_row:
            named = [column.equals(header.names[index]) for index, column in columns.items()]
            self.drop("the header again", np.all(named, axis=0))

    def drop(self, reason: str, rows: np.ndarray) -> None:
        self._header.origin.skip(reason, self._lines[self.kept & rows])
        self.kept &= ~rows

    def require(self, columns: dict[int, Column]) -> None:
        for index, column in columns.items():
            self.drop(f"no {self._header.names[index]}", column.equals(""))
