"""Which of the source's baskets a supposed edit would touch.

Numbers are written into these statements, since a user's filter may hold a `?` of its own.
"""

from collections.abc import Sequence

from fpstore.model.source import Key
from fpstore.storage.session import Session
from fpstore.storage.source.reader import Selection, SourceReader


def _keys(session: Session, basket_query: str, condition: str) -> list[Key]:
    found = f"WITH fpstore_found (basket, items, micros) AS ({basket_query})"
    return [key for (key,) in session.rows(f"{found} SELECT basket FROM fpstore_found WHERE {condition}")]


def between(reader: SourceReader, start: int, end: int) -> list[Key]:
    """From one time up to, but not including, another."""
    return _keys(
        reader.session, reader.basket_query([Selection()]), f"micros >= {start:d} AND micros < {end:d}"
    )


def filtered_out(reader: SourceReader, where: str, keys: Sequence[Key]) -> list[Key]:
    """Those of these baskets that a space's filter does not admit."""
    among = f"IN ({', '.join(map(str, keys))})" if all(type(key) is int for key in keys) else None
    admitted = set(_keys(reader.session, reader.basket_query([Selection(where)], among), "items IS NOT NULL"))
    return [key for key in keys if key not in admitted]
