"""Opening a source as a grid. A file's first bytes tell its kind, so standard input can be any kind too."""

import bz2
import csv
import gzip
import io
import lzma
import os
import re
import sys
import zipfile
import zlib
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import replace
from typing import Any

import pyarrow as pa

from fpstore.files.frames import frame_grid, parquet_grid
from fpstore.files.grid import Grid, Origin
from fpstore.files.header import shown
from fpstore.files.options import ReadOptions
from fpstore.files.text import text_grid

_DECOMPRESSORS: dict[bytes, Callable[[Any], Any]] = {
    b"\x1f\x8b": gzip.open,
    b"\xfd7zXZ\0": lzma.open,
    **{b"BZh%d1AY" % level: bz2.open for level in range(1, 10)},
}
_ZIP_START, _XLS_START = b"PK\x03\x04", b"\xd0\xcf\x11\xe0"
_WORKBOOK_MEMBERS = {"[Content_Types].xml", "xl/workbook.xml", "mimetype"}
_PARQUET_START = b"PAR1\x15"
# zipfile raises NotImplementedError for a compression that it lacks.
_READ_ERRORS = (
    OSError,
    EOFError,
    NotImplementedError,
    csv.Error,
    zlib.error,
    lzma.LZMAError,
    zipfile.BadZipFile,
    pa.ArrowException,
)


@contextmanager
def open_grid(source: Any, origin: Origin, options: ReadOptions) -> Iterator[tuple[Grid, Callable[[], int]]]:
    """The grid, and a function that tells how many of the file's bytes have been read."""
    with _faults_of(origin, options), ExitStack() as stack:
        if not isinstance(source, str | os.PathLike):
            yield frame_grid(source, replace(origin, unit="row"), options), lambda: 0
            return
        if source == "-":
            file: Any = io.BufferedReader(_BorrowedInput())
        else:
            file = stack.enter_context(open(source, "rb"))
        grid = _stream_grid(file, file.seekable(), origin.name, stack, origin, options)
        yield grid, file.tell if file.seekable() else lambda: 0


def _stream_grid(
    stream: Any, seekable: bool, name: str, stack: ExitStack, origin: Origin, options: ReadOptions
) -> Grid:
    for start, decompress in _DECOMPRESSORS.items():
        if stream.peek(len(start)).startswith(start):
            stream = stack.enter_context(decompress(stream))
    start = stream.peek(512)
    if start[257:263] in (b"ustar\0", b"ustar "):
        raise origin.fault("this is a tar archive; unpack it and give its files")
    if start.startswith(b"SQLite format 3\0"):
        raise origin.fault("this is an SQLite database, not a file of baskets; see fpstore attach")
    if not start.startswith((_PARQUET_START, _ZIP_START, _XLS_START)):
        text = stack.enter_context(io.TextIOWrapper(stream, options.encoding or "utf-8"))
        return text_grid(text, name, origin, options)
    if not seekable:
        stream = io.BytesIO(stream.read())
    if start.startswith(_PARQUET_START):
        return parquet_grid(stream, replace(origin, unit="row"), options)
    if start.startswith(_ZIP_START):
        archive = stack.enter_context(zipfile.ZipFile(stream))
        if not _WORKBOOK_MEMBERS.intersection(archive.namelist()):
            member = _only_file(archive, origin, is_nested=name != origin.name)
            inner = stack.enter_context(io.BufferedReader(archive.open(member)))  # type: ignore[type-var]
            return _stream_grid(inner, False, f"{name}/{member}", stack, origin, options)
        stream.seek(0)
    from fpstore.files.workbooks import workbook_grid

    return workbook_grid(stream, replace(origin, unit="row"), options)


def _only_file(archive: zipfile.ZipFile, origin: Origin, is_nested: bool) -> str:
    """Folders, and the hidden files that macOS adds, do not count."""
    files = [file for file in archive.infolist() if not re.search(r"/$|(^|/)\.[^/]*$", file.filename)]
    if len(files) != 1:
        listed = shown([file.filename for file in files])
        raise origin.fault(f"this zip holds {len(files)} files ({listed}); unpack it and give those to load")
    if is_nested or files[0].flag_bits & 1:
        raise origin.fault(f"this zip {'holds another' if is_nested else 'is encrypted'}; unpack it first")
    return files[0].filename


class _BorrowedInput(io.RawIOBase):
    """Standard input, which stays open when its reader is closed."""

    def readable(self) -> bool:
        return True

    def readinto(self, buffer: Any) -> int:
        data = sys.stdin.buffer.read(len(buffer))
        buffer[: len(data)] = data
        return len(data)


@contextmanager
def _faults_of(origin: Origin, options: ReadOptions) -> Iterator[None]:
    try:
        yield
    except UnicodeError as error:
        raise origin.fault(
            f"not valid {options.encoding or 'UTF-8'} text; name its encoding with `encoding`, "
            "such as cp1252, utf-16 or gbk"
        ) from error
    except _READ_ERRORS as error:
        cause = getattr(error, "strerror", None) or " ".join(str(error).split())
        raise origin.fault(f"cannot be read: {cause}") from error
