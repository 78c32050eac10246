"""What the source knows of a space's baskets besides their items. It is read when asked, not stored."""

from collections import defaultdict
from collections.abc import Collection, Iterator, Sequence
from contextlib import suppress

import orjson

from fpstore.model.source import Key, Source
from fpstore.storage.session import Session
from fpstore.storage.source.cells import split_line
from fpstore.storage.source.queries import Scope
from fpstore.storage.source.reader import Selection, SourceReader, reader_of
from fpstore.storage.tables.spaces import Space
from fpstore.storage.writes import Row


class BasketFacts:
    """For the baskets that the selection admits, whatever their time."""

    def __init__(self, reader: SourceReader, selection: Selection) -> None:
        reader.health()
        self._session, self._source, self._selection = reader.session, reader.source, selection
        self._queries, self._layout = reader.queries, reader.layout
        self._parts = self._queries.key_parts()
        self._key = self._queries.fetchable_key(self._queries.whole_key(self._parts))
        # `load` adds these columns to fpstore's own table.
        own = () if self._source.is_attached else self._layout.lines.columns
        self._customer = "customer" if "customer" in own else self._source.customer
        self.has_customers = self._customer is not None
        self.has_values = "item_values" in own or self._source.value is not None

    def _lines(self, scope: Scope | None = None) -> str:
        return self._queries.lines(scope or Scope(), self._selection.where)

    def _rows(self, query: str) -> Iterator[Row]:
        for rows in self._session.stream(query):
            yield from rows

    def _texts(self, query: str) -> list[tuple[Key, str]]:
        key_of, text_of = self._queries.fetched_key, self._queries.fetched_text
        return [(key_of(key), text_of(text)) for key, text in self._rows(query)]

    def customers(self) -> list[tuple[Key, str]]:
        """One for each basket that has any: the least, if its lines disagree."""
        if self._customer is None:
            return []
        queries = self._queries
        least = f"min({queries.exact(queries.text(self._layout.column(self._customer)))})"
        return self._texts(
            f"SELECT {self._key}, {queries.raw(least)} {self._lines()}"
            f" GROUP BY {', '.join(self._parts)} HAVING {least} IS NOT NULL"
        )

    def column_values(self, column: str) -> list[tuple[Key, str]]:
        """Each basket with each value that its lines have, as text."""
        queries = self._queries
        text = queries.exact(queries.text(self._layout.column(column)))
        return self._texts(
            f"SELECT {self._key}, {queries.raw(text)} {self._lines(Scope(f'{text} IS NOT NULL'))}"
            f" GROUP BY {', '.join(self._parts)}, {text}"
        )

    def item_values(self, items: Collection[str]) -> list[tuple[Key, str, float]]:
        """The summed value of each of these items in each basket. A line counts for all its items."""
        if not (self.has_values and items):
            return []
        if not self._source.is_attached:
            return self._loaded_values(set(items))
        queries, cells, wanted = self._queries, self._layout.cells(self._selection.items), set(items)
        line = queries.raw(f"'[' || {queries.json_values(list(map(queries.cell, cells)))} || ']'")
        query = (
            f"SELECT {self._key}, {line}, CAST(({self._source.value}\n) AS double precision)"
            f" {self._lines(queries.scope_holding(cells, wanted))}"
        )
        sums: dict[tuple[Key, str], float] = defaultdict(float)
        held: dict[str | bytes, set[str]] = {}
        for rows in self._session.stream(query):
            for key, text, amount in queries.fetched(rows):
                if text not in held:
                    held[text] = set()
                    with suppress(orjson.JSONDecodeError):
                        found = split_line(orjson.loads(text), cells)
                        held[text] = wanted & {str(item) for _, each in found for item in each}
                for item in held[text]:
                    sums[key, item] += amount or 0.0
        return [(key, item, amount) for (key, item), amount in sums.items()]

    def _loaded_values(self, wanted: set[str]) -> list[tuple[Key, str, float]]:
        query = (
            f"SELECT {self._key}, CAST(item_values AS text) {self._lines(Scope('item_values IS NOT NULL'))}"
        )
        return [
            (key, item, amount)
            for key, text in self._rows(query)
            for item, amount in orjson.loads(text).items()
            if item in wanted and amount is not None
        ]

    def time_spans(self, keys: Sequence[Key]) -> list[tuple[Key, int, int]]:
        """The first and last line's time, in microseconds, for those of these baskets where they differ."""
        queries, time, header = self._queries, self._layout.time, self._layout.header_key
        last = time if self._source.is_attached else self._layout.lines.columns.get("last_at")
        if not (time and last) or (header and header[0].table == time.table):
            return []
        first, latest = f"min({queries.moment(time, time.sql)})", f"max({queries.moment(last, last.sql)})"
        return [
            (queries.fetched_key(key), start, end)
            for scope in queries.scopes_of(keys)
            for key, start, end in self._session.rows(
                f"SELECT {self._key}, {queries.micros(first)}, {queries.micros(latest)} {self._lines(scope)}"
                f" GROUP BY {', '.join(self._parts)} HAVING {first} < {latest}"
            )
        ]


def facts_of(session: Session, space: Space) -> BasketFacts:
    """For a session that has read the store's head."""
    return BasketFacts(reader_of(session, session.known.source or Source()), Selection.of(space.settings))
