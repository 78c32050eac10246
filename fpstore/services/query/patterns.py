"""Patterns of every kind: straight from a view where there is one, or else read off the classes."""

import sys
from collections.abc import Callable, Iterator
from itertools import chain, islice
from typing import Any, Literal, NamedTuple, get_args

from fpstore.analysis.class_index import ClassIndex, Pattern
from fpstore.analysis.pattern_filter import PatternFilter
from fpstore.model.errors import InputError
from fpstore.model.findings import DampedPattern
from fpstore.model.listing import ItemsetListing
from fpstore.model.patterns import Items
from fpstore.services.query.cache import Cache
from fpstore.services.query.names import named
from fpstore.storage.session import Session
from fpstore.storage.tables import views
from fpstore.storage.tables.spaces import Space
from fpstore.storage.tables.views import ClassPart

ClassKind = Literal["closed", "generators"]
OtherKind = Literal["maximal", "all", "border"]
Kind = Literal[ClassKind, OtherKind]
KINDS: tuple[str, ...] = get_args(Kind)
# A few classes can hold more itemsets than memory does.
MOST_LISTED = 10_000_000


class ClassPattern(NamedTuple):
    """A closed pattern or a generator."""

    class_id: int
    items: Items
    size: int
    support: int
    frequency: float


# Lists the patterns of one kind by their damped support.
Damped = Callable[[Session, Space, str, PatternFilter], Iterator[DampedPattern]]


class PatternQuery(NamedTuple):
    kind: str
    where: PatternFilter
    top: int | None = None
    damped: Damped | None = None


def row_type(kind: str, is_damped: bool = False) -> Any:
    if kind not in KINDS:
        raise InputError(f"kind must be one of {', '.join(KINDS)}, not {kind!r}")
    return DampedPattern if is_damped else ClassPattern if kind in get_args(ClassKind) else Pattern


def _selection(kind: str, where: PatternFilter) -> views.Selection:
    return views.Selection(kind, where.containing, where.min_size, where.max_size)


def _index_for(
    session: Session, space: Space, cache: Cache, where: PatternFilter, top: int | None = None
) -> ClassIndex:
    """With `top`, of just enough of the commonest classes to hold that many itemsets."""
    closed, wanted = views.Selection("closed", where.containing, where.min_size, None), top
    while top and wanted and wanted < space.classes:
        commonest = list(views.read_patterns(session, space, closed, wanted))
        least = commonest[-1][2] if commonest else space.transactions + 1
        index = cache.class_index(session, space, ClassPart(where.containing, least))
        if len(commonest) < wanted or sum(1 for _ in islice(index.patterns("all", where), top)) == top:
            return index
        wanted *= 16
    return cache.class_index(session, space, ClassPart(where.containing or ()))


def streamed(session: Session, space: Space, cache: Cache, query: PatternQuery) -> Iterator[Any]:
    """Commonest first. The iterator needs no session, so a slow reader holds no transaction open."""
    kind, where, top, damped = query
    with_class, top = row_type(kind) is ClassPattern, top and min(top, sys.maxsize)
    if damped:
        return islice(damped(session, space, kind, where), top)
    if kind not in views.STORED_KINDS:
        index = _index_for(session, space, cache, where, top if kind == "all" else None)
        return islice(index.patterns(kind, where), top)
    rows, total = list(views.read_patterns(session, space, _selection(kind, where), top)), space.transactions
    if with_class:
        return (ClassPattern(i, items, size, support, support / total) for items, size, support, i in rows)
    return (Pattern.counted(items, support, total) for items, _, support in rows)


def listed(session: Session, space: Space, cache: Cache, query: PatternQuery) -> ItemsetListing[Any]:
    if query.top is None:
        _refuse_too_many(session, space, cache, query)
    rows, kind_of_row = streamed(session, space, cache, query), row_type(query.kind, bool(query.damped))
    found: ItemsetListing[Any] = ItemsetListing(kind_of_row, rows, space.transactions)
    return named(session, space.name, found, chain.from_iterable(row.items for row in found))


def _refuse_too_many(session: Session, space: Space, cache: Cache, query: PatternQuery) -> None:
    """Damped patterns are among the frequent ones, and can only be counted one by one."""
    if query.kind == "all" or (query.kind == "maximal" and space.settings.max_size):
        total = count(session, space, cache, query._replace(damped=None))
        if total > MOST_LISTED:
            raise InputError(f"there are {total:,} such itemsets; use iter_patterns, top or a filter")


def count(session: Session, space: Space, cache: Cache, query: PatternQuery) -> int:
    kind, where, _, damped = query
    row_type(kind)
    if damped:
        _refuse_too_many(session, space, cache, query)
        return sum(1 for _ in damped(session, space, kind, where))
    if kind in views.STORED_KINDS:
        return views.count_patterns(session, space, _selection(kind, where))
    return _index_for(session, space, cache, where).count(kind, where)
