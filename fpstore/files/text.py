"""CSV, TSV, FIMI and SPMF files as grids.

Arrow parses blocks in which every line is one record. The csv module takes the others: it alone
can tell on which line a record starts.
"""

import csv
import io
import re
from collections.abc import Iterator
from itertools import chain
from typing import IO

import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.csv as arrow_csv

from fpstore.files.cells import clean, integers, text_array
from fpstore.files.grid import Block, Grid, Origin
from fpstore.files.options import ReadOptions
from fpstore.files.separators import find_separator, mostly_numbers, sample_lines
from fpstore.model.baskets import MAX_BASKET_ITEMS, MAX_ITEM_LENGTH

BLOCK_CHARACTERS = 2_000_000
_SAMPLE_CHARACTERS = 16_000
_LONGEST_LINE = MAX_BASKET_ITEMS * (MAX_ITEM_LENGTH + 3)

_SEPARATOR_LINE = re.compile(r'"?sep=([,;|\t ])"?[,;\t]*', re.IGNORECASE)
_ITEM_LINE = re.compile(r"@ITEM=(\d+)=(.*)")
# A bare #tag or @name is an item, and so is the first cell of "# of items,Order".
_COMMENT = re.compile(r"[#%]+( [^,;|\t]*| [^,;|\t]*:.*)?[,;|\t]*|@CONVERTED_FROM_\w+|@(RELATION_)?NAME=.*")


def text_grid(stream: IO[bytes], origin: Origin, options: ReadOptions) -> Grid:
    reader = _TextReader(io.TextIOWrapper(stream, encoding=options.encoding or "utf-8"), origin)
    text = reader.read_lines(reader.read_preamble(options.skip_rows))
    sample = text[:_SAMPLE_CHARACTERS]
    if sample.count("\0") * 3 > len(sample) > 3:
        raise origin.fault("it is full of NUL bytes; if it is text, give --encoding, such as utf-16-le")
    lines = sample_lines(sample if sample == text else sample.rpartition("\n")[0] or sample)
    stated = options.separator or reader.stated_separator
    separator = stated or find_separator(lines, options.columns, origin) or _unseen_separator(text, origin)
    numbers_only = not stated and separator == " " and mostly_numbers(lines)
    if not stated and not numbers_only and any(" " in line for line in lines):
        if separator == " ":
            origin.account.note("items were split at spaces; if names hold spaces, give --separator comma")
        elif separator not in text:
            origin.account.note("each row is one item; if spaces separate items, give --separator space")
    return Grid(
        origin, reader.blocks(text, separator), item_names=reader.item_names, numbers_only=numbers_only
    )


def _unseen_separator(text: str, origin: Origin) -> str:
    """For a file that starts with rows of one item, or with words and spaces only."""
    if found := re.search(r"[,;\t]", text[_SAMPLE_CHARACTERS:]):
        return found[0]
    if re.search(r"\.[ct]sv(\.\w+)?$", origin.name, re.IGNORECASE) or text.startswith('"'):
        return ","
    return " "


class _TextReader:
    def __init__(self, stream: IO[str], origin: Origin) -> None:
        self._stream = stream
        self._origin = origin
        self._line = 1  # the first that is not yet in a block
        self.item_names: dict[str, str] = {}
        self.stated_separator: str | None = None

    def read_preamble(self, skip_rows: int) -> str:
        """Take in the comments and directives at the top, and return the line after them."""
        while line := self._read_line().removeprefix("\ufeff"):
            content = line.strip(" \n")
            if self._line <= skip_rows:
                self._origin.skip_unread("--skip-rows", [self._line])
            elif stated := _SEPARATOR_LINE.fullmatch(line.rstrip("\n")):
                self.stated_separator = stated[1]
            elif named := _ITEM_LINE.fullmatch(content):
                self.item_names[named[1]] = clean(named[2]) or named[1]
            elif not content:
                self._origin.skip_unread("empty", [self._line])
            elif not _COMMENT.fullmatch(content):
                break
            elif not content.startswith("@"):
                self._origin.skip_unread("a comment", [self._line])
            self._line += 1
        return line

    def read_lines(self, start: str = "") -> str:
        text = start + self._stream.read(BLOCK_CHARACTERS)
        return text + self._read_line(text)

    def _read_line(self, after: str = "") -> str:
        line = self._stream.readline(_LONGEST_LINE)
        if len(line) == _LONGEST_LINE:
            cause = f"the line is longer than {_LONGEST_LINE:,} characters, more than a basket can hold"
            raise self._origin.fault(cause, self._line + after.count("\n"))
        return line

    def blocks(self, text: str, separator: str) -> Iterator[Block]:
        while text:
            text = text.removesuffix("\n")
            block = self._parse_lines(text, separator)
            if block is None:
                block = self._parse_records(text, separator)
            else:
                self._line += len(block)
            yield block
            text = self.read_lines()

    def _parse_lines(self, text: str, separator: str) -> Block | None:
        """The text as one row a line, or None if its quotes need more care."""
        if '"' not in text:
            lines = pc.split_pattern(text_array([text]), "\n").flatten()
            rows = (
                pc.ascii_split_whitespace(pc.ascii_trim_whitespace(lines))
                if separator == " "
                else pc.split_pattern(lines, separator)
            )
            return Block.of_offsets(rows.flatten(), integers(rows.offsets), self._line)
        # Arrow takes a quote that follows the separator and a space for text.
        mark = re.escape(separator)
        if separator == " " or re.search(rf' "(?<=[{mark} ] ")(?![{mark}\n]|\Z)', text):
            return None
        try:
            width = len(next(csv.reader([text.partition("\n")[0]], delimiter=separator))) or 1
            names = list(map(str, range(width)))
            # The added empty line is lost if the block ends inside quotes, which the count below shows.
            table = arrow_csv.read_csv(
                pa.py_buffer((text + "\n\n").encode()),
                arrow_csv.ReadOptions(column_names=names, use_threads=False, block_size=2**26),
                arrow_csv.ParseOptions(delimiter=separator, ignore_empty_lines=False),
                arrow_csv.ConvertOptions(column_types=dict.fromkeys(names, pa.string()), check_utf8=False),
            )
        except (pa.ArrowInvalid, csv.Error):
            return None
        if len(table) != text.count("\n") + 2:
            return None
        return Block.of_columns([column.combine_chunks()[:-1] for column in table.columns], self._line)

    def _parse_records(self, text: str, separator: str) -> Block:
        """The records that start in the text; the last may read on into the stream."""
        lines = [line + "\n" for line in text.split("\n")]
        count = len(lines)

        def further_lines() -> Iterator[str]:
            # Past the end come empty lines, so an open quote there also spans lines.
            for line in chain(iter(self._read_line, ""), ["\n"]):
                lines.append(line)
                yield line

        reader = csv.reader(chain(lines[:], further_lines()), delimiter=separator, skipinitialspace=True)
        rows, starts = [], []
        try:
            while (start := reader.line_num) < count:
                rows.append(next(reader))
                starts.append(self._line + start)
                if reader.line_num > start + 1:
                    # A stray quote must not swallow the rows below it.
                    record = lines[start : reader.line_num]
                    next(csv.reader(record, delimiter=separator, skipinitialspace=True, strict=True))
        except csv.Error:
            cause = "a quote is never closed, or a cell is far too long"
            raise self._origin.fault(cause, self._line + start) from None
        self._line += reader.line_num
        return Block.of_rows(rows, starts)
