"""Which of the source's baskets a supposed edit would touch.

Numbers are written into these statements, since a user's filter may hold a `?` of its own.
"""

from collections.abc import Sequence

from fpstore.model.source import Key, Source
from fpstore.storage.session import Session


def _keys(session: Session, basket_query: str, condition: str) -> list[Key]:
    found = f"WITH fpstore_found (basket, items, micros) AS ({basket_query})"
    return [key for (key,) in session.rows(f"{found} SELECT basket FROM fpstore_found WHERE {condition}")]


def between(session: Session, source: Source, start: int, end: int) -> list[Key]:
    """From one time up to, but not including, another."""
    return _keys(session, session.basket_query(source, [None]), f"micros >= {start:d} AND micros < {end:d}")


def filtered_out(session: Session, source: Source, where: str, keys: Sequence[Key]) -> list[Key]:
    """Those of these baskets that a space's filter does not admit."""
    among = f"IN ({', '.join(map(str, keys))})" if all(type(key) is int for key in keys) else None
    admitted = set(_keys(session, session.basket_query(source, [where], among), "items IS NOT NULL"))
    return [key for key in keys if key not in admitted]
