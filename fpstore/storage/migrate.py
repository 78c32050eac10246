"""The store's format: finding it, upgrading it and removing it."""

import re
import threading
from typing import Any

from sqlalchemy import Column, MetaData, String, Table
from sqlalchemy.schema import CreateIndex, CreateTable

from fpstore.model.errors import StoreError
from fpstore.model.source import Source
from fpstore.storage.neighbours import require_unpublished
from fpstore.storage.session import Session
from fpstore.storage.source.reader import reader_of
from fpstore.storage.tables import schema
from fpstore.storage.tables.schema import VERSION_TABLE
from fpstore.storage.tables.view_definitions import view_statements

# The newest migration's revision.
FORMAT = 2
# Alembic keeps the running migration in a global.
_alembic_lock = threading.Lock()


def include_name(name: str | None, type_: str, parent_names: Any) -> bool:
    """For `context.configure(include_name=...)`: keeps an application's autogenerate off our tables."""
    return type_ != "table" or not (name or "").startswith("fpstore_")


def known_format(revision: str | None) -> int:
    if revision and not (revision.isdecimal() and int(revision) <= FORMAT):
        raise StoreError(
            f"this store has format {revision}, from a newer release of fpstore; upgrade fpstore"
        )
    return int(revision or 0)


def stored_format(session: Session) -> int:
    """0 if there is no store. Raises if it is from a newer release."""
    if not session.columns_of(VERSION_TABLE):
        return 0
    if revision := session.value(f"SELECT version_num FROM {VERSION_TABLE}"):
        return known_format(revision)
    if session.columns_of(schema.store.name):
        raise EmptiedStore
    return 0


class EmptiedStore(StoreError):
    def __str__(self) -> str:
        return (
            "fpstore's tables are here without their rows, as after a restore that left those out;"
            " attach or init again, or uninstall"
        )


def upgrade(session: Session) -> int:
    """Bring the tables to today's format, or make them. Returns the format that they had."""
    try:
        found = stored_format(session)
    except EmptiedStore:
        drop_store(session)
        found = 0
    if found < FORMAT:
        require_unpublished(session)
    if not found:
        for statement in [*session.schema_statements(), *creation_statements(session)]:
            session.execute(statement)
    elif found < FORMAT:
        from alembic import command, config

        settings = config.Config(attributes={"session": session})
        settings.set_main_option("script_location", "fpstore.migrations:")
        with _alembic_lock:
            command.upgrade(settings, "head")
    return found


def creation_statements(session: Session) -> list[str]:
    """What `upgrade` runs where there is no store."""
    versions = Table(VERSION_TABLE, MetaData(), Column("version_num", String(32), primary_key=True))
    tables = [versions, *schema.metadata.tables.values()]
    indexes = sorted(
        (index for table in tables for index in table.indexes), key=lambda index: str(index.name)
    )
    definitions: list[CreateTable | CreateIndex] = [*map(CreateTable, tables), *map(CreateIndex, indexes)]
    return [
        *(str(definition.compile(session.connection)).strip() for definition in definitions),
        *(schema.ON_POSTGRESQL if session.dialect == "postgresql" else ()),
        f"INSERT INTO {VERSION_TABLE} VALUES ('{FORMAT}')",
        *view_statements(session.dialect).values(),
    ]


def drop_store(session: Session) -> None:
    """Remove the triggers, views and fpstore_* tables. The source's tables stay."""
    reader_of(session, Source()).drop_triggers()
    kinds = {name: kind for kind, name in session.own_objects()}
    for name in reversed(view_statements(session.dialect)):
        if kinds.get(name, "TABLE") != "TABLE":
            session.execute(f"DROP {kinds[name]} {name}")
    for name, kind in kinds.items():
        if kind == "TABLE" and re.fullmatch(r"fpstore_[a-z_]+", name):
            session.execute(f"DROP TABLE {name}")
