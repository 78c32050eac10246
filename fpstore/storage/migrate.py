"""The store's format: finding it, upgrading it and removing it."""

import io
import re
import threading
from typing import Any

from fpstore.model.errors import StoreError
from fpstore.storage.session import Session
from fpstore.storage.templates import statements

# The newest migration's revision.
FORMAT = 1
VERSION_TABLE = "fpstore_alembic_version"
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
    if not session.has_table(VERSION_TABLE):
        return 0
    return known_format(session.value(f"SELECT version_num FROM {VERSION_TABLE}"))


def _run_alembic(session: Session, script: io.StringIO | None = None) -> None:
    from alembic import command, config

    settings = config.Config(attributes={"session": session}, output_buffer=script)
    settings.set_main_option("script_location", "fpstore.migrations:")
    with _alembic_lock:
        command.upgrade(settings, "head", sql=script is not None)


def upgrade(session: Session) -> int:
    """Bring the tables to today's format. Returns the format that they had."""
    if (found := stored_format(session)) < FORMAT:
        _run_alembic(session)
    return found


def creation_statements(session: Session) -> list[str]:
    """What `upgrade` would run where there is no store."""
    _run_alembic(session, script := io.StringIO())
    tables = [part.strip() for part in script.getvalue().split(";\n\n") if part.strip()]
    return [*tables, *view_statements(session.dialect).values()]


def view_statements(dialect: str) -> dict[str, str]:
    """By name, each after the views that it reads."""
    return {statement.split()[2]: statement for statement in statements("views.sql", dialect=dialect)}


def missing_views(session: Session) -> dict[str, str]:
    present = session.own_objects()
    return {
        name: sql for name, sql in view_statements(session.dialect).items() if ("VIEW", name) not in present
    }


def drop_views(session: Session) -> None:
    if stored_format(session):
        missing = missing_views(session)
        for name in reversed(view_statements(session.dialect)):
            if name not in missing:
                session.execute(f"DROP VIEW {name}")


def install_views(session: Session, only_missing: bool = False) -> None:
    """An application's view with the name of one of ours makes a full install fail."""
    for statement in (missing_views(session) if only_missing else view_statements(session.dialect)).values():
        session.execute(statement)


def drop_store(session: Session) -> None:
    """Remove the triggers, views and fpstore_* tables. The source table stays."""
    session.drop_triggers()
    drop_views(session)
    for kind, name in session.own_objects():
        if kind == "TABLE" and re.fullmatch(r"fpstore_[a-z_]+", name):
            session.execute(f"DROP TABLE {name}")
