"""`label`: display names for item codes, copied from a table."""

from fpstore.files.labels import commonest_labels
from fpstore.model.errors import InputError
from fpstore.services.state.context import Context
from fpstore.storage.session import Session
from fpstore.storage.source.labels import label_counts
from fpstore.storage.tables.labels import save_labels


def copy_labels(context: Context, column: str, table: str | None, item: str | None) -> int:
    def read(session: Session) -> dict[tuple[str, str], int]:
        source = context.head(session).source
        if source.item is None and not (table and item):
            raise InputError("this store is not attached, so name the labels' table and its item column")
        attached = ".".join(filter(None, (source.schema, source.table)))
        return label_counts(session, table or attached, item or source.item or "", column)

    # Two transactions, so that no lock is held while a large table is read.
    labels = commonest_labels(context.database.run("read", read))
    context.database.run("write", lambda session: save_labels(session, labels))
    return len(labels)
