"""Writing the baskets of a load into `transactions`."""

from collections.abc import Callable, Iterable, Mapping
from concurrent.futures import ThreadPoolExecutor
from datetime import datetime
from typing import TYPE_CHECKING

import orjson

from fpstore.files import Reading
from fpstore.model.baskets import ITEM_VALUES, LAST_AT, MAX_BASKET_ITEMS
from fpstore.model.errors import InputError
from fpstore.model.times import parse_moment
from fpstore.storage.session import Session
from fpstore.storage.source import extra_columns, transactions
from fpstore.storage.source.extra_columns import ExtraColumn, Kind
from fpstore.storage.source.transactions import StoredBasket

if TYPE_CHECKING:
    from fpstore.files.baskets import Baskets


class BasketWriter:
    """A basket whose key is stored gains the new items and details, and keeps the earlier of the times."""

    def __init__(self, session: Session, reading: Reading, now: datetime) -> None:
        self._session, self._reading, self._now = session, reading, now
        self.was_empty = transactions.is_empty(session)
        self._columns: dict[str, ExtraColumn] | None = None
        self.added = self.changed = 0

    def write_all(self, chunks: Iterable["Baskets"], progress: Callable[[int], None]) -> None:
        """While the database takes one chunk, a thread spells the next."""
        encoding, done = self._session.encoding, 0
        with ThreadPoolExecutor(1) as thread:
            jobs = ((c, thread.submit(c.literals, encoding.quote_item, encoding.brackets)) for c in chunks)
            ahead = next(jobs, None)
            while ahead:
                (baskets, literals), ahead = ahead, next(jobs, None)
                self.write(baskets, literals.result())
                progress(done := done + len(baskets))

    def write(self, baskets: "Baskets", literals: list[str]) -> None:
        session = self._session
        extras = self._extras(baskets)
        keys, times = baskets.keys, baskets.times
        if keys and not self.was_empty and (known := transactions.with_source_keys(session, keys, extras)):
            self._extend(baskets, known, extras)
            new = [place for place, key in enumerate(keys) if key not in known]
            literals, keys = [literals[place] for place in new], [keys[place] for place in new]
            times = times and [times[place] for place in new]
            extras = {column: [texts[place] for place in new] for column, texts in extras.items()}
        if literals:
            transactions.insert_loaded(session, literals, times, self._now, keys, extras)
        self.added += len(literals)

    def _extras(self, baskets: "Baskets") -> dict[ExtraColumn, list[str | None]]:
        numbers, details = self._reading.kept_numbers, baskets.details
        if self._columns is None:
            wanted: dict[str, Kind] = {name: "number" if name in numbers else "text" for name in details}
            self._columns = extra_columns.ensure(self._session, wanted)
            if baskets.values is not None:
                self._columns |= extra_columns.ensure(self._session, {ITEM_VALUES: "json"})
            if self._reading.has_last_times:
                self._columns |= extra_columns.ensure(self._session, {LAST_AT: "time"})
        extras: dict[ExtraColumn, list[str | None]] = {}
        for name, texts in details.items():
            spelled = {text: text for text in texts if text}
            if self._columns[name].holds_numbers and spelled:
                if name not in numbers:
                    raise InputError(f"the kept column {name!r} holds numbers in the store, but text here")
                spelled = {text: numbers[name].plain(text) for text in spelled}
            extras[self._columns[name]] = list(map(spelled.get, texts))
        if baskets.values is not None:
            extras[self._columns[ITEM_VALUES]] = [orjson.dumps(values).decode() for values in baskets.values]
        if self._reading.has_last_times:
            extras[self._columns[LAST_AT]] = [
                transactions.utc_text(self._session, time) if time else None
                for time in baskets.last_times or ()
            ]
        return extras

    def _extend(
        self,
        baskets: "Baskets",
        known: Mapping[str, StoredBasket],
        extras: Mapping[ExtraColumn, list[str | None]],
    ) -> None:
        changes = []
        for place, key in enumerate(baskets.keys or ()):
            if not (old := known.get(key)):
                continue
            # Another client may have written numbers or NULLs into the stored basket.
            old_items = {str(item) for item in old.items if item is not None}
            items = sorted(old_items.union(baskets.items[place]))
            if len(items) > MAX_BASKET_ITEMS:
                raise InputError(
                    f"basket {key!r} has {len(items):,} items; the limit is {MAX_BASKET_ITEMS:,}"
                )
            time = baskets.times[place] if baskets.times else None
            if time and old.time is not None and parse_moment(time) >= parse_moment(old.time):
                time = None
            texts = [
                self._changed_text(column, old_text, new_texts[place])
                for (column, new_texts), old_text in zip(extras.items(), old.extras, strict=True)
            ]
            if time or any(texts) or len(items) > len(old_items):
                changes.append(StoredBasket(old.tid, items, time, texts))
        transactions.update(self._session, changes, extras)
        self.changed += len(changes)

    def _changed_text(self, column: ExtraColumn, old: str | None, new: str | None) -> str | None:
        """None if the stored value stays."""
        if old is None or new is None:
            return new
        if self._columns and column == self._columns.get(ITEM_VALUES):
            stored = orjson.loads(old)
            values = _joined_values(stored, orjson.loads(new), self._reading.derived_prefixes)
            return None if values == stored else orjson.dumps(values).decode()
        if self._columns and column == self._columns.get(LAST_AT):
            return new if parse_moment(new) > parse_moment(old) else None
        return None if old == new or (column.holds_numbers and float(old) == float(new)) else new


def _joined_values(
    old: dict[str, float], new: dict[str, float], derived: tuple[str, ...]
) -> dict[str, float]:
    """Lines that come again replace their amounts. Lines of other items add to their groups' amounts."""
    items = {item for item in new if not item.startswith(derived)}
    if items and items.isdisjoint(old):
        return old | {item: round(old.get(item, 0) + amount, 8) for item, amount in new.items()}
    is_whole = items.issuperset(item for item in old if not item.startswith(derived))
    # Of only some of the stored lines, the share in a group's amount is not known.
    return old | {
        item: amount for item, amount in new.items() if is_whole or item in items or item not in old
    }
