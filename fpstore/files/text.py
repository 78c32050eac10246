"""CSV, TSV, FIMI and SPMF files as grids.

Arrow parses blocks in which every line is one record. The csv module takes the others: it alone
can tell on which line a record starts.
"""

import csv
import re
from collections.abc import Iterator
from dataclasses import replace
from functools import partial
from itertools import chain, filterfalse
from typing import IO

import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.csv as arrow_csv

from fpstore.files.cells import clean, integers, text_array
from fpstore.files.grid import Block, Grid, Origin
from fpstore.files.lists import is_bracketed
from fpstore.files.options import ReadOptions, separator_of
from fpstore.files.separators import find_separator, mostly_numbers, sample_lines
from fpstore.model.baskets import MAX_BASKET_ITEMS, MAX_ITEM_LENGTH
from fpstore.model.wording import keywords

BLOCK_CHARACTERS = 2_000_000
_SAMPLE_CHARACTERS = 16_000
_LONGEST_LINE = MAX_BASKET_ITEMS * (MAX_ITEM_LENGTH + 3)

_SEPARATOR_LINE = re.compile(r'"?sep=([,;|\t ])"?[,;\t]*', re.IGNORECASE)
_ARFF = re.compile(r"(\s*%.*\n)*\s*@relation\s", re.IGNORECASE)
_JSON = re.compile(r"""\s*(\[\s*)*(\{\s*"[^"]*"\s*:|\[\s*("([^"\\]|\\.)*"|-?[\d.]+|null)?\s*[,\]])""")
_UTILITIES = re.compile(r"\d+( +\d+)+ *: *[\d.]+ *:[-\d. ]+")
_ITEM_LINE = re.compile(r"@ITEM=(\d+)=(.*)")
# A bare #tag or @name is an item, and so is the first cell of "# of items,Order".
_COMMENT = re.compile(r"[#%]+( [^,;|\t]*| [^,;|\t]*:.*)?[,;|\t]*|@CONVERTED_FROM_\w+|@(RELATION_)?NAME=.*")


def text_grid(stream: IO[str], name: str, origin: Origin, options: ReadOptions) -> Grid:
    """`name` is the file's own, which in an archive is not the origin's."""
    reader = _TextReader(stream, origin)
    start = reader.read_preamble(options.skip_rows) + stream.read(BLOCK_CHARACTERS)
    stated = separator_of(options.separator) or reader.stated_separator
    if not stated and _JSON.match(start):
        from fpstore.files.json_records import json_grid

        # Not by lines, since it may be a single one.
        return json_grid(chain([start], iter(partial(stream.read, BLOCK_CHARACTERS), "")), origin)
    text = start + reader.rest_of_line(start)
    sample = text[:_SAMPLE_CHARACTERS]
    if sample.count("\0") * 3 > len(sample) > 3:
        raise origin.fault("it is full of NUL bytes; if it is text, give `encoding`, such as utf-16-le")
    if _ARFF.match(text):
        from fpstore.files.arff_records import arff_grid

        return arff_grid(chain([text], iter(reader.read_lines, "")), reader.line, origin)
    for number, line in enumerate(() if stated else sample.split("\n")[:5]):
        if _JSON.match(line) and '"' in line and not is_bracketed(sample.partition("\n")[0]):
            advice = keywords(skip_rows=reader.line + number - 1)
            raise origin.fault(f"JSON starts here, below other text; give {advice}", reader.line + number)
    whole_lines = sample if sample == text else sample.rpartition("\n")[0] or sample
    if not stated and all(map(is_bracketed, whole_lines.strip().split("\n"))):
        return Grid(origin, reader.blocks(text, "\n"))
    lines = sample_lines(whole_lines)
    if not stated and any(map(_UTILITIES.fullmatch, lines)) and all(":" in line for line in lines):
        raise origin.fault(
            "this is SPMF's format for utilities; remove each line's end, from the first colon"
        )
    separator = stated or find_separator(lines, options.columns, origin) or _unseen_separator(text, name)
    blocks = reader.blocks(text, separator)
    if not stated and separator == " " and mostly_numbers(lines):
        blocks = _item_numbers(blocks, origin)
    elif not stated and any(" " in line for line in lines) and not options.columns:
        if separator == " ":
            advice = keywords(separator="comma")
            origin.account.note(f"items were split at spaces; if names hold spaces, give {advice}")
        elif separator not in text:
            advice = keywords(separator="space")
            origin.account.note(f"each row is one item; if spaces separate items, give {advice}")
    return Grid(replace(origin, has_decimal_points=separator == ","), blocks, item_names=reader.item_names)


