"""The part of `Store` that answers from the stored patterns. Array libraries load only when needed."""

from collections.abc import Callable, Iterator
from fractions import Fraction
from itertools import chain
from typing import Any, TypedDict, Unpack, overload

from fpstore.analysis.class_index import Pattern
from fpstore.analysis.pattern_filter import PatternFilter
from fpstore.analysis.rule_query import Measure, Rule, RuleQuery
from fpstore.api.base import Basket, StoreBase
from fpstore.model.baskets import text_basket
from fpstore.model.errors import InputError
from fpstore.model.findings import DampedPattern
from fpstore.model.listing import ItemsetListing, Listing, RuleListing
from fpstore.model.offers import Partner, Recommendation
from fpstore.model.options import check_options
from fpstore.model.patterns import EquivalenceClass, Itemset
from fpstore.model.source import Key
from fpstore.model.threshold import Share, parse_count, parse_share
from fpstore.model.times import Duration, Moment, parse_duration
from fpstore.services.query import offers, patterns
from fpstore.services.query import support as answers
from fpstore.services.query.cache import Cache
from fpstore.services.query.names import named, resolve_names
from fpstore.services.query.patterns import ClassKind, ClassPattern, Damped, Kind, OtherKind, PatternQuery
from fpstore.services.query.summary import SpaceSummary, summarise
from fpstore.services.query.support import StoredBasket
from fpstore.services.state.context import Result
from fpstore.services.state.gc_tuning import seldom_collecting
from fpstore.storage.session import Session
from fpstore.storage.tables import views
from fpstore.storage.tables.offers import Overview
from fpstore.storage.tables.spaces import Space

# A filter names one item or several.
Wanted = Basket | int | None


class ItemsetFilter(TypedDict, total=False):
    containing: Wanted
    min_size: int | None
    max_size: int | None


class PatternOptions(ItemsetFilter, total=False):
    top: int | None


class _AsOf(PatternOptions, total=False):
    as_of: Moment | None


class DampedOptions(_AsOf):
    half_life: Duration


class CountOptions(ItemsetFilter, total=False):
    half_life: Duration | None
    as_of: Moment | None


class RuleOptions(PatternOptions, total=False):
    antecedent: Wanted
    consequent: Wanted
    min_lift: float | str | None
    max_antecedent_size: int | None
    max_consequent_size: int | None
    non_redundant: bool
    every_rule: bool
    sort: Measure | None


class _Confidence(TypedDict, total=False):
    min_confidence: Share | None


def wanted_items(items: Wanted) -> list[str]:
    return text_basket([items] if items is None or isinstance(items, str | int) else items)


def _optional_top(top: int | None) -> int | None:
    return None if top is None else parse_count(top, "top")


def _optional_confidence(share: Share | None) -> Fraction | None:
    return None if share is None else parse_share(share, "min_confidence", allow_zero=True)


