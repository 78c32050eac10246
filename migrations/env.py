"""Runs the migrations in fpstore's own transaction, or in a new one for the `alembic` command."""

from alembic import context

from fpstore.storage import neighbours
from fpstore.storage.database import Database
from fpstore.storage.migrate import FORMAT, stored_format
from fpstore.storage.session import Session
from fpstore.storage.tables.schema import VERSION_TABLE
from fpstore.storage.tables.store_row import read_head
from fpstore.storage.tables.view_definitions import install_views, view_statements


def migrate(session: Session) -> None:
    for statement in session.schema_statements():
        session.execute(statement)
    was_outdated = stored_format(session) < FORMAT
    context.configure(
        connection=session.connection,
        version_table=VERSION_TABLE,
        version_table_schema=session.schema,
        session=session,
    )
    context.run_migrations()
    if was_outdated and stored_format(session) == FORMAT:
        install_views(session)
        if head := read_head(session):
            neighbours.close(session, head.source, view_statements(session.dialect))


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
