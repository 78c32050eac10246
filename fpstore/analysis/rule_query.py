"""What a rule is, and which rules are wanted."""

from collections.abc import Collection, Mapping
from dataclasses import dataclass, field
from fractions import Fraction
from typing import Any, Literal, NamedTuple

from fpstore.analysis.pattern_filter import NO_FILTER, PatternFilter
from fpstore.model.errors import InputError
from fpstore.model.patterns import Item, Items
from fpstore.model.threshold import Share, parse_count, parse_share


class Rule(NamedTuple):
    """X -> y. The three supports are counts; `p_value` is Fisher's, two-sided and uncorrected."""

    antecedent: Items
    consequent: Any  # one item, or with `every_rule` a tuple of items
    support: int
    antecedent_support: int
    consequent_support: int
    confidence: float
    lift: float
    leverage: float
    conviction: float
    frequency: float
    zhangs_metric: float
    jaccard: float
    certainty: float
    kulczynski: float
    odds_ratio: float
    p_value: float


MEASURES = Rule._fields[2:]
Measure = Literal[
    "support", "antecedent_support", "consequent_support", "confidence", "lift", "leverage", "conviction",
    "frequency", "zhangs_metric", "jaccard", "certainty", "kulczynski", "odds_ratio", "p_value",
]  # fmt: skip

# antecedent, consequent, support, antecedent_support, consequent_support
CountedRule = tuple[Items, Any, int, int, int]
# For an item or a group, the groups that contain it.
Groups = Mapping[Item, Collection[Item]]

# Leverage is negative exactly when lift is below 1, and unlike lift it does not favour rare coincidences.
DEFAULT_SORT = "leverage"
# For a space that sets none. Low, because in a shop few items reach even a fifth of another's baskets.
DEFAULT_CONFIDENCE = Fraction(1, 10)


def relates(items: Collection[Item], groups: Groups) -> bool:
    """Whether one of the items is a group that contains another."""
    return any(group in items for item in items for group in groups.get(item, ()))


class NeededItems(NamedTuple):
    """A rule can be skipped unread unless it has all these items, each in its place."""

    left: Collection[Item]
    right: Collection[Item]
    anywhere: Collection[Item]


@dataclass(frozen=True, slots=True)
class RuleQuery:
    """Which rules to list, in what order. `parse` builds one from a user's arguments."""

    min_confidence: Fraction = Fraction(0)
    min_lift: Fraction = Fraction(0)
    antecedent: PatternFilter = NO_FILTER
    consequent: PatternFilter = NO_FILTER
    itemset: PatternFilter = NO_FILTER  # both sides together
    non_redundant: bool = False  # drop X -> y if part of X gives y with at least the same confidence
    every_rule: bool = False  # any frequent antecedent, and consequents of any size, as tuples
    sort: str = DEFAULT_SORT  # highest first; p_value lowest first
    top: int | None = None
    groups: Groups = field(default_factory=dict)  # no rule relates one to what it contains

    def __post_init__(self) -> None:
        if self.sort not in MEASURES:
            raise InputError(f"sort must be one of {', '.join(MEASURES)}, not {self.sort!r}")
        for name, flag in (("non_redundant", self.non_redundant), ("every_rule", self.every_rule)):
            if flag not in (True, False, None):
                raise InputError(f"{name} must be True or False, not {flag!r}")
        if self.top is not None:
            parse_count(self.top, "top")

    @property
    def needed(self) -> NeededItems:
        # Redundancy is judged against shorter rules, also those that the filters will hide.
        if self.non_redundant:
            return NeededItems((), self.consequent.containing, ())
        return NeededItems(self.antecedent.containing, self.consequent.containing, self.itemset.containing)

    @classmethod
    def parse(
        cls,
        *,
        min_confidence: Share | None = None,
        min_lift: float | str | None = None,
        antecedent: Collection[Item] = (),
        consequent: Collection[Item] = (),
        containing: Collection[Item] = (),
        min_size: int | None = None,
        max_size: int | None = None,
        max_antecedent_size: int | None = None,
        max_consequent_size: int | None = None,
        non_redundant: bool = False,
        every_rule: bool = False,
        sort: str | None = None,
        top: int | None = None,
    ) -> "RuleQuery":
        """A side must hold all the items listed for it. `containing` and the plain sizes span both sides."""
        confidence = 0 if min_confidence is None else min_confidence
        return cls(
            min_confidence=parse_share(confidence, "min_confidence", allow_zero=True),
            min_lift=_parse_lift(0 if min_lift is None else min_lift),
            antecedent=_side_filter("antecedent", antecedent, max_antecedent_size),
            consequent=_side_filter("consequent", consequent, max_consequent_size),
            itemset=PatternFilter(containing, min_size, max_size),
            non_redundant=non_redundant,
            every_rule=every_rule,
            sort=sort or DEFAULT_SORT,
            top=top,
        )


def _side_filter(side: str, items: Collection[Item], max_size: int | None) -> PatternFilter:
    return PatternFilter(
        items, max_size=None if max_size is None else parse_count(max_size, f"max_{side}_size")
    )


def _parse_lift(value: float | str) -> Fraction:
    """The decimal as typed, so that a lift of exactly 1.1 passes `min_lift=1.1`."""
    try:
        if float(value) >= 0:
            return Fraction(repr(float(value)))
    except (TypeError, ValueError, OverflowError):
        pass
    raise InputError(f"min_lift must be a number, 0 or more, not {value!r}")
