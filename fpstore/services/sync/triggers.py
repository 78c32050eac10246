"""Putting the triggers on the source, and checking that it can be read well."""

from fpstore.model.errors import InputError
from fpstore.model.source import Source
from fpstore.storage.session import Session, quoted
from fpstore.storage.source import filters as source_filters
from fpstore.storage.source import queue
from fpstore.storage.source.reader import Selection, reader_of


def install_triggers(session: Session, source: Source) -> None:
    """Install or mend them. The marker makes the next sync compare the whole source."""
    for statement in reader_of(session, source).trigger_statements():
        session.execute(statement)
    queue.add_marker(session)


def check_filter(session: Session, source: Source, where: str | None) -> None:
    """Refuse an SQL condition, or the source's own, that the database cannot run or that could go stale."""
    if not (where or source.where):
        return
    try:
        query = reader_of(session, source).basket_query([Selection(where)], "IS NULL AND 1 = 0")
        session.rows(f"SELECT 1 FROM ({query}) AS tried")
        for condition in filter(None, (where, source.where)):
            _require_row_alone(session, source, condition)
    except session.driver_error as error:
        if session.is_busy(error):
            raise
        raise InputError(f"the where condition does not work: {str(error).splitlines()[0]}") from None


def _require_row_alone(session: Session, source: Source, condition: str) -> None:
    if source_filters.reads_the_clock(condition):
        fault = "reads the clock or chance; for recent baskets, use a window"
    elif source_filters.reads_other_rows(session, source, condition):
        fault = "reads other rows; list their values in the condition, or keep them in a column"
    else:
        return
    raise InputError(f"the where condition would go stale, because it {fault}")


def index_advice(session: Session, source: Source) -> str | None:
    health = reader_of(session, source).health()
    if health.indexed:
        return None
    target = f"{quoted(f'{source.table}_{source.basket}_idx')} ON "
    if source.schema:
        target = f"{'' if health.partitioned else 'CONCURRENTLY '}{target}{quoted(source.schema)}."
    return (
        f"{source.table} has no index on {source.basket}, so each sync reads all of it."
        f" Add one: CREATE INDEX {target}{quoted(source.table)} ({quoted(source.basket)});"
    )
