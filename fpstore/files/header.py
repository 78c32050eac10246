"""Finding a table's header, below any title, and its columns by name."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from statistics import median_low

from fpstore.files.cells import clean
from fpstore.files.grid import Block, Grid, Origin, Row
from fpstore.files.options import ReadOptions

HEADER_ROWS = 30


def name_key(name: str) -> str:
    """Names that differ only in letter case, spaces, hyphens and underscores are one name."""
    return re.sub(r"[\s_-]+", "", clean(name)).casefold()


def shown(names: Sequence[str], most: int = 12) -> str:
    """Names on one short line."""
    listed = [" ".join(name[:40].split()) for name in names if name]
    return ", ".join(listed[:most]) + (f" and {len(listed) - most} more" if len(listed) > most else "")


def first_full_row(rows: Sequence[Row]) -> int:
    """The position of the first row that is not narrower than the table, as titles are."""
    sizes = [len(row.filled) for row in rows]
    needed = max(median_low(sizes), min(2, max(sizes)))
    for position, (row, size) in enumerate(zip(rows, sizes, strict=True)):
        unnamed_index = size > 1 and not row.cells[0]
        if size + unnamed_index >= needed:
            return position
    return 0


@dataclass(frozen=True, slots=True)
class Header:
    """The columns of a table. Where it has no header, their names are their numbers."""

    names: list[str]
    origin: Origin
    is_a_row: bool = False  # in a file of rows, where joining files repeats it

    @property
    def width(self) -> int:
        """Without the unnamed columns that trailing separators add."""
        return max((index + 1 for index, name in enumerate(self.names) if name), default=0)

    def index(self, name: str, option: str) -> int:
        """The column of this name, or else of this number."""
        found = [index for index, own in enumerate(self.names) if own == clean(name)]
        found = found or [index for index, own in enumerate(self.names) if name_key(own) == name_key(name)]
        if not found and name in numbered(len(self.names)):
            return int(name) - 1
        if len(found) != 1:
            problem = "several columns match" if found else "no column matches"
            raise self.origin.fault(f"{problem} `{option}` {name!r}; the header is: {shown(self.names)}")
        return found[0]

    def refuse_wider(self, block: Block) -> None:
        """An unquoted separator shifts a row's cells."""
        wide = block.select(block.widths > len(self.names))
        rows, cells = wide.flattened(without=range(self.width))
        if len(rows):
            raise self.origin.fault(
                f"{cells.text(0)[:40]!r} is beyond the header's {self.width} columns; "
                "a cell that holds the separator needs quotes",
                wide.lines[rows[0]],
            )


def numbered(count: int) -> list[str]:
    return [str(number + 1) for number in range(count)]


def header_position(rows: Sequence[Row], options: ReadOptions) -> int:
    """The row that has the named columns, or else the first that is no title."""
    keys = {name_key(name) for name in options.columns if not name.isdigit()}
    for position, row in enumerate(rows[:HEADER_ROWS]):
        is_title = len(row.filled) == 1 and row.cells[0]
        if keys and not is_title and keys <= set(map(name_key, row.cells)):
            return position
    # Above baskets, which have any width, a header may be narrow too.
    return 0 if options.layout == "baskets" else first_full_row(rows[:HEADER_ROWS])


def take_header(grid: Grid, options: ReadOptions) -> Header:
    """Remove the header and all above it from the grid."""
    if grid.header is not None:
        return Header(grid.header, grid.origin)
    rows = grid.head(HEADER_ROWS).rows()
    if not options.header or not rows:
        return Header(numbered(max((len(row.cells) for row in rows), default=0)), grid.origin)
    header = rows[header_position(rows, options)]
    grid.drop_through(header.line, "above the header", header=True)
    return Header(header.cells, grid.origin, is_a_row=True)
