"""The items' display names and groups, which follow the source like the baskets."""

from collections.abc import Sequence

from fpstore.model.source import Key
from fpstore.storage.source.reader import SourceReader
from fpstore.storage.tables.spaces import Space
from fpstore.storage.writes import Writer


def write_catalogue(
    reader: SourceReader, writes: Writer, spaces: Sequence[Space], keys: Sequence[Key] | None
) -> None:
    """`keys` are the baskets that the sync read for these spaces, or None if it read all."""
