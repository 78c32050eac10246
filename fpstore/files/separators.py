"""Which character separates the cells of a text file, judged from its first lines."""

import re
from collections.abc import Sequence

from fpstore.files.grid import Origin

_CANDIDATES = ("\t", ",", ";", "|")
_QUOTED = re.compile(r'(?<![^,;|\t \n])"(?:[^"]|"")*"')
_PADDING = re.compile(r"(?<=[,;|])[ \t]+")
_SPACED_NUMBERS = re.compile(r"\d+(?:[ \t]+\d+)+")
# SPMF's sequence (-1) and utility (:) marks count too, so that they are refused and not mined.
_NUMBERS = re.compile(r"(?:[\d \t:]|(?<= )-[12])+")


def sample_lines(text: str) -> list[str]:
    """The lines that are not blank, with quoted cells masked."""
    lines = _PADDING.sub("", _QUOTED.sub("_", text)).split("\n")
    return [line for line in map(str.strip, lines) if line]


def mostly_numbers(lines: Sequence[str]) -> bool:
    return 2 * sum(bool(_NUMBERS.fullmatch(line)) for line in lines) > len(lines)


def find_separator(lines: Sequence[str], columns: Sequence[str], origin: Origin) -> str | None:
    """The separator that most lines hold, or None if they hold none. A close call is the user's."""
    holding = {candidate: sum(candidate in line for line in lines) for candidate in _CANDIDATES}
    most = max(holding.values())
    numbers = [line for line in lines if _SPACED_NUMBERS.fullmatch(line)]
    if len(numbers) > most and any(" " in line for line in numbers):
        return " "
    if most == 0:
        return None
    rivals = [candidate for candidate in _CANDIDATES if 2 * holding[candidate] >= most]
    # Names hold commas far more often than tabs.
    if len(rivals) == 1 or holding["\t"] == most:
        return rivals[0]
    for fits in (
        [rival for rival in rivals if columns and _splits_off(columns[0], rival, lines)],
        [rival for rival in rivals if len({line.count(rival) for line in lines}) == 1],
    ):
        if len(fits) == 1:
            return fits[0]
    raise origin.fault(f"cells could be separated by {' or '.join(map(repr, rivals))}; give `separator`")


def _splits_off(name: str, separator: str, lines: Sequence[str]) -> bool:
    return any(name.casefold() in map(str.strip, line.casefold().split(separator)) for line in lines)
