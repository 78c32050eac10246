"""The store's one row. Its *head* is that row with the spaces', as every transaction first reads them."""

import secrets
from datetime import UTC, datetime
from functools import lru_cache
from typing import Any, NamedTuple

import orjson

from fpstore.model.errors import InputError, StoreError
from fpstore.model.source import Source
from fpstore.storage.migrate import known_format
from fpstore.storage.session import Session
from fpstore.storage.tables import schema
from fpstore.storage.tables.schema import VERSION_TABLE
from fpstore.storage.tables.spaces import COLUMNS, Space, space_from
from fpstore.storage.writes import Writer

_HEAD = (
    f"SELECT source, seed, token, fingerprint, h.last_error, (SELECT version_num FROM {VERSION_TABLE}),"
    " EXISTS (SELECT 1 FROM fpstore_set_aside),"
    f" s.{', s.'.join(COLUMNS)}"
    " FROM fpstore_store h CROSS JOIN fpstore_spaces s ORDER BY space_id"
)


class Head(NamedTuple):
    """`token` is new at every commit of a sync, so it tells whether what is in memory still holds."""

    source: Source
    seed: bytes
    token: str
    fingerprint: str | None
    last_error: str | None
    has_set_aside: bool
    spaces: list[Space]

    def space(self, name: str) -> Space:
        for space in self.spaces:
            if space.name == name:
                return space
        raise InputError(
            f"there is no space {name!r}; the spaces are: {', '.join(s.name for s in self.spaces)}"
        )


@lru_cache(maxsize=8)
def _source(text: str) -> Source:
    return Source(**orjson.loads(text))


def read_head(session: Session) -> Head | None:
    """None if the tables are there, but no store was set up in them."""
    if not (rows := session.rows(_HEAD)):
        return None
    source, seed, token, fingerprint, last_error, revision, has_set_aside = rows[0][:7]
    # A newer release can upgrade the store while this process has it open.
    known_format(revision)
    try:
        spaces = [space_from(row[7:]) for row in rows]
        return Head(_source(source), seed, token, fingerprint, last_error, has_set_aside, spaces)
    except (ValueError, TypeError, KeyError, AttributeError) as error:
        raise StoreError("the store's settings are damaged; uninstall it and make it again") from error


def head_row(source: Source) -> dict[str, Any]:
    return {
        "store_id": 0,
        "source": orjson.dumps(source).decode(),
        "seed": secrets.token_bytes(32),
        "token": "",
    }


def create_head(session: Session, source: Source) -> None:
    session.insert("fpstore_store", **head_row(source))
    session.known.source = source


def save_source(session: Session, source: Source) -> None:
    """The next sync compares everything."""
    session.run(schema.store.update().values(source=head_row(source)["source"], fingerprint=None))
    session.known.source = source


def read_token(session: Session) -> str | None:
    return session.value("SELECT token FROM fpstore_store")


def look(session: Session) -> tuple[str | None, bool]:
    """The token, and whether anything is queued."""
    store, queue = map(session.qualified, (schema.store.name, schema.queue.name))
    token, is_queued = session.rows(f"SELECT (SELECT token FROM {store}), EXISTS (SELECT 1 FROM {queue})")[0]
    return token, bool(is_queued)


def renew_token(writer: Writer) -> str:
    """Tell other processes that what they have in memory no longer holds."""
    writer.write("UPDATE fpstore_store SET token = ?", token := secrets.token_hex(16))
    return token


def record_sync(writer: Writer, fingerprint: str | None, now: datetime) -> str:
    """Renews the token too."""
    writer.write(
        "UPDATE fpstore_store SET token = ?, fingerprint = ?, synced_at = ?,"
        " last_error = NULL, last_error_at = NULL",
        token := secrets.token_hex(16),
        fingerprint,
        now,
    )
    return token


def record_error(writer: Writer, message: str | None) -> None:
    moment = datetime.now(UTC) if message else None
    writer.write("UPDATE fpstore_store SET last_error = ?, last_error_at = ?", message, moment)
