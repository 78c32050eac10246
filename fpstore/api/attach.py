"""Making a store over the tables that the user already has."""

from typing import Any

from fpstore.api.store import Store, opened
from fpstore.model.settings import DEFAULT_SPACE, Settings
from fpstore.model.source import Source
from fpstore.services.admin.attach import attach as attach_source
from fpstore.services.admin.dry_run import attach_script
from fpstore.services.state.context import Context, Progress
from fpstore.storage.database import Database, Target


def attach(
    db: Target,
    table: str,
    basket: str,
    item: str,
    time: str | None = None,
    where: str | None = None,
    space: str = DEFAULT_SPACE,
    *,
    schema: str | None = None,
    progress: Progress | None = None,
    scheduler: Any = None,
    **settings: Any,
) -> Store:
    """Make a store over an existing table that has one row for each item of each basket."""
    source, checked = Source(table, basket, item, time, where), Settings().replaced(settings)
    context = Context(Database(db, schema, create=True, must_exist=True), space, progress, scheduler)
    return opened(context, lambda: attach_source(context, source, checked))


def attach_sql(db: Target, source: Source, space: str, schema: str | None = None, **settings: Any) -> str:
    """The SQL that `attach` would run. Changes nothing."""
    checked = Settings().replaced(settings)
    with Database(db, schema, create=True, must_exist=True) as database:
        return attach_script(Context(database, space), source, checked)
