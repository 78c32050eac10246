"""Reading fpstore's own table a column at a time, which spares a Python tuple for each basket."""

from collections.abc import Iterator
from typing import NamedTuple

from fpstore.storage.session import ROWS_AT_A_TIME
from fpstore.storage.source.queries import Scope
from fpstore.storage.source.reader import SourceReader
from fpstore.storage.tables.block_format import HIGHEST, LOWEST, NO_TIME

# A primary key with no index of its own is the row's address, and so an integer.
_HAS_INTEGER_KEYS = (
    "SELECT 1 FROM pragma_table_info('transactions') WHERE name = 'tid' AND pk"
    " AND NOT EXISTS (SELECT 1 FROM pragma_index_list('transactions') WHERE origin = 'pk')"
)


class Bulk(NamedTuple):
    """The baskets that meet `condition`: keys and times between commas, and JSON arrays between NULs.

    Old releases of SQLite cut `items` at the first NUL, so check that it holds `size` arrays.
    """

    condition: str
    size: int
    keys: str
    times: str
    items: bytes


def can_read_in_bulk(reader: SourceReader) -> bool:
    session = reader.session
    return (
        session.dialect == "sqlite"
        and not reader.source.is_attached
        and bool(session.rows(_HAS_INTEGER_KEYS))
    )


def in_bulk(reader: SourceReader) -> Iterator[Bulk]:
    queries, first = reader.queries, LOWEST
    key, cells = queries.key[0].sql, queries.layout.cells(None)
    while first <= HIGHEST:
        rows = queries.baskets(cells, [None], Scope(f"{key} >= {first}"))
        size, last, *columns = reader.session.rows(
            f"WITH part (key, items, time) AS ({rows} ORDER BY 1 LIMIT {ROWS_AT_A_TIME})"
            f" SELECT count(*), max(key), group_concat(key), group_concat(coalesce(time, {NO_TIME})),"
            " CAST(group_concat(coalesce(items, 'null'), char(0)) AS BLOB) FROM part"
        )[0]
        if not size:
            return
        yield Bulk(f"{key} BETWEEN {first} AND {last}", size, *columns)
        first = last + 1
