"""Making a store over the tables that the user already has."""

from collections.abc import Mapping
from typing import Any, Unpack

from fpstore.api.store import Store, opened
from fpstore.model.options import Names, check_options, picked
from fpstore.model.settings import DEFAULT_SPACE, KeepingOptions, Settings
from fpstore.model.source import Source, SourceOptions
from fpstore.services.admin.attach import attach as attach_source
from fpstore.services.admin.dry_run import attach_script
from fpstore.services.state.context import Context, Progress
from fpstore.storage.database import Database, Target


class AttachOptions(SourceOptions, KeepingOptions, total=False):
    pass


def attach(
    db: Target,
    table: str,
    basket: Names,
    item: Names | None = None,
    time: str | None = None,
    where: str | None = None,
    space: str = DEFAULT_SPACE,
    *,
    schema: str | None = None,
    progress: Progress | None = None,
    scheduler: object = None,
    subscribers_ready: bool = False,
    **options: Unpack[AttachOptions],
) -> Store:
    """Make a store over a table of order lines and the tables joined to it.

    Attaching again adds a space, or with other options and a space that exists, changes the source of all.
    """
    check_options(options, AttachOptions)
    named = {"table": table, "basket": basket, "item": item, "time": time, "where": where}
    source, settings = Source.parse(named | picked(options, SourceOptions)), _settings(options)
    database = Database(db, schema, create=True, must_exist=True, subscribers_ready=subscribers_ready)
    context = Context(database, space, progress, scheduler)
    return opened(context, lambda: attach_source(context, source, settings))


def attach_sql(
    db: Target,
    source: Source,
    space: str,
    schema: str | None,
    subscribers_ready: bool,
    options: Mapping[str, Any],
) -> str:
    """The SQL that `attach` would run. Changes nothing."""
    settings = _settings(options)
    with Database(db, schema, create=True, must_exist=True, subscribers_ready=subscribers_ready) as database:
        return attach_script(Context(database, space), source, settings)


def _settings(options: Mapping[str, Any]) -> dict[str, Any]:
    given = {name: value for name, value in picked(options, KeepingOptions).items() if value is not None}
    # Refuses a wrong one before the database is opened.
    Settings().replaced(given)
    return given
