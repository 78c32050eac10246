"""The columns that loads add to `transactions`: customers, amounts of money and the user's own."""

import re
from collections.abc import Mapping
from typing import Literal, NamedTuple

from fpstore.model.baskets import ITEM_VALUES, LAST_AT
from fpstore.model.errors import InputError
from fpstore.storage.session import Session, quoted

Kind = Literal["text", "number", "json", "time"]

_TYPES = {
    "sqlite": {"text": "TEXT", "number": "NUMERIC", "json": "TEXT", "time": "TEXT"},
    "postgresql": {"text": "text", "number": "numeric", "json": "jsonb", "time": "timestamptz"},
}
_COLUMN_TYPES = {
    "sqlite": "SELECT name, type FROM pragma_table_info('transactions')",
    "postgresql": "SELECT attname::text, format_type(atttypid, NULL) FROM pg_attribute"
    " WHERE attrelid = 'transactions'::regclass AND attnum > 0 AND NOT attisdropped",
}
# Ours, then SQLite's and PostgreSQL's own.
_TAKEN = {"tid", "items", "occurred_at", "source_key", ITEM_VALUES, LAST_AT, "rowid", "oid", "_rowid_"}
_TAKEN |= {"tableoid", "xmin", "cmin", "xmax", "cmax", "ctid"}
# PostgreSQL would cut a longer name short.
_NAME_BYTES = 63


class ExtraColumn(NamedTuple):
    sql: str  # its name, quoted
    type: str

    @property
    def holds_numbers(self) -> bool:
        return bool(re.search("int(?!erval)|numeric|decimal|real|double|float", self.type, re.IGNORECASE))


def ensure(session: Session, wanted: Mapping[str, Kind]) -> dict[str, ExtraColumn]:
    """Add those of the columns that are missing. Names match in any letter case."""
    if not wanted:
        return {}
    stored = {name.lower(): (name, type) for name, type in session.rows(_COLUMN_TYPES[session.dialect])}
    columns: dict[str, ExtraColumn] = {}
    for name, kind in wanted.items():
        is_twin = name.lower() in map(str.lower, columns)
        if is_twin or (name.lower() in _TAKEN and kind in ("text", "number")):
            raise InputError(f"`keep` cannot take {name!r}, since that name is in use; rename the column")
        if len(name.encode()) > _NAME_BYTES or "\0" in name:
            raise InputError(f"`keep` takes names of up to {_NAME_BYTES} bytes, not {name[:70]!r}")
        own_name, type = stored.get(
            name.lower(), (_as_unquoted(session, name), _TYPES[session.dialect][kind])
        )
        columns[name] = ExtraColumn(_sql_name(session, own_name), type)
        if name.lower() not in stored:
            session.execute(f"ALTER TABLE transactions ADD COLUMN {columns[name].sql} {type}")
    return columns


def _as_unquoted(session: Session, name: str) -> str:
    """PostgreSQL reads Country, in a condition, as country."""
    return (
        name.lower() if session.dialect == "postgresql" and name.isascii() and name.isidentifier() else name
    )


def _sql_name(session: Session, name: str) -> str:
    if session.dialect == "postgresql" and "?" in name:
        # The session would take it for a parameter.
        return "U&" + quoted(name.replace("\\", "\\\\").replace("?", "\\003F"))
    return quoted(name)
