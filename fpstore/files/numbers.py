"""Quantities and amounts as people spell them: 1,234.50 or 1.234,50 €, and -3, (3) or 3-."""

import re
import unicodedata
from decimal import Decimal

import numpy as np

from fpstore.files.cells import Column
from fpstore.files.grid import Origin
from fpstore.files.options import CHOICES
from fpstore.model.errors import InputError
from fpstore.model.wording import keywords

_SIGNED = re.compile(r"([-\u2212(]|\+?) ?(.*?) ?([-)]?)")
_WITH_POINT = re.compile(
    r"(?=\.?\d)([1-9]\d{0,2}([, '\u2019]\d{2,3})*[, '\u2019]\d{3}|\d*)(\.\d*)?([eE][-+]?\d{1,2})?"
)
_SWAP_MARKS = str.maketrans(".,", ",.")
# Reads as a number, but would lose something as one: 007, +4930123, 1E5, a card's sixteen digits.
_CODE = re.compile(r"^(0\d|\+)|\d[eE]\d|^\d{16}")

Readings = tuple[Decimal | None, Decimal | None]


def parse_number(text: str) -> Readings:
    """What the text means with a decimal point and with a decimal comma; None where it means nothing."""
    if text.isascii() and text.isdigit() and len(text) < 100:
        return Decimal(text), Decimal(text)
    bare = "".join(c for c in unicodedata.normalize("NFKC", text) if unicodedata.category(c) != "Sc")
    if len(text) >= 100 or not (signed := _SIGNED.fullmatch(bare.strip())):
        return None, None
    sign = "-" if signed[1] not in ("", "+") or signed[3] else ""
    point, comma = (
        Decimal(sign + re.sub("[, '\u2019]", "", digits)) if _WITH_POINT.fullmatch(digits) else None
        for digits in (signed[2], signed[2].translate(_SWAP_MARKS))
    )
    return point, comma


class Numbers:
    """One column over all sources. Its other values show what 1.234 means, perhaps only in a later file."""

    def __init__(self, option: str, mark: str | None) -> None:
        self._option = option
        self._stated = CHOICES["decimal"].index(mark) if mark else None
        self._shown: set[int] = set()
        self._doubt: InputError | None = None
        self._point_is_likely = True
        self.has_negatives = False

    def read(self, cells: Column, lines: np.ndarray, origin: Origin) -> np.ndarray:
        """Each row's number under both marks, in two rows. An empty cell is 0."""
        numbers = np.zeros((2, len(cells.values)))
        for code, text in enumerate(cells.values):
            if text and not (readings := self._weigh(text, cells, lines, origin)):
                cause = f"the `{self._option}` {text[:40]!r} is not a number"
                raise origin.fault(cause, lines[cells.first_row(text)])
            if text:
                numbers[:, code] = readings
        self.has_negatives |= bool((numbers < 0).any())
        return numbers[:, cells.codes]

    def are_all(self, cells: Column, lines: np.ndarray, origin: Origin) -> bool:
        """Whether the cells can be kept as numbers."""
        texts = filter(None, cells.values)
        return all(not _CODE.search(text) and self._weigh(text, cells, lines, origin) for text in texts)

    def _weigh(self, text: str, cells: Column, lines: np.ndarray, origin: Origin) -> tuple[float, ...]:
        readings = parse_number(text)
        if self._stated is not None:
            readings = (readings[self._stated],) * 2
        found = [float(number) for number in readings if number is not None]
        if len(found) == 1:
            self._shown.add(1 - readings.index(None))
            return found[0], found[0]
        if found and found[0] != found[1]:
            self._point_is_likely &= origin.has_decimal_points and "." in text
            ways = " or ".join(keywords(decimal=mark) for mark in CHOICES["decimal"])
            self._doubt = self._doubt or origin.fault(
                f"{text!r} can be read two ways; give {ways}", lines[cells.first_row(text)]
            )
        return tuple(found)

    def mark(self) -> int:
        """Which of the two readings holds, once all values have been seen."""
        if len(self._shown) == 1:
            return min(self._shown)
        if self._doubt and (self._shown or not self._point_is_likely):
            raise self._doubt
        return self._stated or 0

    def plain(self, text: str) -> str:
        """A cell that `are_all` has passed, as SQL spells numbers."""
        readings, mark = parse_number(text), self.mark()
        return format(readings[1 - mark] if readings[mark] is None else readings[mark], "f")
