"""fpstore_triggers: what the triggers were when they were installed, against which fp_status checks them."""

from collections.abc import Callable, Sequence

from fpstore.storage.session import Session

# A table, the name of a trigger or of something that the triggers rely on, and its definition.
Record = tuple[str, str, str]


def recording(records: Sequence[Record], literal: Callable[[str], str]) -> list[str]:
    rows = ",\n".join(f"({', '.join(map(literal, record))})" for record in records)
    return [
        "DELETE FROM fpstore_triggers",
        f"INSERT INTO fpstore_triggers (table_name, name, definition) VALUES\n{rows}",
    ]


def is_recorded(session: Session, records: Sequence[Record]) -> bool:
    """Only for a store whose triggers are there, and so its tables too."""
    return set(records) == set(session.rows("SELECT table_name, name, definition FROM fpstore_triggers"))
