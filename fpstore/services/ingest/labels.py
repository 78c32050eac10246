"""`label`: display names for item codes, copied from a table."""

from fpstore.files.labels import commonest_labels
from fpstore.model.errors import InputError
from fpstore.services.state.context import Context
from fpstore.storage.session import Session
from fpstore.storage.source.catalogue import CatalogueReader
from fpstore.storage.source.labels import counts_in_source, counts_in_table
from fpstore.storage.source.reader import reader_of
from fpstore.storage.tables.labels import save_labels
from fpstore.storage.tables.spaces import Space


def copy_labels(context: Context, column: str, table: str | None, item: str | None) -> int:
    """For the context's space, and all that have the store's own items if it has."""

    def read(session: Session, space: Space) -> tuple[int, dict[tuple[str, str], int]]:
        reader, source = reader_of(session, context.source), context.source
        if not source.is_attached and not (table and item):
            raise InputError("this store is not attached, so name the labels' `table` and its `item` column")
        reader.health()
        if CatalogueReader(reader, space.settings.items).has_labels:
            raise InputError(
                f"syncs keep these names current from {source.label}; attach again to change that"
            )
        codes = reader.layout.cells(space.settings.items)[0].column
        if table:
            return space.hierarchy, counts_in_table(
                session, reader.describe(table), item or codes.name, column
            )
        return space.hierarchy, counts_in_source(session, reader.queries, item or codes.full_name, column)

    # Two transactions, so that no lock is held while a large table is read.
    hierarchy, counts = context.read(read)
    labels = commonest_labels(counts)
    context.database.run("write", lambda session: save_labels(session, labels, hierarchy))
    return len(labels)
