"""Cells as text. A column keeps each distinct text once, so Python's work follows the distinct values.

Arrays cross to and from Arrow as buffers: `pyarrow.array` and `to_numpy` import pandas if it is installed.
"""

import unicodedata
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from decimal import Decimal
from itertools import chain, count

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

_CONTROLS_AND_SPACES = [*range(0x21), *range(0x7F, 0xA1), *range(0x2000, 0x200C)]
_TRIMMED = "".join(map(chr, _CONTROLS_AND_SPACES)) + "\u1680\u200e\u200f\u2028\u2029\u202f\u205f\u3000\ufeff"
_TRIMMING = pc.TrimOptions(_TRIMMED)
# Fewer cells are cleaned sooner in Python than Arrow can start.
_FEW_CELLS = 100


def clean(cell: str | None) -> str:
    """Trim a cell, and make one text of those that look the same: both forms of é, a no-break space."""
    text = cell.strip(_TRIMMED) if cell else ""
    return text if text.isascii() else unicodedata.normalize("NFC", text).replace("\xa0", " ")


def cleaned(cells: pa.Array) -> list[str]:
    if len(cells) < _FEW_CELLS or cells.null_count or not pc.all(pc.string_is_ascii(cells)).as_py():
        return list(map(clean, cells.to_pylist()))
    return pc.utf8_trim(cells, options=_TRIMMING).to_pylist()


def filled(cells: pa.Array) -> np.ndarray:
    """For each cell, whether `clean` leaves anything."""
    sizes = pc.binary_length(pc.utf8_trim(cells, options=_TRIMMING))
    return integers(sizes.cast(pa.int64()).fill_null(integer_array(np.zeros(1))[0])) > 0


def cell_text(value: object) -> str:
    """A typed cell as its user sees it. Spreadsheets and frames with gaps hold 17850 as 17850.0."""
    if value is None or value != value:
        return ""
    if isinstance(value, bool):
        return str(value).lower()
    if isinstance(value, float) and abs(value) > 2**53:
        # Its last digits are lost, and in this form it is refused as a rounded code.
        return np.format_float_scientific(value, trim="-")
    if isinstance(value, float | Decimal) and -(2**63) < value < 2**63 and value == int(value):
        return str(int(value))
    return value.decode() if isinstance(value, bytes) else str(value)


def text_array(texts: Sequence[str]) -> pa.Array:
    encoded = [text.encode() for text in texts]
    offsets = np.cumsum([0, *map(len, encoded)], dtype=np.int32)
    buffers = [None, pa.py_buffer(offsets), pa.py_buffer(b"".join(encoded))]
    return pa.Array.from_buffers(pa.string(), len(encoded), buffers)


def integers(array: pa.Array) -> np.ndarray:
    return np.from_dlpack(array).astype(np.int64) if len(array) else np.zeros(0, np.int64)


def integer_array(numbers: np.ndarray) -> pa.Array:
    buffer = pa.py_buffer(np.ascontiguousarray(numbers, np.int64))
    return pa.Array.from_buffers(pa.int64(), len(numbers), [None, buffer])


def take(cells: pa.Array, positions: np.ndarray) -> pa.Array:
    return cells.take(integer_array(positions))


@dataclass(frozen=True, slots=True)
class Column:
    """Row i holds `values[codes[i]]`. Values are distinct; some may be in no row."""

    codes: np.ndarray
    values: list[str]

    @classmethod
    def of(cls, cells: pa.Array) -> "Column":
        encoded = cells.dictionary_encode(null_encoding="encode")
        column = cls(integers(encoded.indices), cleaned(encoded.dictionary))
        return column if len(set(column.values)) == len(column.values) else cls.stacked([column])

    @classmethod
    def stacked(cls, columns: Sequence["Column"]) -> "Column":
        """One column below another."""
        code_of = dict(zip(dict.fromkeys(chain.from_iterable(c.values for c in columns)), count()))
        codes = [np.fromiter(map(code_of.__getitem__, c.values), np.int64)[c.codes] for c in columns]
        return cls(np.concatenate([np.zeros(0, np.int64), *codes]), list(code_of))

    def renamed(self, rename: Callable[[str], str]) -> "Column":
        values = list(map(rename, self.values))
        return self if values == self.values else Column.stacked([Column(self.codes, values)])

    def where(self, test: Callable[[str], object]) -> np.ndarray:
        """For each row, whether its text passes the test."""
        return np.fromiter(map(test, self.values), bool, len(self.values))[self.codes]

    def equals(self, text: str) -> np.ndarray:
        return self.codes == (self.values.index(text) if text in self.values else -1)

    def select(self, rows: np.ndarray) -> "Column":
        """The rows chosen, with only the values that they hold."""
        codes = self.codes[rows]
        used = np.bincount(codes, minlength=len(self.values)) > 0
        if used.all():
            return Column(codes, self.values)
        return Column(
            (np.cumsum(used) - 1)[codes], [self.values[code] for code in np.flatnonzero(used).tolist()]
        )

    def joined(self, other: "Column", separator: str) -> "Column":
        codes, lefts, rights = distinct_pairs(self, other)
        return Column(codes, list(map(separator.join, zip(lefts, rights, strict=True))))

    def text(self, row: int) -> str:
        return self.values[self.codes[row]]

    def texts(self, rows: np.ndarray | slice = slice(None)) -> list[str]:
        return np.array(self.values, object)[self.codes[rows]].tolist()

    def first_row(self, text: str) -> int:
        return int(self.equals(text).argmax())


def distinct_pairs(left: Column, right: Column) -> tuple[np.ndarray, list[str], list[str]]:
    """Each row's pair as a code, and the two texts of each code."""
    pairs = left.codes * len(right.values) + right.codes
    _, rows, codes = np.unique(pairs, return_index=True, return_inverse=True)
    return codes, left.texts(rows), right.texts(rows)
