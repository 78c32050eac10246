"""Bringing together the parts of each basket, on disk if they are many."""

import pickle
from collections.abc import Iterator
from contextlib import contextmanager
from tempfile import SpooledTemporaryFile
from typing import IO, Any

import numpy as np

from fpstore.files.parts import Parts, merged

_BYTES_IN_MEMORY = 1 << 24
_ENTRIES_BETWEEN_MERGES = 1 << 21


class Shelf:
    """Values in a temporary file."""

    def __init__(self, file: IO[bytes]) -> None:
        self._file = file

    def put(self, value: object) -> int:
        place = self._file.seek(0, 2)
        pickle.dump(value, self._file, pickle.HIGHEST_PROTOCOL)
        return place

    def get(self, place: int) -> Any:
        self._file.seek(place)
        return pickle.load(self._file)


@contextmanager
def temporary_shelf() -> Iterator[Shelf]:
    with SpooledTemporaryFile(_BYTES_IN_MEMORY) as file:
        yield Shelf(file)


class Spool:
    """Each part is filed with the chunk in which its key first came, so baskets keep the input's order."""

    def __init__(self, shelf: Shelf) -> None:
        self._shelf = shelf
        self._chunks: list[list[int]] = []
        # The keys' hashes, sorted, and their first chunks: 12 bytes a basket, in runs of doubling length.
        # Keys with one hash only share a chunk; they are told apart when it is merged.
        self._runs: list[tuple[np.ndarray, np.ndarray]] = []

    def add(self, parts: Parts) -> None:
        self._chunks.append([])
        homes = self._homes(parts.keys) if parts.keys else np.full(1, len(self._chunks) - 1)
        for home, piece in parts.split(homes).items():
            self._chunks[home].append(self._shelf.put(piece))

    def _homes(self, keys: list[str]) -> np.ndarray:
        hashes, places = np.unique(np.fromiter(map(hash, keys), np.int64, len(keys)), return_inverse=True)
        newest = len(self._chunks) - 1
        homes = np.full(len(hashes), newest, np.int32)
        for known, chunks in self._runs:
            found = np.searchsorted(known, hashes).clip(max=len(known) - 1)
            homes = np.where(known[found] == hashes, chunks[found], homes)
        new, chunks = hashes[homes == newest], homes[homes == newest]
        while self._runs and len(self._runs[-1][0]) <= 2 * len(new):
            known, known_chunks = self._runs.pop()
            at = np.searchsorted(known, new)
            new, chunks = np.insert(known, at, new), np.insert(known_chunks, at, chunks)
        if len(new):
            self._runs.append((new, chunks))
        return homes[places]

    def __iter__(self) -> Iterator[Parts]:
        """Whole baskets."""
        self._runs.clear()
        for places in filter(None, self._chunks):
            pieces: list[Parts] = []
            waiting = 0
            for piece in map(self._shelf.get, places):
                pieces.append(piece)
                if (waiting := waiting + len(piece.items)) > _ENTRIES_BETWEEN_MERGES:
                    pieces, waiting = [merged(pieces).summed()], 0
            yield merged(pieces) if len(pieces) > 1 else pieces[0]
