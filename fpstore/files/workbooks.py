"""Spreadsheets (xlsx, xls, ods) as grids."""

from collections.abc import Iterator
from typing import IO

from python_calamine import CalamineError, CalamineSheet, CalamineWorkbook, MergedCellsNotSupported

from fpstore.files.cells import cell_text
from fpstore.files.grid import BLOCK_CELLS, Block, Grid, Origin
from fpstore.files.header import HEADER_ROWS, name_key
from fpstore.files.options import ReadOptions


def workbook_grid(stream: IO[bytes], origin: Origin, options: ReadOptions) -> Grid:
    try:
        sheet = _choose_sheet(CalamineWorkbook.from_filelike(stream), origin, options)
    except CalamineError as error:
        raise origin.fault(f"not a readable workbook ({error})") from error
    grid = Grid(origin, _blocks(sheet))
    if options.skip_rows:
        grid.drop_through(options.skip_rows, "`skip_rows`")
    return grid


def _choose_sheet(workbook: CalamineWorkbook, origin: Origin, options: ReadOptions) -> CalamineSheet:
    names = workbook.sheet_names
    if options.sheet is not None:
        for name in sorted(names, key=lambda name: name != options.sheet):
            if name_key(name) == name_key(options.sheet):
                return _load_sheet(workbook, name)
        raise origin.fault(f"there is no `sheet` {options.sheet!r}; the sheets are {', '.join(names)}")
    sheets = [_load_sheet(workbook, name) for name in names]
    filled = [sheet for sheet in sheets if sheet.height] or sheets[:1]
    fitting = [sheet for sheet in filled if _has_columns(sheet, options.columns)] or filled
    if len(fitting) != 1:
        raise origin.fault(f"choose a sheet with `sheet`: {', '.join(sheet.name for sheet in fitting)}")
    if len(filled) > 1:
        origin.account.note(f"read only the sheet {fitting[0].name!r}, which has the columns")
    return fitting[0]


def _load_sheet(workbook: CalamineWorkbook, name: str) -> CalamineSheet:
    try:
        return workbook.get_sheet_by_name(name, load_merged_cells=True)
    except MergedCellsNotSupported:
        return workbook.get_sheet_by_name(name, load_merged_cells=False)


def _merged_ranges(sheet: CalamineSheet) -> list[tuple[tuple[int, int], tuple[int, int]]]:
    try:
        return sheet.merged_cell_ranges
    except MergedCellsNotSupported:  # in ods files
        return []


def _has_columns(sheet: CalamineSheet, columns: tuple[str, ...]) -> bool:
    top = {name_key(cell_text(cell)) for row in sheet.to_python(nrows=HEADER_ROWS) for cell in row}
    return top.issuperset(map(name_key, columns))


def _blocks(sheet: CalamineSheet) -> Iterator[Block]:
    if sheet.start is None:
        return
    rows = sheet.to_python()
    # A cell merged downwards, such as an order number beside its lines, stands in each of its rows.
    for (top, left), (bottom, _) in _merged_ranges(sheet):
        first, column = top - sheet.start[0], left - sheet.start[1]
        if first >= 0 and 0 <= column < sheet.width:
            for row in rows[first + 1 : bottom - sheet.start[0] + 1]:
                row[column] = rows[first][column]
    step = max(1, BLOCK_CELLS // sheet.width)
    for start in range(0, len(rows), step):
        texts = [list(map(cell_text, row)) for row in rows[start : start + step]]
        first_line = sheet.start[0] + start + 1
        yield Block.of_rows(texts, range(first_line, first_line + len(texts)))
