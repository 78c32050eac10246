"""Any source as rows of text cells with line numbers: what formats produce and layouts consume."""

from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass, field
from itertools import chain
from typing import NamedTuple

import numpy as np
import pyarrow as pa

from fpstore.files.account import Account
from fpstore.files.cells import Column, cleaned, filled, take, text_array
from fpstore.model.errors import InputError

BLOCK_CELLS = 500_000
LIST_CELL = "[]"


class Row(NamedTuple):
    line: int
    cells: list[str]

    @property
    def filled(self) -> list[str]:
        return [cell for cell in self.cells if cell]


@dataclass(frozen=True, slots=True)
class Block:
    """Cell j of row i is `cells[starts[i] + j * stride]`, so rows and columns both fit without a shuffle."""

    cells: pa.Array
    starts: np.ndarray
    widths: np.ndarray
    lines: np.ndarray
    stride: int = 1
    # Typed columns of lists, each with a list a row. In `cells` they hold LIST_CELL.
    lists: dict[int, "Block"] = field(default_factory=dict)

    @classmethod
    def of_rows(cls, rows: Sequence[Sequence[str]], lines: Sequence[int]) -> "Block":
        widths = np.fromiter(map(len, rows), np.int64, len(rows))
        cells = text_array(list(chain.from_iterable(rows)))
        return cls(cells, np.cumsum(widths) - widths, widths, np.array(lines, np.int64))

    @classmethod
    def of_offsets(cls, cells: pa.Array, offsets: np.ndarray, first_line: int) -> "Block":
        return cls(cells, offsets[:-1], np.diff(offsets), first_line + np.arange(len(offsets) - 1))

    @classmethod
    def of_columns(cls, columns: Sequence["pa.Array | Block"], first_line: int) -> "Block":
        rows = np.arange(len(columns[0]))
        lists = {index: column for index, column in enumerate(columns) if isinstance(column, Block)}
        cells = [
            take(text_array([LIST_CELL]), rows * 0) if index in lists else column
            for index, column in enumerate(columns)
        ]
        widths = np.full(len(rows), len(columns))
        return cls(pa.concat_arrays(cells), rows, widths, first_line + rows, len(rows), lists)

    def __len__(self) -> int:
        return len(self.lines)

    def select(self, rows: np.ndarray | slice) -> "Block":
        lists = {index: column.select(rows) for index, column in self.lists.items()}
        return Block(self.cells, self.starts[rows], self.widths[rows], self.lines[rows], self.stride, lists)

    def column(self, index: int) -> Column:
        """One cell of each row; a row that ends early has an empty one."""
        present = self.widths > index
        found = Column.of(take(self.cells, self.starts[present] + index * self.stride))
        if present.all():
            return found
        values = found.values if "" in found.values else [*found.values, ""]
        codes = np.full(len(self), values.index(""))
        codes[present] = found.codes
        return Column(codes, values)

    def flattened(self, without: Collection[int] = ()) -> tuple[np.ndarray, Column]:
        """The row of every cell that is not empty, and those cells."""
        rows, cells = self._cells(without)
        column = Column.of(cells)
        kept = ~column.equals("")
        return rows[kept], column.select(kept)

    def is_blank(self) -> np.ndarray:
        rows, cells = self._cells()
        return np.bincount(rows[filled(cells)], minlength=len(self)) == 0

    def rows(self) -> list[Row]:
        cells = cleaned(self._cells()[1])
        bounds = zip(self.lines.tolist(), np.cumsum(self.widths).tolist(), self.widths.tolist(), strict=True)
        return [Row(line, cells[end - width : end]) for line, end, width in bounds]

    def _cells(self, without: Collection[int] = ()) -> tuple[np.ndarray, pa.Array]:
        rows = np.repeat(np.arange(len(self)), self.widths)
        starts = np.cumsum(self.widths) - self.widths
        if self.stride == 1 and not without and np.array_equal(starts, self.starts):
            return rows, self.cells[: len(rows)]
        columns = np.arange(len(rows)) - starts[rows]
        if without:
            wanted = ~np.isin(columns, list(without))
            rows, columns = rows[wanted], columns[wanted]
        return rows, take(self.cells, self.starts[rows] + columns * self.stride)


@dataclass(frozen=True, slots=True)
class Origin:
    """Where rows come from, for messages and the account."""

    name: str
    account: Account
    among_many: bool
    unit: str = "line"
    has_decimal_points: bool = True  # likely, where cells are typed or commas separate them

    def place(self, line: int) -> str:
        return f"{self.name}, {self.unit} {line}"

    def fault(self, cause: str, line: int | None = None) -> InputError:
        return InputError(f"{self.name if line is None else self.place(line)}: {cause}")

    def skip(self, reason: str, lines: np.ndarray | Sequence[int]) -> None:
        prefix = f"{self.name} " if self.among_many else ""
        self.account.skip(reason, len(lines), (f"{prefix}{self.unit} {line}" for line in lines))

    def skip_unread(self, reason: str, lines: np.ndarray | Sequence[int]) -> None:
        """Skip lines that no layout will see, and so will not count."""
        self.account.lines += len(lines)
        self.skip(reason, lines)


@dataclass(slots=True)
class Grid:
    origin: Origin
    blocks: Iterator[Block]
    header: list[str] | None = None  # when the format keeps the names apart from the rows
    keeps_blank_rows: bool = False  # a row with nothing in it is an empty basket, not a gap
    item_names: dict[str, str] = field(default_factory=dict)  # SPMF's @ITEM lines
    declared: dict[str, list[str]] = field(default_factory=dict)  # ARFF: the values that a column can have
    late_names: list[str] = field(default_factory=list)  # JSON: keys that the first block did not have
    unreadable: dict[int, str] = field(default_factory=dict)  # columns that were left empty, and their types

    def head(self, count: int) -> Block:
        """Up to `count` of the first rows that are not blank, left in place to be read again."""
        peeked: list[Block] = []
        found = Block.of_rows([], [])
        for block in self.blocks:
            peeked.append(block)
            for size in (count, 3 * count, len(block)):
                start = block.select(slice(size))
                if len(found := start.select(~start.is_blank()).select(slice(count))) == count:
                    break
            if len(found):
                break
        self.blocks = chain(peeked, self.blocks)
        return found

    def drop_through(self, line: int, reason: str, *, header: bool = False) -> None:
        """Leave out the lines up to this one, which counts as skipped unless it is the header."""
        for block in self.blocks:
            self.origin.skip_unread(reason, block.lines[block.lines < (line if header else line + 1)])
            if len(rest := block.select(block.lines > line)):
                self.blocks = chain([rest], self.blocks)
                return

    def data(self) -> Iterator[Block]:
        for block in self.blocks:
            self.origin.account.lines += len(block)
            yield block
