"""Runs the migrations in fpstore's own transaction, or in a new one for the `alembic` command."""

from typing import Any

from alembic import context

from fpstore.storage.database import Database
from fpstore.storage.migrate import FORMAT, VERSION_TABLE, drop_views, install_views, stored_format
from fpstore.storage.session import Session


def migrate(session: Session) -> None:
    place: dict[str, Any] = {"version_table": VERSION_TABLE, "version_table_schema": session.schema}
    if context.is_offline_mode():
        context.configure(dialect_name=session.dialect, literal_binds=True, transactional_ddl=False, **place)
        context.run_migrations()
        return
    for statement in session.schema_statements():
        session.execute(statement)
    # Views are today's, so they are absent while the tables are not.
    if outdated := stored_format(session) < FORMAT:
        drop_views(session)
    context.configure(connection=session.connection, **place)
    context.run_migrations()
    if outdated and stored_format(session) == FORMAT:
        install_views(session)


if "session" in context.config.attributes:
    migrate(context.config.attributes["session"])
else:
    options = context.get_x_argument(as_dictionary=True)
    target = options.get("db") or context.config.get_main_option("sqlalchemy.url", "")
    with (
        Database(target, options.get("schema"), create=True) as database,
        database.transaction("install") as own_session,
    ):
        migrate(own_session)
