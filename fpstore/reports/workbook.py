"""Rows as an xlsx workbook: numbers as numbers, and text that stays text."""

import math
import re
from collections.abc import Iterable, Sequence
from datetime import UTC, date, datetime
from decimal import Decimal
from io import BytesIO
from itertools import chain, islice
from numbers import Integral, Real
from pathlib import Path
from typing import Any

from fpstore.model.errors import InputError
from fpstore.model.text import MAX_COLUMN_WIDTH, MEASURED_ROWS, Labels, cell_text, with_labels
from fpstore.reports.formats import RowValues

# Excel's limits. The header takes one row, and numbers keep 15 digits.
MOST_ROWS, LONGEST_TEXT, _LARGEST_INTEGER, _FIRST_YEAR = 1_048_575, 32_767, 10**15 - 1, 1900
_NUMBER_WIDTH = 12
# XML cannot hold these two.
_NONCHARACTERS = {0xFFFE: r"\ufffe", 0xFFFF: r"\uffff"}
# A spreadsheet reads _x000D_ as a character's code, unless its first underscore is written as one.
_LOOKS_ESCAPED = re.compile("_(?=x[0-9A-Fa-f]{4}_)")


def write_workbook(
    path: Path, rows: Iterable[object], columns: Sequence[str], labels: Labels | None = None
) -> int:
    """Write the rows and return how many there were. If they do not fit, the file is left as it was."""
    # All are read first, since a million cells take the library far longer than it takes to refuse them.
    if len(rows := list(islice(rows, MOST_ROWS + 1))) > MOST_ROWS:
        raise InputError(f"a sheet holds at most {MOST_ROWS:,} rows; use `top`, a filter or CSV")
    header, values = with_labels(columns, RowValues(rows, columns), labels)
    path.write_bytes(_workbook(header, [list(map(_cell_value, row)) for row in values]))
    return len(rows)


def _workbook(header: Sequence[str], rows: list[list[object]]) -> bytes:
    from openpyxl import Workbook
    from openpyxl.cell import WriteOnlyCell
    from openpyxl.styles import Font
    from openpyxl.utils import get_column_letter

    def text_cell(text: str, bold: bool = False) -> Any:
        cell = WriteOnlyCell(sheet, text)
        # Else the library takes =1+1 for a formula, and #N/A for an error.
        cell.data_type = "s"
        if text.startswith(("=", "+", "-", "@")):
            cell.quotePrefix = True  # Keeps it text when somebody edits the cell.
        if bold:
            cell.font = Font(bold=True)
        return cell

    book = Workbook(write_only=True)
    sheet = book.create_sheet("fpstore")
    for number, cells in enumerate(zip(header, *rows[:MEASURED_ROWS], strict=True), 1):
        widths = (len(str(cell)) for cell in cells if not isinstance(cell, float))
        width = min(MAX_COLUMN_WIDTH, max(chain([_NUMBER_WIDTH], widths)))
        sheet.column_dimensions[get_column_letter(number)].width = width + 3
    sheet.freeze_panes = "A2"
    sheet.auto_filter.ref = f"A1:{get_column_letter(len(header))}{len(rows) + 1}"
    sheet.append([text_cell(name, bold=True) for name in header])
    for row in rows:
        sheet.append([text_cell(value) if isinstance(value, str) else value for value in row])
    book.save(written := BytesIO())
    return written.getvalue()


def _cell_value(value: object) -> object:
    """What a sheet cannot hold as a number or a date becomes text. Times are in UTC."""
    if value is None or isinstance(value, bool):
        return value
    if isinstance(value, Integral):
        return int(value) if abs(int(value)) <= _LARGEST_INTEGER else str(value)
    if isinstance(value, Real | Decimal):
        number = float(value)
        return number if math.isfinite(number) else None if math.isnan(number) else str(number)
    if isinstance(value, date) and value.year > _FIRST_YEAR:
        return value.astimezone(UTC).replace(tzinfo=None) if isinstance(value, datetime) else value
    text = _LOOKS_ESCAPED.sub("_x005F_", cell_text(value).translate(_NONCHARACTERS))
    if len(text) > LONGEST_TEXT:
        raise InputError(f"a cell holds at most {LONGEST_TEXT:,} characters, not {len(text):,}; use CSV")
    return text
