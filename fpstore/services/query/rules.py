"""Rules: from the stored ones where the space keeps them, or else from the classes."""

from collections.abc import Iterable, Iterator
from dataclasses import replace
from fractions import Fraction
from typing import cast

from fpstore.analysis.rule_query import DEFAULT_CONFIDENCE, CountedRule, Rule, RuleQuery
from fpstore.analysis.rule_search import derived_rules, promising_consequents, searched
from fpstore.analysis.rule_selection import RuleSelection
from fpstore.model.listing import RuleListing
from fpstore.model.settings import as_ratio_of_counts
from fpstore.model.threshold import MAX_COUNT
from fpstore.services.query.cache import Cache, read_index
from fpstore.storage.session import Session
from fpstore.storage.tables import rules as stored
from fpstore.storage.tables.groups import read_groups
from fpstore.storage.tables.rules import RuleFilter
from fpstore.storage.tables.spaces import Space
from fpstore.storage.tables.views import ClassPart, commonest_supports

# So many more rules than were asked for are read, since items settle ties.
_SPARE_ROWS = 256
# By these, or by the support that settles their many ties, a rare rule can seldom beat the common ones.
_FAVOUR_COMMON_RULES = ("leverage", "support", "frequency", "confidence", "conviction", "certainty")
_FIRST_CLASSES, _GROWTH = 256, 4


def confidence_for(space: Space, asked: Fraction | None) -> Fraction:
    choices = (asked, space.settings.min_confidence, DEFAULT_CONFIDENCE)
    return next(choice for choice in choices if choice is not None)


def query_in(
    session: Session, space: Space, query: RuleQuery, min_confidence: Fraction | None = None
) -> RuleQuery:
    """The query with the space's groups, and at this confidence or else the space's own."""
    confidence = as_ratio_of_counts(confidence_for(space, min_confidence))
    return replace(query, min_confidence=confidence, groups=read_groups(session, space))


def listed(
    session: Session, space: Space, cache: Cache, query: RuleQuery, min_confidence: Fraction | None = None
) -> RuleListing[Rule]:
    if found := _among_the_commonest(session, space, cache, query, min_confidence):
        return found
    if query.every_rule or space.settings.min_confidence is None:
        return derived_rules(
            cache.class_index(session, space), query_in(session, space, query, min_confidence)
        )
    query = replace(query, min_confidence=as_ratio_of_counts(confidence_for(space, min_confidence)))
    selection = RuleSelection(query, space.transactions)
    for wanted in _parts(session, space, selection):
        selection.add(_candidates(session, space, query, wanted))
    return selection.listing()


def _among_the_commonest(
    session: Session, space: Space, cache: Cache, query: RuleQuery, min_confidence: Fraction | None
) -> RuleListing[Rule] | None:
    """The top rules, if a small part of the classes is shown to hold them. No index orders stored rules."""
    size, most = _FIRST_CLASSES, space.classes // (2 * _GROWTH)
    if not query.top or query.sort not in _FAVOUR_COMMON_RULES or query.every_rule or any(query.needed):
        return None
    if size > most or cache.has_every_class(session, space):
        return None
    query, supports = (
        query_in(session, space, query, min_confidence),
        commonest_supports(session, space, most),
    )
    while size <= len(supports):
        least = supports[size - 1]
        selection = searched(read_index(session, space, ClassPart(least_support=least)), query)
        if selection.is_closed_below(least):
            return selection.listing()
        size *= _GROWTH
    return None


def _parts(session: Session, space: Space, selection: RuleSelection) -> Iterator[RuleFilter]:
    """Sets of rules that an index finds, that share none, and that hold all that the query wants."""
    query = selection.query
    # Shorter rules decide which are redundant.
    fewest = 0 if query.non_redundant else min((query.itemset.min_size or 1) - 1, MAX_COUNT)
    most = query.antecedent.largest(query.itemset.largest(MAX_COUNT) - 1)
    wanted = RuleFilter(query.min_confidence, float(query.min_lift), (fewest, most), *query.needed)
    if wanted.left or wanted.right:
        yield wanted
    elif wanted.anywhere:
        yield wanted._replace(left=[min(wanted.anywhere)])
        yield wanted._replace(right=[min(wanted.anywhere)])
    elif query.top:
        for items in promising_consequents(selection, stored.frequent_items(session, space)):
            yield wanted._replace(right=items)
    else:
        yield wanted


def _candidates(
    session: Session, space: Space, query: RuleQuery, wanted: RuleFilter
) -> Iterable[CountedRule]:
    """The wanted rules, or with `top` enough of their best."""
    if query.top is None or query.top > MAX_COUNT or query.non_redundant or query.sort not in stored.SORTABLE:
        return cast(Iterable[CountedRule], stored.read_rules(session, space, wanted))
    limit = query.top + _SPARE_ROWS
    while True:
        best = cast(list[CountedRule], list(stored.read_rules(session, space, wanted, (query.sort, limit))))
        if len(best) < limit:
            return best
        trial = RuleSelection(query, space.transactions)
        trial.add(best)
        if trial.is_closed_to(best[-1]):
            return best
        limit *= 16
