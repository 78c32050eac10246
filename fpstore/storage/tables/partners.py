"""One row for each item that has partners: its support, its list and its bound (engine/partners.py)."""

from collections.abc import Iterator, Sequence

import orjson

from fpstore.storage.session import ROWS_AT_A_TIME, Session
from fpstore.storage.tables.spaces import Space
from fpstore.storage.writes import Row, Writer

_INSERT = "INSERT INTO fpstore_partners (space_id, item_id, item, support, bound, entries)"
_OR_UPDATE = (
    "ON CONFLICT (space_id, item_id) DO UPDATE"
    " SET support = excluded.support, bound = excluded.bound, entries = excluded.entries"
)


def read_lists(session: Session, space: Space, items: Sequence[int] | None = None) -> Iterator[Row]:
    """(item id, support, bound, entries) of these items, or of all. Entries that cannot be read are None."""
    query = "SELECT item_id, support, bound, entries FROM fpstore_partners WHERE space_id = ?"
    if items is None:
        rows = session.rows(query, space.space_id)
    else:
        rows = session.among(f"{query} AND item_id IN (?)", items, space.space_id)
    return ((*row[:3], _parsed(row[3])) for row in rows) if session.dialect == "sqlite" else iter(rows)


def _parsed(entries: str) -> list[int] | None:
    try:
        return orjson.loads(entries)
    except orjson.JSONDecodeError:
        return None


def put_lists(writer: Writer, session: Session, space: Space, rows: list[Row]) -> None:
    """A row is (item id, item, support, bound, entries between the dialect's brackets)."""
    if session.dialect == "sqlite":
        for row in rows:
            writer.write(f"{_INSERT} VALUES (?, ?, ?, ?, ?, ?) {_OR_UPDATE}", space.space_id, *row)
        return
    for start in range(0, len(rows), ROWS_AT_A_TIME):
        ids, items, supports, bounds, entries = zip(*rows[start : start + ROWS_AT_A_TIME], strict=True)
        writer.write(
            f"{_INSERT} SELECT ?, item_id, item, support, bound, entries::bigint[]"
            " FROM unnest(?::text[], ?::int[], ?::int[], ?::int[], string_to_array(?, ' '))"
            f" AS given (item, item_id, support, bound, entries) {_OR_UPDATE}",
            space.space_id,
            *session.encoding.basket_literals([list(items)]),
            *(f"{{{orjson.dumps(numbers).decode()[1:-1]}}}" for numbers in (ids, supports, bounds)),
            " ".join(entries),
        )


def delete_lists(writer: Writer, space: Space, items: Sequence[int]) -> None:
    writer.write_among(
        "DELETE FROM fpstore_partners WHERE space_id = ? AND item_id IN (?)", items, space.space_id
    )


def read_ranks(session: Session, space: Space) -> list[Row]:
    query = "SELECT item, rank, support, item_support FROM fp_bought_together WHERE space = ?"
    return session.rows(query, space.name)
