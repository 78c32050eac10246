"""Parquet files and pandas, polars and Arrow frames as grids. Rows count from 1."""

from collections.abc import Callable, Iterator
from typing import IO, Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from fpstore.files.cells import cell_text, clean, integer_array, integers, text_array
from fpstore.files.grid import BLOCK_CELLS, Block, Grid, Origin
from fpstore.files.header import name_key
from fpstore.files.options import ReadOptions
from fpstore.model.baskets import is_missing

# Given the positions of some columns and a number of rows, those columns in batches of that size.
Batches = Callable[[list[int], int], Iterator[list[pa.Array]]]


def parquet_grid(stream: IO[bytes], origin: Origin, options: ReadOptions) -> Grid:
    from pyarrow.parquet import ParquetFile

    # Pre-buffering would keep every row group that has been read in memory.
    file = ParquetFile(stream, pre_buffer=False, page_checksum_verification=True)
    # pandas saves an index that has no name under this one.
    names = [name for name in file.schema_arrow.names if not name.startswith("__index_level_")]

    def batches(wanted: list[int], rows: int) -> Iterator[list[pa.Array]]:
        for batch in file.iter_batches(rows, columns=[names[index] for index in wanted], use_threads=False):
            yield batch.columns

    return _grid(names, batches, origin, options)


def frame_grid(frame: Any, origin: Origin, options: ReadOptions) -> Grid:
    if hasattr(frame, "iloc"):
        return _pandas_grid(frame.to_frame() if frame.ndim == 1 else frame, origin, options)
    if hasattr(frame, "collect"):
        frame = frame.collect()
    if hasattr(frame, "to_frame"):
        frame = frame.to_frame()
    if hasattr(frame, "collect_schema"):
        # polars hands Arrow only the addresses of Python objects, such as UUIDs.
        objects = [column for column in frame if str(column.dtype) == "Object"]
        frame = frame.with_columns(
            type(column)(column.name, list(map(cell_text, column))) for column in objects
        )
    table = frame.to_arrow() if hasattr(frame, "to_arrow") else pa.table(frame)

    def batches(wanted: list[int], rows: int) -> Iterator[list[pa.Array]]:
        return (batch.columns for batch in table.select(wanted).to_batches(rows))

    return _grid(table.column_names, batches, origin, options)


def _pandas_grid(frame: Any, origin: Origin, options: ReadOptions) -> Grid:
    named = set(map(name_key, options.columns)) - {name_key(str(name)) for name in frame.columns}
    if levels := [name for name in frame.index.names if name is not None and name_key(str(name)) in named]:
        frame = frame.reset_index(levels)

    def batches(wanted: list[int], rows: int) -> Iterator[list[pa.Array]]:
        for start in range(0, len(frame), rows):
            yield [_series_array(frame.iloc[start : start + rows, index], origin) for index in wanted]

    return _grid(list(map(str, frame.columns)), batches, origin, options)


def _series_array(series: Any, origin: Origin) -> pa.Array:
    if getattr(series.dtype, "categories", series).dtype.name.startswith(("period", "interval")):
        # Arrow would hold their ordinals and their ends, not what pandas shows.
        series = series.astype(object).map(str, na_action="ignore")
    try:
        array = pa.array(series.sparse.to_dense() if hasattr(series, "sparse") else series, from_pandas=True)
    except (pa.ArrowException, OverflowError) as error:
        # Python objects of several types, such as the codes 71053 and "85123A".
        texts = list(map(_object_text, series.astype(object).where(series.notna(), None)))
        if {str, list} <= set(map(type, texts)):
            raise origin.fault(f"the column {series.name!r} mixes lists with single values") from error
        array = pa.array(texts)
    return array.combine_chunks() if isinstance(array, pa.ChunkedArray) else array


def _object_text(value: object) -> str | list[str] | None:
    if isinstance(value, list | tuple | set | frozenset | np.ndarray):
        return [cell_text(item) for item in value if not is_missing(item)]
    return None if value is None else cell_text(value)


def _grid(names: list[str], batches: Batches, origin: Origin, options: ReadOptions) -> Grid:
    header = list(map(clean, names))
    named = set(map(name_key, options.columns))
    if options.row_layout == "lines" and named <= set(map(name_key, header)):
        wanted = [index for index, name in enumerate(header) if name_key(name) in named]
    else:
        wanted = list(range(len(header)))

    def blocks() -> Iterator[Block]:
        row = 1
        for arrays in batches(wanted, max(1, BLOCK_CELLS // max(8, len(header)))) if wanted else ():
            if not len(arrays[0]):
                continue
            columns: list[pa.Array | Block] = [pa.nulls(len(arrays[0]), pa.string())] * len(header)
            for index, array in zip(wanted, arrays, strict=True):
                if _is_list(array.type) and not pa.types.is_nested(array.type.value_type):
                    sizes = integers(pc.list_value_length(array).fill_null(integer_array(np.zeros(1))[0]))
                    columns[index] = Block.of_offsets(
                        _texts(array.flatten()), np.cumsum(np.r_[0, sizes]), row
                    )
                elif pa.types.is_nested(array.type):
                    grid.unreadable[index] = str(array.type)
                else:
                    columns[index] = _texts(array)
            yield Block.of_columns(columns, row)
            row += len(arrays[0])

    grid = Grid(origin, blocks(), header)
    return grid


def _is_list(kind: pa.DataType) -> bool:
    lists = pa.ListType | pa.LargeListType | pa.FixedSizeListType | pa.ListViewType | pa.LargeListViewType
    return isinstance(kind, lists)


def _texts(array: pa.Array) -> pa.Array:
    kind = array.type
    if pa.types.is_dictionary(kind):
        return _texts(array.dictionary).take(array.indices)
    if pa.types.is_duration(kind):
        # Nanoseconds would come as pandas' own type, which spells nine o'clock "0 days 09:00:00".
        array = array.cast(pa.duration("us"), safe=False)
    if isinstance(kind, pa.UuidType) or pa.types.is_duration(kind):
        return text_array(list(map(cell_text, array.to_pylist())))
    if pa.types.is_timestamp(kind):
        array = array.cast(pa.timestamp("us", kind.tz and "UTC"), safe=False)
    elif pa.types.is_floating(kind) or pa.types.is_decimal(kind):
        encoded = array.dictionary_encode()
        values = encoded.dictionary.to_pylist()
        if pa.types.is_float32(kind):
            # Widened, 0.1 would read 0.10000000149011612.
            values = [value if value.is_integer() else np.float32(value) for value in values]
        return text_array(list(map(cell_text, values))).take(encoded.indices)
    return array.cast(pa.string())
