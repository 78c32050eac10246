"""`label`: display names for item codes, copied from a table."""

from fpstore.files.labels import commonest_labels
from fpstore.model.errors import InputError
from fpstore.services.handle import Handle
from fpstore.storage.items import save_labels
from fpstore.storage.session import Session
from fpstore.storage.source_labels import label_counts


def copy_labels(handle: Handle, column: str, table: str | None, item: str | None) -> int:
    def read(session: Session) -> dict[tuple[str, str], int]:
        source = handle.head(session).source
        if source.item is None and not (table and item):
            raise InputError("this store is not attached, so name the labels' table and its item column")
        attached = ".".join(filter(None, (source.schema, source.table)))
        return label_counts(session, table or attached, item or source.item or "", column)

    # Two transactions, so that no lock is held while a large table is read.
    labels = commonest_labels(handle.database.run("read", read))
    handle.database.run("write", lambda session: save_labels(session, labels))
    return len(labels)
