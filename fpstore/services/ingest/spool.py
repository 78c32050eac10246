"""Baskets read to the end before the database is touched.

So a bad last line costs no rollback, a slow pipe holds no lock, and a transaction that has to start
again can read standard input a second time.
"""

import pickle
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from tempfile import SpooledTemporaryFile
from typing import IO

from fpstore.model.baskets import BasketChunk

_BYTES_IN_MEMORY = 1 << 25


class Spool:
    """`parts` counts a basket once for each chunk that it is in."""

    def __init__(self, chunks: Iterable[BasketChunk], file: IO[bytes]) -> None:
        self._file, self._chunks, self.parts = file, 0, 0
        items: set[str] = set()
        for chunk in chunks:
            pickle.dump((chunk.items, chunk.keys, chunk.times), file, pickle.HIGHEST_PROTOCOL)
            items.update(*chunk.items)
            self._chunks += 1
            self.parts += len(chunk.items)
        self.distinct_items = len(items)

    def __iter__(self) -> Iterator[BasketChunk]:
        self._file.seek(0)
        return (BasketChunk(*pickle.load(self._file)) for _ in range(self._chunks))


@contextmanager
def spooled(chunks: Iterable[BasketChunk]) -> Iterator[Spool]:
    with SpooledTemporaryFile(_BYTES_IN_MEMORY) as file:
        yield Spool(chunks, file)
