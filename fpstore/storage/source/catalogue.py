"""What the source's lines say of their items: their names, and the groups that hold them."""

import hashlib
from collections.abc import Iterable, Iterator, Sequence
from typing import Any, NamedTuple

import orjson

from fpstore.model.baskets import MAX_ITEM_LENGTH
from fpstore.model.source import ItemColumns, Key
from fpstore.storage.source.cells import Cell, split_line
from fpstore.storage.source.queries import Scope
from fpstore.storage.source.reader import SourceReader

# An item, and its name or one of its groups.
Pair = tuple[str, str]


class Evidence(NamedTuple):
    """How many lines have a pair, and the `witness_of` one of their baskets."""

    lines: int
    witness: int


class Catalogue(NamedTuple):
    labels: dict[Pair, Evidence]
    groups: dict[Pair, Evidence]


def witness_of(key: Key) -> int:
    """A basket's key in 64 bits. Two keys that share them only cause a needless check."""
    if isinstance(key, int) or (isinstance(key, float) and key.is_integer() and abs(key) < 2**63):
        return int(key)
    return int.from_bytes(hashlib.blake2b(repr(key).encode(), digest_size=8).digest(), signed=True)


class CatalogueReader:
    """For one choice of item columns, over the lines that meet the source's own condition."""

    def __init__(self, reader: SourceReader, items: ItemColumns | None) -> None:
        self._session, self._queries, layout = reader.session, reader.queries, reader.layout
        self._cells = [cell for cell in layout.cells(items) if cell.role != "attribute"]
        self.has_groups = any(cell.role == "level" for cell in self._cells)
        named = layout.cells(None)[0]
        self.has_labels = layout.label is not None and named in self._cells
        self._named = self._cells.index(named) if self.has_labels else None

    def of_everything(self) -> Catalogue:
        return self._read([Scope()])

    def of_baskets(self, keys: Sequence[Key]) -> Catalogue:
        return self._read(self._queries.scopes_of(keys))

    def of_items(self, items: set[str]) -> Catalogue:
        found = self._read([self._queries.scope_holding(self._cells, items)])
        return Catalogue(*({pair: seen for pair, seen in part.items() if pair[0] in items} for part in found))

    def _read(self, scopes: Iterable[Scope]) -> Catalogue:
        found = Catalogue({}, {})
        for values, lines, witness in self._distinct_lines(scopes):
            line = [
                (cell, _texts(items)) for cell, items in split_line(values[: len(self._cells)], self._cells)
            ]
            if self._named is not None and (name := str(values[-1] or "").strip()):
                _add(found.labels, ((item, name) for item in line[self._named][1]), lines, witness)
            if self.has_groups:
                _add(found.groups, _memberships(line), lines, witness)
        return found

    def _distinct_lines(self, scopes: Iterable[Scope]) -> Iterator[tuple[list[Any], int, int]]:
        queries, label = self._queries, self._queries.layout.label
        texts = [
            *map(queries.cell, self._cells),
            *([queries.text(label)] if label and self.has_labels else []),
        ]
        texts = list(map(queries.exact, texts))
        values = queries.raw(f"'[' || {queries.json_values(texts)} || ']'")
        # The newest basket is the last to be deleted.
        key = queries.fetchable_key(f"max({queries.whole_key(queries.key_parts())})")
        for scope in scopes:
            query = f"SELECT {key}, {values}, count(*) {queries.lines(scope)} GROUP BY {', '.join(texts)}"
            for newest, text, lines in queries.fetched(self._session.rows(query)):
                try:
                    yield orjson.loads(text), lines, witness_of(newest)
                except orjson.JSONDecodeError:
                    continue


def _texts(items: list[Any]) -> list[str]:
    """Those that a basket may hold."""
    texts = (str(item) for item in items if type(item) in (str, int))
    return [text for text in texts if len(text) <= MAX_ITEM_LENGTH and "\0" not in text]


def _memberships(line: list[tuple[Cell, list[str]]]) -> Iterator[Pair]:
    members: list[str] = []
    for cell, items in line:
        if cell.role == "level":
            yield from ((member, group) for member in members for group in items if member != group)
        members += items


def _add(found: dict[Pair, Evidence], pairs: Iterable[Pair], lines: int, witness: int) -> None:
    for pair in set(pairs):
        before = found.get(pair, Evidence(0, witness))
        found[pair] = Evidence(before.lines + lines, max(before.witness, witness))
