import math
import zipfile
from datetime import UTC, datetime
from itertools import count

import pytest
from python_calamine import CalamineWorkbook

from fpstore.model.errors import InputError
from fpstore.reports.workbook import write_workbook


def sheet_rows(path):
    return CalamineWorkbook.from_path(str(path)).get_sheet_by_index(0, load_merged_cells=False).to_python()


def test_items_are_plain_text_and_numbers_are_numbers(tmp_path):
    path, moment = tmp_path / "out.xlsx", datetime(2026, 3, 1, 9, 30, tzinfo=UTC)
    row = (("007", "8"), 12, 0.25, math.inf, math.nan, 2**60, moment, True)
    assert write_workbook(path, [row], ["items", *"abcdefg"], {"007": "Mug, red"}) == 1
    assert sheet_rows(path) == [
        ["items", "items_labels", *"abcdefg"],
        ["007, 8", '"Mug, red", 8', 12, 0.25, "inf", "", str(2**60), moment.replace(tzinfo=None), True],
    ]


def test_text_is_never_a_formula_an_error_or_markup(tmp_path):
    path = tmp_path / "out.xlsx"
    texts = ["=1+1", "+1", "@SUM(A1)", "#N/A", "<r><f>1</f></r>", "007", "牛乳", "a_x0041_b"]
    write_workbook(path, [(text,) for text in [*texts, "a\x00\uffff"]], ["item"])
    assert [cell for [cell] in sheet_rows(path)[1:]] == [*texts, r"a\x00\uffff"]
    assert b"<f>" not in zipfile.ZipFile(path).read("xl/worksheets/sheet1.xml")


@pytest.mark.parametrize("rows", [lambda: ((n,) for n in count()), lambda: [("x" * 40_000,)]])
def test_what_does_not_fit_is_refused_and_the_old_file_stays(tmp_path, rows):
    (path := tmp_path / "out.xlsx").write_text("old")
    with pytest.raises(InputError, match="at most"):
        write_workbook(path, rows(), ["a"])
    assert path.read_text() == "old"
