"""The part of `Store` that answers from the stored patterns. Array libraries load only when needed."""

from collections.abc import Callable, Iterator
from fractions import Fraction
from typing import TYPE_CHECKING, Any

from fpstore.analysis.pattern_filter import PatternFilter
from fpstore.analysis.rule_query import Rule, RuleQuery
from fpstore.api.base import Basket, StoreBase
from fpstore.model.baskets import text_basket
from fpstore.model.listing import ItemsetListing, Listing, RuleListing
from fpstore.model.patterns import EquivalenceClass, Itemset
from fpstore.model.source import Key
from fpstore.model.threshold import Share, parse_count, parse_share
from fpstore.services.query import patterns
from fpstore.services.query import support as answers
from fpstore.services.query.summary import SpaceSummary, summarise
from fpstore.services.query.support import StoredBasket
from fpstore.services.state.context import Result
from fpstore.services.state.gc_tuning import seldom_collecting
from fpstore.storage.tables import labels, views

if TYPE_CHECKING:
    from fpstore.analysis.recommender import Recommendation

# A filter names one item or several.
Wanted = Basket | int | None


def _wanted(items: Wanted) -> list[str]:
    return text_basket([items] if items is None or isinstance(items, str | int) else items)


def _optional_top(top: int | None) -> int | None:
    return None if top is None else parse_count(top, "top")


def _optional_confidence(share: Share | None) -> Fraction | None:
    return None if share is None else parse_share(share, "min_confidence", allow_zero=True)


class Answers(StoreBase):
    def classes(self) -> ItemsetListing[EquivalenceClass]:
        """Every frequent class, commonest first."""
        with seldom_collecting():
            return self._context.read(
                lambda session, space: ItemsetListing(
                    EquivalenceClass, views.read_classes(session, space), space.transactions
                )
            )

    def patterns(
        self,
        kind: str = "closed",
        *,
        containing: Wanted = (),
        min_size: int | None = None,
        max_size: int | None = None,
        top: int | None = None,
    ) -> ItemsetListing[Any]:
        """The closed, generators, maximal, all or border patterns, commonest first."""
        return self._select(patterns.listed, kind, containing, min_size, max_size, top)

    def iter_patterns(
        self,
        kind: str = "closed",
        *,
        containing: Wanted = (),
        min_size: int | None = None,
        max_size: int | None = None,
        top: int | None = None,
    ) -> Iterator[Any]:
        """The rows of `patterns` one by one, as of this call. Memory follows the classes, not the rows."""
        return self._select(patterns.streamed, kind, containing, min_size, max_size, top)

    def _select(
        self,
        read: Callable[..., Result],
        kind: str,
        containing: Wanted,
        min_size: int | None,
        max_size: int | None,
        top: int | None,
    ) -> Result:
        where, limit = PatternFilter(_wanted(containing), min_size, max_size), _optional_top(top)
        with seldom_collecting():
            return self._context.read(
                lambda session, space: read(session, space, self._cache, kind, where, limit)
            )

    def count(
        self,
        kind: str = "closed",
        *,
        containing: Wanted = (),
        min_size: int | None = None,
        max_size: int | None = None,
    ) -> int:
        """How many rows `patterns` would give, without listing them."""
        where = PatternFilter(_wanted(containing), min_size, max_size)
        return self._context.read(
            lambda session, space: patterns.count(session, space, self._cache, kind, where)
        )

    def border(self, **filters: Any) -> ItemsetListing[Any]:
        """The near negative border: itemsets that are almost frequent. Takes the filters of `patterns`."""
        return self.patterns("border", **filters)

    def rules(
        self,
        min_confidence: Share | None = None,
        *,
        antecedent: Wanted = (),
        consequent: Wanted = (),
        containing: Wanted = (),
        **query: Any,
    ) -> RuleListing[Rule]:
        """Rules with their measures, highest leverage first, at the space's confidence or else 10%.

        Also takes min_lift, min_size, max_size, max_antecedent_size, max_consequent_size, non_redundant,
        every_rule, sort and top.
        """
        from fpstore.services.query.rules import rules

        parsed = RuleQuery.parse(
            antecedent=_wanted(antecedent),
            consequent=_wanted(consequent),
            containing=_wanted(containing),
            **query,
        )
        return rules(self._context, self._cache, parsed, _optional_confidence(min_confidence))

    def recommend(
        self, cart: Basket, top: int | None = 10, min_confidence: Share | None = None
    ) -> Listing["Recommendation"]:
        """The best items that are not in the cart, each once, with the rule behind it."""
        from fpstore.services.query.rules import recommender

        in_cart, limit = text_basket(cart), _optional_top(top)
        return recommender(self._context, self._cache, _optional_confidence(min_confidence)).recommend(
            in_cart, limit
        )

    def support(self, items: Basket) -> int:
        """How many baskets hold all these items, whether or not that is frequent."""
        wanted = text_basket(items)
        return len(self._context.read(lambda session, space: answers.slots_of(session, space, wanted)))

    def tids(self, items: Basket) -> list[Key]:
        """The keys of the baskets that hold all these items, ascending."""
        wanted = text_basket(items)
        return self._context.read(lambda session, space: answers.keys_of(session, space, wanted))

    def baskets(self, items: Basket = (), top: int | None = None) -> Listing[StoredBasket]:
        """The baskets that hold all these items, in the order of their keys."""
        wanted, limit = text_basket(items), _optional_top(top)
        found = self._context.read(
            lambda session, space: answers.baskets_with(session, space, self._source, wanted, limit)
        )
        return Listing(StoredBasket, found)

    def labels(self) -> dict[str, str]:
        """The display names that `load` or `label` gave to item codes."""
        return self._context.read(lambda session, _: labels.read_labels(session))

    def summary(self) -> SpaceSummary:
        """This space's settings and size."""
        return self._context.read(summarise)

    def commonest_item(self) -> Itemset | None:
        """The item in the most baskets, frequent or not: no higher count gives a pattern."""
        return self._context.read(answers.commonest_item)

    def unknown_items(self, items: Basket) -> dict[str, str | None]:
        """Those of the items that the store has never seen, each with a likely spelling or None."""
        wanted = text_basket(items)
        return self._context.read(lambda session, _: answers.unknown_items(session, wanted))
