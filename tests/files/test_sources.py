import bz2
import gzip
import io
import lzma
import subprocess
import sys
import tracemalloc
from datetime import UTC, date, datetime, time, timedelta
from pathlib import Path
from uuid import UUID

import numpy as np
import openpyxl
import pandas as pd
import polars as pl
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from fpstore.files import Reading, ReadOptions
from fpstore.files.account import Account
from fpstore.files.frames import parquet_grid
from fpstore.files.grid import Origin
from fpstore.model.errors import InputError

LINES = {"basket": "order", "item": "item"}
TEXT = b"order,item\n1,007\n1,NA\n2,tea\n"
COLUMNS = {"order": [1, 1, 2], "item": ["007", "NA", "tea"]}
ROWS = [list(COLUMNS), *zip(*COLUMNS.values(), strict=True)]
BASKETS = [["007", "NA"], ["tea"]]


def workbook(**sheets):
    book = openpyxl.Workbook()
    for name, rows in sheets.items():
        sheet = book.create_sheet(name)
        for row in rows:
            sheet.append(row)
    book.save(file := io.BytesIO())
    return file.getvalue()


def parquet(columns, **options):
    pq.write_table(pa.table(columns), file := io.BytesIO(), **options)
    return file.getvalue()


KINDS = {
    "text": TEXT,
    "gzip": gzip.compress(TEXT),
    "bzip2": bz2.compress(TEXT),
    "bzip2 -1": bz2.compress(TEXT, 1),
    "xz": lzma.compress(TEXT),
    "xlsx": workbook(Notes=[["made today"]], Sales=ROWS),
    "parquet": parquet({**COLUMNS, "unused": [{"a": 1}] * 3}),
}


@pytest.mark.parametrize("kind", KINDS)
def test_every_kind_as_a_file_and_as_standard_input(read, monkeypatch, kind):
    assert read(KINDS[kind], **LINES).baskets == BASKETS
    monkeypatch.setattr("sys.stdin", io.TextIOWrapper(io.BytesIO(KINDS[kind])))
    assert read("-", **LINES).baskets == BASKETS
    assert not sys.stdin.closed


@pytest.mark.parametrize("kind", ["gzip", "bzip2", "xz", "xlsx", "parquet"])
def test_a_truncated_file_is_refused(refusal, kind):
    assert "data.csv: " in refusal(KINDS[kind][:-12], **LINES)


@pytest.mark.parametrize("encoding", ["cp1252", "utf-16", "utf-16-le", "gbk"])
def test_another_encoding_must_be_named(read, refusal, encoding):
    content = "café,tea\n".encode(encoding)
    assert "--encoding" in refusal(content)
    assert read(content, encoding=encoding).baskets == [["café", "tea"]]


def test_sheets(read, refusal):
    content = workbook(March=ROWS, April=[[], ROWS[0], [3, None], [3, 5.0]])
    assert "--sheet: March, April" in refusal(content, **LINES)
    assert "no --sheet 'May'" in refusal(content, **LINES, sheet="May")
    result = read(content, **LINES, sheet="april")
    assert (result.baskets, result.account[1]) == ([["5"]], "skipped 1 line: no item (row 3)")


def test_an_order_number_merged_over_its_lines(read):
    book = openpyxl.Workbook()
    for row in ROWS:
        book.active.append([None, *row])
    book.active.merge_cells("B2:B3")
    book.save(file := io.BytesIO())
    assert read(file.getvalue(), **LINES).baskets == BASKETS


def test_typed_dates_and_times_in_a_sheet(read):
    content = workbook(Sales=[["order", "item", "day", "at"], [1, "a", date(2024, 1, 2), time(9, 30)]])
    assert read(content, **LINES, time=["day", "at"]).times == [datetime(2024, 1, 2, 9, 30)]


@pytest.mark.parametrize("make", [pd.DataFrame, pl.DataFrame, pl.LazyFrame, pa.table])
def test_frames(read, refusal, make):
    assert read(make(COLUMNS), **LINES).baskets == BASKETS
    assert "--basket order --item item" in refusal(make(COLUMNS))
    assert read(make({"a": [True, False], "b": [True, False]})).baskets == [["a", "b"], []]
    assert read(make({"items": [["b", "a", None], [], None]})).baskets == [["a", "b"], [], []]
    noon = datetime(2024, 1, 31, 12, tzinfo=UTC)
    gappy = make({"order": [1.0, None, 2.0], "item": [4006381333931.0, 1.0, float("nan")], "at": [noon] * 3})
    result = read(gappy, **LINES, time="at", empty_key="skip")
    assert (result.keys, result.baskets) == (["1"], [["4006381333931"]])
    assert result.times == [datetime(2024, 1, 31, 12)]


