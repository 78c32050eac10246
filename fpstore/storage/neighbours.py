"""Keeping a store from harming what else is in a PostgreSQL database: its privacy and its replication."""

import secrets
from collections.abc import Iterable

from fpstore.model.errors import InputError
from fpstore.model.source import Source
from fpstore.storage.session import Session
from fpstore.storage.source.checks import qualified_tables
from fpstore.storage.templates import statements


def closing_statements(session: Session, source: Source, views: Iterable[str]) -> list[str]:
    """What takes back the access that default privileges gave to our tables and to these views."""
    if session.dialect != "postgresql":
        return []
    return statements(
        "postgresql/close.sql",
        quote=f"$q{secrets.token_hex(4)}$",
        sources=[
            f"to_regclass({session.literal(name)})" for name in qualified_tables(source, session.schema)
        ],
        views=list(map(session.literal, views)),
    )


def close(session: Session, source: Source, views: Iterable[str] = ()) -> None:
    for statement in closing_statements(session, source, views):
        session.execute(statement)


def require_unpublished(session: Session) -> None:
    """A subscriber that lacks a published table stops at its first row, and dropping the table is no cure."""
    if session.dialect != "postgresql" or session.known.subscribers_ready:
        return
    query = "SELECT pubname::text FROM pg_publication p WHERE puballtables"
    # PostgreSQL 14 cannot publish a schema.
    if session.driver.info.server_version >= 150000:
        query += (
            " OR p.oid IN (SELECT pnpubid FROM pg_publication_namespace"
            f" JOIN pg_namespace n ON n.oid = pnnspid WHERE nspname = {session.literal(session.schema)})"
        )
    if publication := session.value(query):
        raise InputError(
            f"the publication {publication!r} would take in fpstore's new tables, and stop every"
            " subscriber that lacks them; keep the store in a `schema` that is not published, or make the"
            " tables on the subscribers first and give `subscribers_ready=True`"
        )
