"""COPY of columns of text, spelled a column at a time. The driver's own way goes a row at a time."""

from collections.abc import Mapping, Sequence
from itertools import repeat

from fpstore.storage.postgresql.statements import PostgresqlSession

_ESCAPES = {"\\": "\\\\", "\t": "\\t", "\n": "\\n", "\r": "\\r"}


def copy_texts(
    session: PostgresqlSession, table: str, columns: Mapping[str, Sequence[str | None] | str]
) -> None:
    """A column that is one text has it in every row. At least one is a list."""
    cells = [
        repeat(*_escaped([texts])) if isinstance(texts, str) else _escaped(texts)
        for texts in columns.values()
    ]
    session.send_held()
    with session.driver.cursor().copy(f"COPY {table} ({', '.join(columns)}) FROM STDIN") as copy:
        copy.write("\n".join(map("\t".join, zip(*cells, strict=False))) + "\n")


def _escaped(texts: Sequence[str | None]) -> list[str]:
    whole = "".join(filter(None, texts))
    if not any(special in whole for special in _ESCAPES):
        return ["\\N" if text is None else text for text in texts]
    table = str.maketrans(_ESCAPES)
    return ["\\N" if text is None else text.translate(table) for text in texts]
