"""The store's format: finding it, upgrading it and removing it."""

import re
from typing import Any

from fpstore.model.errors import StoreError
from fpstore.storage.session import Session
from fpstore.storage.templates import sql_text, statements

# The newest migration's revision.
FORMAT = 1
VERSION_TABLE = "fpstore_alembic_version"


def include_name(name: str | None, type_: str, parent_names: Any) -> bool:
    """For `context.configure(include_name=...)`: keeps an application's autogenerate off our tables."""
    return type_ != "table" or not (name or "").startswith("fpstore_")


def stored_format(session: Session) -> int:
    """0 if there is no store. Raises if it is from a newer release."""
    revision = session.has_table(VERSION_TABLE) and session.value(f"SELECT version_num FROM {VERSION_TABLE}")
    if revision and not (revision.isdecimal() and int(revision) <= FORMAT):
        raise StoreError(
            f"this store has format {revision}, from a newer release of fpstore; upgrade fpstore"
        )
    return int(revision or 0)


def upgrade(session: Session) -> int:
    """Bring the tables to today's format. Returns the format that they had."""
    if (found := stored_format(session)) < FORMAT:
        from alembic import command, config

        settings = config.Config(attributes={"session": session})
        settings.set_main_option("script_location", "fpstore.migrations:")
        command.upgrade(settings, "head")
    return found


def _view_names() -> list[str]:
    return re.findall(r"^CREATE VIEW (\w+)", sql_text("views.sql"), re.M)


def drop_views(session: Session) -> None:
    if stored_format(session):
        present = session.own_objects()
        for name in reversed(_view_names()):
            if ("VIEW", name) in present:
                session.execute(f"DROP VIEW {name}")


def install_views(session: Session) -> None:
    for statement in statements("views.sql", dialect=session.dialect):
        session.execute(statement)


def drop_store(session: Session) -> None:
    """Remove the triggers, views and fpstore_* tables. The source table stays."""
    session.drop_triggers()
    drop_views(session)
    for kind, name in session.own_objects():
        if kind == "TABLE" and re.fullmatch(r"fpstore_[a-z_]+", name):
            session.execute(f"DROP TABLE {name}")
