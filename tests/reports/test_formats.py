import csv
import io
import json
import math
import subprocess
import sys
from itertools import count

import pytest
from rich.cells import cell_len

from fpstore.model.errors import InputError
from fpstore.model.patterns import Itemset
from fpstore.reports.formats import FORMATS, write_rows

AWKWARD = ("a,b", 'say "hi"', "two\nlines", "old\rmac", "back\\slash", "牛乳", "007", "'til")


def written(rows, columns, format, labels=None):
    stream = io.StringIO()
    assert write_rows(stream, iter(rows), columns, format, labels) == len(rows)
    return stream.getvalue()


def csv_rows(text):
    return list(csv.reader(io.StringIO(text, newline="")))


def test_csv_and_json_round_trip_awkward_items():
    rows, columns = [(AWKWARD, item) for item in AWKWARD] * 300, ["items", "item"]
    header, *cells = csv_rows(written(rows, columns, "csv"))
    assert header == columns
    assert [(tuple(json.loads(items)), item) for items, item in cells] == rows
    assert [(tuple(row["items"]), row["item"]) for row in json.loads(written(rows, columns, "json"))] == rows


@pytest.mark.parametrize("text", ["=1+1", "+1", "-1+2", "@SUM(A1)", "\t=1", "\r=1", "  =1", "'=1", "-inf"])
def test_a_formula_is_exported_behind_one_apostrophe(text):
    [_, [cell, items]] = csv_rows(written([(text, (text,))], ["item", "items"], "csv"))
    assert (cell, json.loads(items)) == ("'" + text, [text])


def test_numbers_stay_numbers():
    row, columns = (-3, -0.25, "-5", math.inf, math.nan, None), list("abcdef")
    assert written([row], columns, "csv") == "a,b,c,d,e,f\n-3,-0.25,-5,inf,,\n"
    assert list(json.loads(written([row], columns, "json"))[0].values()) == [
        -3,
        -0.25,
        "-5",
        None,
        None,
        None,
    ]


def test_no_rows_still_give_the_columns():
    assert [written([], ["a", "b"], format) for format in FORMATS] == ["a  b\n-  -\n", "a,b\n", "[]\n"]


@pytest.mark.parametrize("row", [Itemset(("a",), 2), {"items": ("a",), "support": 2}, (2,)])
def test_rows_may_be_objects_mappings_or_tuples(row):
    assert written([row], ["support"], "csv") == "support\n2\n"


def test_a_table_aligns_wide_characters_and_shows_control_characters_and_markup_as_text():
    names = ["牛乳", "e\u0301", "\x1b[2J", "a\nb", "[bold]x[/bold]", "\u202eabc", "a,b"]
    lines = written([((name,), 10) for name in names], ["items", "support"], "table").splitlines()
    assert len({cell_len(line) for line in lines}) == 1
    shown = [line.split()[0] for line in lines[4:]]
    assert shown == ["\\x1b[2J", "a\\nb", "[bold]x[/bold]", "\\u202eabc", '"a,b"']


def test_long_cells_are_aligned_unless_they_are_the_exception():
    def lengths(*sizes):
        return [
            len(line) for line in written([("x" * n, 1) for n in sizes], ["a", "b"], "table").splitlines()
        ]

    assert set(lengths(70, 80, 100)) == {103}
    assert lengths(5, 5, 100) == [63, 63, 63, 63, 103]


def test_labels_are_beside_the_codes():
    rows, columns, labels = [(("7", "8"), "7")], ["antecedent", "consequent"], {"7": "Mug"}
    assert written(rows, columns, "table", labels).splitlines()[2] == "Mug (7), 8  Mug (7)"
    header = ["antecedent", "antecedent_labels", "consequent", "consequent_label"]
    assert csv_rows(written(rows, columns, "csv", labels)) == [
        header,
        ['["7","8"]', '["Mug","8"]', "7", "Mug"],
    ]
    [row] = json.loads(written(rows, columns, "json", labels))
    assert list(row.items()) == list(zip(header, [["7", "8"], ["Mug", "8"], "7", "Mug"], strict=True))
    assert csv_rows(written(rows, columns, "csv", {"7": "=1+1"}))[1][3] == "'=1+1"
    assert csv_rows(written(rows, columns, "csv", {}))[0] == columns


@pytest.mark.parametrize("format", FORMATS)
def test_output_starts_before_the_rows_end(format):
    class ShortPipe(io.StringIO):
        def write(self, text):
            if self.tell() > 20_000:
                raise BrokenPipeError
            return super().write(text)

    numbers = count()
    with pytest.raises(BrokenPipeError):
        write_rows(ShortPipe(), ((number,) for number in numbers), ["number"], format)
    assert next(numbers) < 20_000


def test_an_unknown_format_is_refused():
    with pytest.raises(InputError, match="table, csv, json"):
        written([], ["a"], "xml")


def test_heavy_libraries_load_only_when_used():
    script = """
import pkgutil, sys, fpstore.analysis, fpstore.reports
for package in (fpstore.analysis, fpstore.reports):
    for module in pkgutil.iter_modules(package.__path__):
        __import__(f"{package.__name__}.{module.name}")
print({"numba", "scipy", "pandas", "polars", "jinja2"} & set(sys.modules))
"""
    assert subprocess.run([sys.executable, "-c", script], capture_output=True, text=True).stdout == "set()\n"
