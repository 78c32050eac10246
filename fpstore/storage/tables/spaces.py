"""The store's one row, and a row for each space."""

import dataclasses
import secrets
from dataclasses import dataclass
from datetime import UTC, datetime, timedelta
from fractions import Fraction
from functools import lru_cache
from typing import Any, NamedTuple

import orjson

from fpstore.model.errors import InputError, StoreError
from fpstore.model.settings import Settings
from fpstore.model.source import ItemColumns, Source
from fpstore.model.threshold import Threshold
from fpstore.model.times import sql_time
from fpstore.model.window import Window
from fpstore.storage.migrate import VERSION_TABLE, known_format
from fpstore.storage.session import PAGE, SPACE_IDS, Busy, Session


@dataclass(slots=True)
class Space:
    """`cutoff` is where its time window began. A lag counts the baskets journalled since that version.

    `waiting_added` counts from when the reserve of a window of the last N was last cut back.
    """

    space_id: int
    name: str
    settings: Settings
    version: int = 0
    transactions: int = 0
    min_count: int = 1
    classes: int = 0
    cutoff: int | None = None
    snapshot_version: int = 0
    snapshot_lag: int = 0
    tidlists_version: int = 0
    tidlists_lag: int = 0
    waiting_added: int = 0
    waiting_dropped: int = 0

    @property
    def is_built(self) -> bool:
        """False until it first has baskets, and while it is being repaired."""
        return self.snapshot_version > 0

    @property
    def first_id(self) -> int:
        return self.space_id * SPACE_IDS

    @property
    def id_range(self) -> tuple[int, int]:
        return self.first_id, self.first_id + SPACE_IDS - 1


_PROGRESS = [field.name for field in dataclasses.fields(Space)][3:]


class Head(NamedTuple):
    """`token` is new at every commit of a sync, so it tells whether what is in memory still holds."""

    source: Source
    seed: bytes
    token: str
    fingerprint: str | None
    last_error: str | None
    spaces: list[Space]

    def space(self, name: str) -> Space:
        for space in self.spaces:
            if space.name == name:
                return space
        raise InputError(
            f"there is no space {name!r}; the spaces are: {', '.join(s.name for s in self.spaces)}"
        )


def _as_json(value: Any) -> Any:
    return {"seconds": value.total_seconds()} if isinstance(value, timedelta) else {"fraction": str(value)}


def _from_json(value: Any) -> Any:
    if not isinstance(value, dict):
        return tuple(value) if isinstance(value, list) else value
    for first_field, kind in (("share", Threshold), ("length", Window), ("item", ItemColumns)):
        if first_field in value:
            return kind(**{name: _from_json(part) for name, part in value.items()})
    return timedelta(**value) if "seconds" in value else Fraction(value["fraction"])


@lru_cache(maxsize=64)
def _settings(text: str) -> Settings:
    return Settings(**{name: _from_json(value) for name, value in orjson.loads(text).items()})


@lru_cache(maxsize=8)
def _source(text: str) -> Source:
    return Source(**orjson.loads(text))


def read_head(session: Session) -> Head | None:
    """None if the tables are there, but no store was set up in them."""
    store = session.rows(
        f"SELECT source, seed, token, fingerprint, last_error, (SELECT version_num FROM {VERSION_TABLE})"
        " FROM fpstore_store"
    )
    if not store:
        return None
    source, seed, token, fingerprint, last_error, revision = store[0]
    # A newer release can upgrade the store while this process has it open.
    known_format(revision)
    rows = session.rows(
        f"SELECT space_id, name, settings, {', '.join(_PROGRESS)} FROM fpstore_spaces ORDER BY 1"
    )
    try:
        spaces = [Space(space_id, name, _settings(text), *rest) for space_id, name, text, *rest in rows]
        return Head(_source(source), seed, token, fingerprint, last_error, spaces)
    except (ValueError, TypeError, KeyError, AttributeError):
        raise StoreError("the store's settings are damaged; uninstall it and make it again") from None


def head_row(source: Source) -> dict[str, Any]:
    return {
        "store_id": 0,
        "source": orjson.dumps(source).decode(),
        "seed": secrets.token_bytes(32),
        "token": "",
    }