def _unseen_separator(text: str, name: str) -> str:
    """For a file that starts with rows of one item, or with words and spaces only."""
    if found := re.search(r"[,;\t]", text[_SAMPLE_CHARACTERS:]):
        return found[0]
    if re.search(r"\.[ct]sv(\.\w+)?$", name, re.IGNORECASE) or text.startswith('"'):
        return ","
    return " "


def _item_numbers(blocks: Iterator[Block], origin: Origin) -> Iterator[Block]:
    """FIMI or SPMF rows without their comment lines. Any other word is a fault."""
    for block in blocks:
        if not pc.all(pc.ascii_is_decimal(block.cells)).as_py():
            comments = block.column(0).where(lambda cell: cell.startswith(("#", "%", "@")))
            origin.skip_unread("a comment", block.lines[comments])
            block = block.select(~comments)
            rows, words = block.flattened()
            for word in filterfalse(str.isdigit, words.values):
                if word in ("-1", "-2"):
                    cause = f"{word!r} is not an item number: this is SPMF's format for sequences"
                else:
                    advice = keywords(separator="space")
                    cause = f"{word[:40]!r} is not an item number; remove it, or give {advice} to keep it"
                raise origin.fault(cause, block.lines[rows[words.first_row(word)]])
        yield block


class _TextReader:
    def __init__(self, stream: IO[str], origin: Origin) -> None:
        self._stream = stream
        self._origin = origin
        self.line = 1  # the first that is not yet in a block
        self.item_names: dict[str, str] = {}
        self.stated_separator: str | None = None

    def read_preamble(self, skip_rows: int) -> str:
        """Take in the comments and directives at the top, and return the line after them."""
        while line := self._stream.readline(_LONGEST_LINE).removeprefix("\ufeff"):
            content = line.strip(" \n")
            if self.line <= skip_rows:
                self._origin.skip_unread("`skip_rows`", [self.line])
            elif stated := _SEPARATOR_LINE.fullmatch(line.rstrip("\n")):
                self.stated_separator = stated[1]
            elif named := _ITEM_LINE.fullmatch(content):
                self.item_names[named[1]] = clean(named[2]) or named[1]
            elif not content:
                self._origin.skip_unread("empty", [self.line])
            elif not _COMMENT.fullmatch(content):
                break
            elif not content.startswith("@"):
                self._origin.skip_unread("a comment", [self.line])
            self.line += 1
        return line

    def read_lines(self) -> str:
        text = self._stream.read(BLOCK_CHARACTERS)
        return text + self.rest_of_line(text)

    def rest_of_line(self, after: str = "") -> str:
        line = self._stream.readline(_LONGEST_LINE)
        if len(line) == _LONGEST_LINE:
            cause = f"the line is longer than {_LONGEST_LINE:,} characters, more than a basket can hold"
            raise self._origin.fault(cause, self.line + after.count("\n"))
        return line

    def blocks(self, text: str, separator: str) -> Iterator[Block]:
        while text:
            text = text.removesuffix("\n")
            block = self._parse_lines(text, separator)
            if block is None:
                block = self._parse_records(text, separator)
            else:
                self.line += len(block)
            yield block
            text = self.read_lines()

    def _parse_lines(self, text: str, separator: str) -> Block | None:
        """The text as one row a line, or None if its quotes need more care."""
        if '"' not in text or separator == "\n":
            lines = pc.split_pattern(text_array([text]), "\n").flatten()
            rows = (
                pc.ascii_split_whitespace(pc.ascii_trim_whitespace(lines))
                if separator == " "
                else pc.split_pattern(lines, separator)
            )
            return Block.of_offsets(rows.flatten(), integers(rows.offsets), self.line)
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
        return Block.of_columns([column.combine_chunks()[:-1] for column in table.columns], self.line)

    def _parse_records(self, text: str, separator: str) -> Block:
        """The records that start in the text; the last may read on into the stream."""
        lines = [line + "\n" for line in text.split("\n")]
        count = len(lines)

        def further_lines() -> Iterator[str]:
            # Past the end come empty lines, so an open quote there also spans lines.
            for line in chain(iter(self.rest_of_line, ""), ["\n"]):
                lines.append(line)
                yield line

        reader = csv.reader(chain(lines[:], further_lines()), delimiter=separator, skipinitialspace=True)
        rows, starts = [], []
        try:
            while (start := reader.line_num) < count:
                rows.append(next(reader))
                starts.append(self.line + start)
                if reader.line_num > start + 1:
                    # A stray quote must not swallow the rows below it.
                    record = lines[start : reader.line_num]
                    next(csv.reader(record, delimiter=separator, skipinitialspace=True, strict=True))
        except csv.Error as error:
            cause = "a quote is never closed, or a cell is far too long"
            raise self._origin.fault(cause, self.line + start) from error
        self.line += reader.line_num
        return Block.of_rows(rows, starts)
