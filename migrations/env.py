"""Runs the migrations in fpstore's own transaction, or in a new one for the `alembic` command."""

from alembic import context

from fpstore.storage.database import Database
from fpstore.storage.migrate import VERSION_TABLE, drop_views, install_views, stored_format
from fpstore.storage.session import Session


def migrate(session: Session) -> None:
    # Views are today's, so they are absent while the tables are not.
    drop_views(session)
    context.configure(
        connection=session.connection, version_table=VERSION_TABLE, version_table_schema=session.schema
    )
    context.run_migrations()
    if stored_format(session):
        install_views(session)


if "session" in context.config.attributes:
    migrate(context.config.attributes["session"])
else:
    options = context.get_x_argument(as_dictionary=True)
    target = options.get("db") or context.config.get_main_option("sqlalchemy.url", "")
    with Database(target, options.get("schema"), create=True) as database, database.writing() as own_session:
        migrate(own_session)