class Answers(StoreBase):
    """Wherever an item is asked for, its display name does as well, if no other item has it."""

    def _about(self, names: list[str], query: Callable[[Session, Space, list[str]], Result]) -> Result:
        return self._context.read(
            lambda session, space: query(session, space, resolve_names(session, names, space))
        )

    def classes(self) -> ItemsetListing[EquivalenceClass]:
        """Every frequent class, commonest first."""

        def read(session: Session, space: Space) -> ItemsetListing[EquivalenceClass]:
            found = ItemsetListing(EquivalenceClass, views.read_classes(session, space), space.transactions)
            return named(session, space.name, found, chain.from_iterable(row.items for row in found))

        with seldom_collecting():
            return self._context.read(read)

    @overload
    def patterns(
        self, kind: ClassKind = ..., **options: Unpack[PatternOptions]
    ) -> ItemsetListing[ClassPattern]: ...
    @overload
    def patterns(self, kind: OtherKind, **options: Unpack[PatternOptions]) -> ItemsetListing[Pattern]: ...
    @overload
    def patterns(
        self, kind: Kind = ..., **options: Unpack[DampedOptions]
    ) -> ItemsetListing[DampedPattern]: ...
    def patterns(self, kind: Kind = "closed", **options: Any) -> ItemsetListing[Any]:
        """The closed, generators, maximal, all or border patterns, commonest first.

        With `half_life`, those that reach the minimum count when a basket's weight halves at that age.
        """
        return self._select(patterns.listed, kind, options)

    @overload
    def iter_patterns(
        self, kind: ClassKind = ..., **options: Unpack[PatternOptions]
    ) -> Iterator[ClassPattern]: ...
    @overload
    def iter_patterns(self, kind: OtherKind, **options: Unpack[PatternOptions]) -> Iterator[Pattern]: ...
    @overload
    def iter_patterns(
        self, kind: Kind = ..., **options: Unpack[DampedOptions]
    ) -> Iterator[DampedPattern]: ...
    def iter_patterns(self, kind: Kind = "closed", **options: Any) -> Iterator[Any]:
        """The rows of `patterns` one by one, as of this call. Memory follows the classes, not the rows."""
        return self._select(patterns.streamed, kind, options)

    def count(self, kind: Kind = "closed", **options: Unpack[CountOptions]) -> int:
        """How many rows `patterns` would give, without listing them."""
        check_options(options, CountOptions)
        return self._select(patterns.count, kind, dict(options))

    def _select(
        self,
        read: Callable[[Session, Space, Cache, PatternQuery], Result],
        kind: Kind,
        options: dict[str, Any],
    ) -> Result:
        check_options(options, DampedOptions)
        top, sizes = _optional_top(options.get("top")), (options.get("min_size"), options.get("max_size"))
        damped = self._damped(options.get("half_life"), options.get("as_of"))

        def query(session: Session, space: Space, items: list[str]) -> Result:
            return read(
                session, space, self._cache, PatternQuery(kind, PatternFilter(items, *sizes), top, damped)
            )

        with seldom_collecting():
            return self._about(wanted_items(options.get("containing")), query)

    def _damped(self, half_life: Duration | None, as_of: Moment | None) -> Damped | None:
        if half_life is None:
            if as_of is not None:
                raise InputError("`as_of` works only with `half_life`")
            return None
        from fpstore.services.findings.damped import damped_patterns

        given = parse_duration(half_life, "half_life"), self._moment(as_of)
        self._context.compile()
        return lambda session, space, kind, where: damped_patterns(session, space, kind, where, *given)

    def border(self, **options: Unpack[PatternOptions]) -> ItemsetListing[Pattern]:
        """The near negative border: itemsets that are almost frequent."""
        return self.patterns("border", **options)

    def rules(self, min_confidence: Share | None = None, **options: Unpack[RuleOptions]) -> RuleListing[Rule]:
        """Rules with their measures, highest leverage first, at the space's confidence or else 10%.

        Lift and leverage favour items in large baskets; `shortlist` corrects for that.
        """
        from fpstore.services.query import rules

        check_options(options, RuleOptions, _Confidence)
        confidence, given = _optional_confidence(min_confidence), dict[str, Any](options)
        sides = {side: wanted_items(given.get(side)) for side in ("antecedent", "consequent", "containing")}

        def read(session: Session, space: Space) -> RuleListing[Rule]:
            items: dict[str, Any] = {
                side: resolve_names(session, names, space) for side, names in sides.items()
            }
            found = rules.listed(session, space, self._cache, RuleQuery.parse(**given | items), confidence)
            both = ((*row[0], *row[1]) if found.every_rule else (*row[0], row[1]) for row in found)
            return named(session, space.name, found, chain.from_iterable(both))

        with seldom_collecting():
            return self._context.read(read)

    def recommend(
        self, cart: Basket, top: int | None = 10, min_confidence: Share | None = None
    ) -> Listing[Recommendation]:
        """The best items that are not in the cart, each once, with the rule or partner behind it."""
        asked = text_basket(cart), _optional_top(top), _optional_confidence(min_confidence)
        return offers.recommend(self._context, self._cache, *asked)

    def bought_with(self, item: str | int, top: int | None = 10) -> Listing[Partner]:
        """The items that share at least 2 baskets with this one, most shared first, frequent or not."""
        if not (names := text_basket([item])):
            raise InputError(f"an item must be text or a whole number, not {item!r}")
        return offers.bought_with(self._context, names[0], _optional_top(top))

    def support(self, items: Basket) -> int:
        """How many baskets hold all these items, whether or not that is frequent."""
        return len(self._about(text_basket(items), answers.slots_of))

    def tids(self, items: Basket) -> list[Key]:
        """The keys of the baskets that hold all these items, ascending."""
        return self._about(text_basket(items), answers.keys_of)

    def baskets(self, items: Basket = (), top: int | None = None) -> Listing[StoredBasket]:
        """The baskets that hold all these items, in the order of their keys."""
        limit = _optional_top(top)

        def read(session: Session, space: Space, wanted: list[str]) -> Listing[StoredBasket]:
            found = Listing(StoredBasket, answers.baskets_with(session, space, self._source, wanted, limit))
            return named(session, space.name, found, chain.from_iterable(row.items for row in found))

        return self._about(text_basket(items), read)

    def labels(self) -> dict[str, str]:
        """The display names that `load` or `label` gave to item codes."""
        return self._context.read(views.read_labels)

    def summary(self) -> SpaceSummary:
        """This space's settings and size."""
        return self._context.read(summarise)

    def _overview(self) -> Overview:
        """For the commands' hints, which must not need more rights than their answers do."""
        return offers.overview(self._context)

    def commonest_item(self) -> Itemset | None:
        """The item in the most baskets, frequent or not: no higher count gives a pattern."""
        return self._context.read(answers.commonest_item)

    def unknown_items(self, items: Basket) -> dict[str, str | None]:
        """Those of the items that the store has never seen, each with a likely spelling or None."""
        return self._about(text_basket(items), answers.unknown_items)
