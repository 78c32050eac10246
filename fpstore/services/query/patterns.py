"""Patterns of every kind: straight from a view where there is one, or else read off the classes."""

from collections.abc import Iterator
from itertools import islice
from typing import Any, NamedTuple

from fpstore.analysis import class_index
from fpstore.analysis.class_index import Pattern
from fpstore.analysis.pattern_filter import PatternFilter
from fpstore.model.errors import InputError
from fpstore.model.listing import ItemsetListing
from fpstore.model.patterns import Items
from fpstore.services.query.cache import Cache
from fpstore.storage.session import Session
from fpstore.storage.tables import views
from fpstore.storage.tables.spaces import Space

KINDS = (*class_index.KINDS, "border")
# A few classes can hold more itemsets than memory does.
MOST_LISTED = 10_000_000


class ClassPattern(NamedTuple):
    """A closed pattern or a generator."""

    class_id: int
    items: Items
    size: int
    support: int
    frequency: float


def row_type(kind: str) -> Any:
    if kind not in KINDS:
        raise InputError(f"kind must be one of {', '.join(KINDS)}, not {kind!r}")
    return ClassPattern if kind in ("closed", "generators") else Pattern


def _selection(kind: str, where: PatternFilter) -> views.Selection:
    return views.Selection(kind, where.containing, where.min_size, where.max_size)


def streamed(
    session: Session, space: Space, cache: Cache, kind: str, where: PatternFilter, top: int | None
) -> Iterator[Any]:
    """Commonest first. The iterator needs no session, so a slow reader holds no transaction open."""
    with_class = row_type(kind) is ClassPattern
    if kind not in views.STORED_KINDS:
        return islice(cache.class_index(session, space).patterns(kind, where), top)
    rows, total = list(views.read_patterns(session, space, _selection(kind, where), top)), space.transactions
    if with_class:
        return (ClassPattern(i, items, size, support, support / total) for items, size, support, i in rows)
    return (Pattern.counted(items, support, total) for items, _, support in rows)


def listed(
    session: Session, space: Space, cache: Cache, kind: str, where: PatternFilter, top: int | None
) -> ItemsetListing[Any]:
    if kind == "all" and top is None and (total := count(session, space, cache, kind, where)) > MOST_LISTED:
        raise InputError(f"there are {total:,} such itemsets; use iter_patterns, top or a filter")
    return ItemsetListing(
        row_type(kind), streamed(session, space, cache, kind, where, top), space.transactions
    )


def count(session: Session, space: Space, cache: Cache, kind: str, where: PatternFilter) -> int:
    row_type(kind)
    if kind in views.STORED_KINDS:
        return views.count_patterns(session, space, _selection(kind, where))
    return cache.class_index(session, space).count(kind, where)
