"""Rules and recommendations: from `fp_rules` if it holds all that is asked for, or else from the classes."""

from collections.abc import Iterable
from dataclasses import replace
from fractions import Fraction
from typing import cast

from fpstore.analysis.measures import CountedRule
from fpstore.analysis.recommender import Recommender
from fpstore.analysis.rule_generation import counted_rules
from fpstore.analysis.rule_query import DEFAULT_CONFIDENCE, Rule, RuleQuery
from fpstore.analysis.rule_selection import select_rules
from fpstore.model.listing import RuleListing
from fpstore.model.settings import as_ratio_of_counts
from fpstore.services.query.cache import Cache
from fpstore.services.state.context import Context
from fpstore.services.state.gc_tuning import seldom_collecting
from fpstore.storage.session import Session
from fpstore.storage.tables import views
from fpstore.storage.tables.spaces import Space


def confidence_for(space: Space, asked: Fraction | None) -> Fraction:
    choices = (asked, space.settings.min_confidence, DEFAULT_CONFIDENCE)
    return next(choice for choice in choices if choice is not None)


def _at_confidence(query: RuleQuery, space: Space, asked: Fraction | None) -> RuleQuery:
    return replace(query, min_confidence=as_ratio_of_counts(confidence_for(space, asked)))


def _counted(session: Session, space: Space, cache: Cache, query: RuleQuery) -> Iterable[CountedRule]:
    kept = space.settings.min_confidence
    if query.every_rule or kept is None or kept > query.min_confidence:
        return counted_rules(cache.class_index(session, space), query)
    stored = views.read_rules(session, space, query.min_confidence, *query.needed)
    return cast(Iterable[CountedRule], stored)


def rules(
    context: Context, cache: Cache, query: RuleQuery, min_confidence: Fraction | None
) -> RuleListing[Rule]:
    def read(session: Session, space: Space) -> RuleListing[Rule]:
        settled = _at_confidence(query, space, min_confidence)
        return select_rules(_counted(session, space, cache, settled), space.transactions, settled)

    with seldom_collecting():
        return context.read(read)


def recommender(context: Context, cache: Cache, min_confidence: Fraction | None) -> Recommender:
    def build(session: Session) -> Recommender:
        space = context.head(session).space(context.space_name)
        query = _at_confidence(RuleQuery(), space, min_confidence)
        with seldom_collecting():
            return Recommender(_counted(session, space, cache, query), space.transactions)

    key = "recommender", min_confidence
    return context.database.run(
        "read", lambda session: cache.get(session, context.space_name, key, lambda: build(session))
    )
