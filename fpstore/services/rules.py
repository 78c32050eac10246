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
from fpstore.services.collector import seldom_collecting
from fpstore.services.handle import Handle
from fpstore.services.warm import Warm
from fpstore.storage import views
from fpstore.storage.session import Session
from fpstore.storage.spaces import Space


def confidence_for(space: Space, asked: Fraction | None) -> Fraction:
    choices = (asked, space.settings.min_confidence, DEFAULT_CONFIDENCE)
    return next(choice for choice in choices if choice is not None)


def _at_confidence(query: RuleQuery, space: Space, asked: Fraction | None) -> RuleQuery:
    return replace(query, min_confidence=as_ratio_of_counts(confidence_for(space, asked)))


def _counted(session: Session, space: Space, warm: Warm, query: RuleQuery) -> Iterable[CountedRule]:
    kept = space.settings.min_confidence
    if query.every_rule or kept is None or kept > query.min_confidence:
        return counted_rules(warm.class_index(session, space), query)
    stored = views.read_rules(session, space, query.min_confidence, *query.needed)
    return cast(Iterable[CountedRule], stored)


def rules(handle: Handle, warm: Warm, query: RuleQuery, min_confidence: Fraction | None) -> RuleListing[Rule]:
    def read(session: Session, space: Space) -> RuleListing[Rule]:
        settled = _at_confidence(query, space, min_confidence)
        return select_rules(_counted(session, space, warm, settled), space.transactions, settled)

    with seldom_collecting():
        return handle.read(read)


def recommender(handle: Handle, warm: Warm, min_confidence: Fraction | None) -> Recommender:
    def build(session: Session) -> Recommender:
        space = handle.head(session).space(handle.space_name)
        query = _at_confidence(RuleQuery(), space, min_confidence)
        with seldom_collecting():
            return Recommender(_counted(session, space, warm, query), space.transactions)

    key = "recommender", min_confidence
    return handle.database.run(
        "read", lambda session: warm.get(session, handle.space_name, key, lambda: build(session))
    )