def test_special_column_types(read):
    mixed = pd.DataFrame({"order": [1, 1, 1], "item": [71053, "85123A", None]})
    assert read(mixed.set_index("order"), **LINES).baskets == [["71053", "85123A"]]
    assert read(pd.DataFrame(COLUMNS).astype("category"), **LINES).baskets == BASKETS
    assert read(pl.DataFrame(COLUMNS).cast({"item": pl.Categorical}), **LINES).baskets == BASKETS
    sparse = pd.DataFrame({"a": [True, False], "b": [True, True]}).astype(pd.SparseDtype(bool, False))
    assert read(sparse).baskets == [["a", "b"], ["b"]]
    assert read(pd.DataFrame([["a", "b"], ["a", None]])).baskets == [["a", "b"], ["a"]]
    assert read(pd.Series([{"a"}, [5, "x"]])).baskets == [["a"], ["5", "x"]]


def test_columns_of_lists(read, refusal):
    views = pa.array([["b", "a"], None, ["a"]], pa.list_view(pa.string()))
    table = pa.table({"order": [1, 2, 1], "cart": views, "more": [{"a": 1}] * 3})
    assert read(table).baskets == read(table, layout="baskets").baskets == [["a", "b"], [], ["a"]]
    assert read(table, basket="order", item="cart").baskets == [["a", "b"], []]
    assert "'cart' holds a list" in refusal(table, basket="cart", item="order")
    assert "'more' holds a struct" in refusal(table, basket="order", item="more")


def test_typed_times_keep_their_zone(read):
    noon = pd.Timestamp("2024-01-31 12:00")
    frame = pd.DataFrame(
        {"order": [1], "item": ["a"], "naive": [noon], "zoned": [noon.tz_localize("Asia/Tokyo")]}
    )
    hours = [
        read(frame, **LINES, time=at, time_zone="Europe/Paris").times[0].hour for at in ("naive", "zoned")
    ]
    assert hours == [11, 3]


def test_uuids(read):
    key = UUID(int=2**127 + 5)
    stored = parquet({"order": pa.array([key.bytes], pa.uuid()), "item": ["a"]})
    for source in (stored, *(make({"order": [key], "item": ["a"]}) for make in (pd.DataFrame, pl.DataFrame))):
        assert read(source, **LINES).keys == [str(key)]


def test_typed_values_read_as_pandas_shows_them(read):
    shown = {"age": pd.cut([5], [0, 10]), "month": [pd.Period("2024-01")], "size": np.float32([0.1])}
    assert read(pd.DataFrame(shown), layout="table").items == {"age=(0, 10]", "month=2024-01", "size=0.1"}
    timed = pd.DataFrame({"order": [1], "item": ["a"], "day": [date(2024, 1, 2)], "at": [timedelta(hours=9)]})
    timed = timed.astype({"at": "timedelta64[ns]"})
    assert read(timed, **LINES, time=["day", "at"]).times == [datetime(2024, 1, 2, 9)]


def test_codes_too_long_for_a_float_are_not_merged(refusal):
    keys = [1234567890123456789, 1234567890123456788]
    assert "has rounded" in refusal(workbook(Sales=[ROWS[0], *zip(keys, "ab", strict=True)]), **LINES)
    assert "has rounded" in refusal(pd.DataFrame({"order": [*keys, None], "item": list("abc")}), **LINES)


def test_a_damaged_parquet_page_is_refused(refusal):
    content = parquet(COLUMNS, compression="none", write_page_checksum=True)
    assert "cannot be read" in refusal(content.replace(b"tea", b"tee", 1), **LINES)


def test_parquet_row_groups_do_not_pile_up_in_memory():
    content = parquet({"order": np.random.default_rng(1).integers(2**60, size=10**6)}, row_group_size=10**4)
    grid = parquet_grid(io.BytesIO(content), Origin("big", Account(), False), ReadOptions())
    tracemalloc.start()
    try:
        assert sum(map(len, grid.blocks)) == 10**6
        assert tracemalloc.get_traced_memory()[1] < len(content) * 0.75
    finally:
        tracemalloc.stop()


def test_a_bare_string_among_baskets_is_not_read_letter_by_letter(refusal):
    assert "mixes lists" in refusal(pd.Series([["a"], "tea"]))


def test_wrong_paths_are_refused_before_any_reading(tmp_path):
    for source, cause in [(tmp_path / "absent.csv", "No such file"), (tmp_path, "a folder"), (7, "a path")]:
        with pytest.raises(InputError, match=cause):
            Reading([source], ReadOptions())


def test_progress_rises_to_the_size_of_all_files(tmp_path):
    path = tmp_path / "lines.csv"
    path.write_bytes(TEXT)
    calls = []
    list(Reading([path, path], ReadOptions(**LINES), lambda *call: calls.append(call)))
    assert calls == sorted(calls)
    assert calls[-1] == (2 * len(TEXT), 2 * len(TEXT))


def test_heavy_libraries_load_only_when_needed(tmp_path):
    for kind, content in KINDS.items():
        (tmp_path / kind).write_bytes(content)
    script = """
import sys
from fpstore.files import Reading, ReadOptions
assert "pyarrow" not in sys.modules
assert list(Reading(sys.argv[1:], ReadOptions(basket="order", item="item")))
assert not {"pandas", "polars"} & sys.modules.keys()
"""
    command = [sys.executable, "-c", script, *tmp_path.iterdir()]
    run = subprocess.run(command, cwd=Path(__file__).parents[2], capture_output=True, text=True)
    assert run.returncode == 0, run.stderr
