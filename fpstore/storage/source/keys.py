"""Which of the source's baskets a supposed edit would touch."""

from collections.abc import Sequence

from fpstore.model.source import Key
from fpstore.storage.source.reader import Selection, SourceReader


def between(reader: SourceReader, start: int, end: int) -> list[Key]:
    """From one time up to, but not including, another."""
    parts = reader.everything([Selection()], since=start)
    return [key for (rows,) in parts for key, _, time in rows if time is not None and start <= time < end]


def filtered_out(reader: SourceReader, where: str, keys: Sequence[Key]) -> list[Key]:
    """Those of these baskets that a space's filter does not admit."""
    admitted = {row[0] for row in reader.with_keys(keys, Selection(where))}
    return [key for key in keys if key not in admitted]