def create_head(session: Session, source: Source) -> None:
    session.insert("fpstore_store", **head_row(source))


def swap_token(session: Session, old_token: str, fingerprint: str | None) -> str:
    token = secrets.token_hex(16)
    swapped = session.execute(
        "UPDATE fpstore_store SET token = ?, fingerprint = ?, last_error = NULL, last_error_at = NULL"
        " WHERE token = ?",
        token,
        fingerprint,
        old_token,
    )
    if not swapped.rowcount:
        raise Busy
    return token


def record_error(session: Session, message: str | None) -> None:
    moment = message and sql_time(datetime.now(UTC))
    session.execute("UPDATE fpstore_store SET last_error = ?, last_error_at = ?", message, moment)


def _setting_columns(settings: Settings) -> dict[str, Any]:
    share, confidence = settings.threshold.share, settings.min_confidence
    return {
        "settings": orjson.dumps(settings, default=_as_json).decode(),
        "min_support": share and float(share),
        "confidence_numerator": None if confidence is None else confidence.numerator,
        "confidence_denominator": None if confidence is None else confidence.denominator,
    }


def space_row(space: Space) -> dict[str, Any]:
    columns = {column: getattr(space, column) for column in ("space_id", "name", *_PROGRESS)}
    return columns | _setting_columns(space.settings)


def add_space(session: Session, name: str, settings: Settings) -> Space:
    space = Space(session.value("SELECT coalesce(max(space_id) + 1, 0) FROM fpstore_spaces"), name, settings)
    session.insert("fpstore_spaces", **space_row(space))
    if session.dialect == "postgresql":
        # Autovacuum ignores so small a table, and the views' plans depend on its size.
        session.execute("ANALYZE fpstore_spaces")
    return space


def save_space(session: Session, space: Space, synced_at: datetime, with_settings: bool) -> None:
    columns = {column: getattr(space, column) for column in _PROGRESS} | {"synced_at": sql_time(synced_at)}
    columns |= _setting_columns(space.settings) if with_settings else {}
    assignments = ", ".join(f"{column} = ?" for column in columns)
    session.execute(
        f"UPDATE fpstore_spaces SET {assignments} WHERE space_id = ?", *columns.values(), space.space_id
    )


def has_stray_columns(session: Session, space: Space) -> bool:
    """Whether the columns that repeat the settings for the views disagree with them."""
    expected = _setting_columns(space.settings)
    del expected["settings"]
    found = session.rows(
        f"SELECT {', '.join(expected)} FROM fpstore_spaces WHERE space_id = ?", space.space_id
    )
    return found != [tuple(expected.values())]


_TABLES_BY_SPACE = ("waiting", "set_aside", "tidlists", "runs", "retired", "journal", "snapshots")
_TABLES_BY_ID = {
    "baskets": "basket_id",
    "departed": "basket_id",
    "classes": "class_id",
    "generators": "class_id",
    "class_tidlists": "class_id",
    "rules": "class_id",
    "border": "border_id",
    "class_counts": "page",
    "border_counts": "page",
    "item_counts": "page",
}


def clear_tables(session: Session, space: Space, *tables: str) -> None:
    """Delete a space's rows from these fpstore_* tables, or from all."""
    for table in tables or (*_TABLES_BY_SPACE, *_TABLES_BY_ID):
        if column := _TABLES_BY_ID.get(table):
            bounds = (bound // (PAGE if column == "page" else 1) for bound in space.id_range)
            session.execute(f"DELETE FROM fpstore_{table} WHERE {column} BETWEEN ? AND ?", *bounds)
        else:
            session.execute(f"DELETE FROM fpstore_{table} WHERE space_id = ?", space.space_id)


def count_rows(session: Session, space: Space, table: str) -> int:
    query = f"SELECT count(*) FROM fpstore_{table} WHERE {_TABLES_BY_ID[table]} BETWEEN ? AND ?"
    return int(session.value(query, *space.id_range))


def drop_space(session: Session, space: Space) -> None:
    clear_tables(session, space)
    session.execute("DELETE FROM fpstore_spaces WHERE space_id = ?", space.space_id)
