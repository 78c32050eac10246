"""Finding a table's header, below any title, and its columns by name."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from statistics import median_low

from fpstore.files.cells import clean
from fpstore.files.grid import Block, Grid, Origin, Row

HEADER_ROWS = 30
_NAMES_SHOWN = 12


def name_key(name: str) -> str:
    """Names that differ only in letter case, spaces, hyphens and underscores are one name."""
    return re.sub(r"[\s_-]+", "", clean(name)).casefold()


def shown(names: Sequence[str]) -> str:
    """A header on one short line."""
    listed = [" ".join(name[:40].split()) for name in names if name]
    return ", ".join(listed[:_NAMES_SHOWN]) + (
        f" and {len(listed) - _NAMES_SHOWN} more" if len(listed) > _NAMES_SHOWN else ""
    )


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
    names: list[str]
    origin: Origin
    is_a_row: bool = True  # in a file of rows, where joining files repeats it

    @property
    def width(self) -> int:
        """Without the unnamed columns that trailing separators add."""
        return max((index + 1 for index, name in enumerate(self.names) if name), default=0)

    def index(self, name: str, option: str) -> int:
        found = [index for index, own in enumerate(self.names) if own == clean(name)]
        found = found or [index for index, own in enumerate(self.names) if name_key(own) == name_key(name)]
        if len(found) != 1:
            problem = "several columns match" if found else "no column matches"
            raise self.origin.fault(f"{problem} {option} {name!r}; the header is: {shown(self.names)}")
        return found[0]

    def rows_below(self, grid: Grid) -> Iterator[Block]:
        """The grid's blocks, refusing a row that an unquoted separator has shifted."""
        width = self.width
        for block in grid.data():
            wide = block.select(block.widths > len(self.names))
            rows, cells = wide.flattened(width)
            if len(rows):
                raise self.origin.fault(
                    f"{cells.text(0)[:40]!r} is beyond the header's {width} columns; "
                    "a cell that holds the separator needs quotes",
                    wide.lines[rows[0]],
                )
            yield block


def take_header(grid: Grid, columns: Sequence[str]) -> Header | None:
    """Remove the header and all above it from the grid. None if the grid is empty."""
    if grid.header is not None:
        return Header(grid.header, grid.origin, is_a_row=False) if grid.header else None
    rows = grid.head(HEADER_ROWS)
    if not rows:
        grid.origin.account.note(f"{grid.origin.name} is empty")
        return None
    keys = set(map(name_key, columns))
    naming = (row for row in rows if keys and len(row.filled) > 1 and keys <= set(map(name_key, row.cells)))
    header = next(naming, None) or rows[first_full_row(rows)]
    grid.drop_through(header.line, "above the header", header=True)
    return Header(header.cells, grid.origin)
