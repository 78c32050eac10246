"""The user's source, as one session sees it: its health, its triggers and its baskets.

A basket's row is (key, items as a JSON array, time in microseconds or None).
"""

from abc import ABC, abstractmethod
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from fpstore.model.settings import Settings
from fpstore.model.source import ItemColumns, Key, Source
from fpstore.storage.session import Session
from fpstore.storage.source.health import SourceHealth
from fpstore.storage.writes import Row, Writer


class Selection(NamedTuple):
    """What one space takes from the source."""

    where: str | None = None
    items: ItemColumns | None = None

    @classmethod
    def of(cls, settings: Settings) -> "Selection":
        return cls(settings.where, settings.items)


class SourceReader(ABC):
    def __init__(self, session: Session, source: Source) -> None:
        self.session, self.source = session, source

    @abstractmethod
    def resolved(self) -> Source:
        """The source with its names as the database spells them. Raises InputError if it is unfit."""

    @abstractmethod
    def health(self) -> SourceHealth: ...

    @abstractmethod
    def trigger_statements(self) -> list[str]:
        """What installs the triggers, or mends them."""

    @abstractmethod
    def drop_triggers(self) -> None:
        """Needs no knowledge of the source."""

    @abstractmethod
    def basket_query(self, selections: Sequence[Selection], condition: str | None = None) -> str:
        """A basket's key, then for each selection its items (NULL if none pass) and its time."""

    @abstractmethod
    def with_keys(self, keys: Sequence[Key]) -> list[Row]:
        """The rows of these baskets, whatever the spaces' conditions."""

    @abstractmethod
    def queued(self, selections: Sequence[Selection], consume: bool) -> tuple[list[Key], list[list[Row]]]:
        """The keys of all baskets that may have changed, and each selection's rows of them, at one moment."""

    def everything(
        self, selections: Sequence[Selection], condition: str | None = None
    ) -> Iterator[list[list[Row]]]:
        """Each selection's rows of the whole source, part by part. `condition` is on the key."""
        for rows in self.session.stream(self.basket_query(selections, condition)):
            yield self._by_selection(rows, len(selections))

    @staticmethod
    def _by_selection(rows: list[Row], count: int) -> list[list[Row]]:
        if count == 1:
            return [[row for row in rows if row[1] is not None]]
        places = range(1, 2 * count, 2)
        return [[(row[0], row[at], row[at + 1]) for row in rows if row[at] is not None] for at in places]

    @abstractmethod
    def consume_queue(self) -> None:
        """Take all that is queued, markers too, because the whole source is about to be read."""

    def write_consumed(self, writer: Writer) -> None:  # noqa: B027
        """Remove what was consumed from the queue, where reading it did not."""


def reader_of(session: Session, source: Source) -> SourceReader:
    if session.dialect == "sqlite":
        from fpstore.storage.sqlite.source import SqliteReader

        return SqliteReader(session, source)
    from fpstore.storage.postgresql.source import PostgresqlReader

    return PostgresqlReader(session, source)
