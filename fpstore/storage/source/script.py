"""The parts of the SQL script that a dry run prints."""

import secrets
from collections.abc import Mapping, Sequence
from typing import Any

from fpstore.storage.session import GIVE_WAY, Session, quoted


def opening(session: Session) -> list[str]:
    if session.dialect == "sqlite":
        return ["PRAGMA journal_mode = WAL", "BEGIN IMMEDIATE"]
    path = f"SET LOCAL search_path = {quoted(session.schema or '')}"
    return ["BEGIN", GIVE_WAY, *session.schema_statements(), path]


def insertion(session: Session, table: str, row: Mapping[str, Any]) -> str:
    return f"INSERT INTO {table} ({', '.join(row)})\nVALUES ({', '.join(map(session.literal, row.values()))})"


def source_change(session: Session, stored: str) -> str:
    """The new token makes a sync that is running start again."""
    lock = "LOCK TABLE fpstore_lock IN EXCLUSIVE MODE;\n" if session.dialect == "postgresql" else ""
    values = f"source = {session.literal(stored)}, fingerprint = NULL, token = '{secrets.token_hex(16)}'"
    return f"{lock}UPDATE fpstore_store SET {values}"


def joined(sections: Mapping[str, Sequence[str]], advice: Sequence[str]) -> str:
    parts = [
        f"-- {title}\n" + "".join(f"{sql};\n\n" for sql in body) for title, body in sections.items() if body
    ]
    # Names can hold line breaks, which would end the comment.
    return "".join(parts) + "COMMIT;\n" + "".join(f"-- {line}\n" for line in "\n".join(advice).splitlines())
