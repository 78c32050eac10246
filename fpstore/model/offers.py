"""What is bought with an item or a cart, as users receive it."""

from typing import NamedTuple

from fpstore.model.patterns import Items


class Recommendation(NamedTuple):
    """An item, and the most confident `antecedent -> item` behind it: a rule, or a cart item's partner."""

    item: str
    antecedent: Items
    support: int
    antecedent_support: int
    consequent_support: int
    confidence: float
    lift: float


class Partner(NamedTuple):
    """`support` counts the baskets that hold both."""

    item: str
    partner: str
    rank: int
    support: int
    item_support: int
    partner_support: int
    confidence: float
    lift: float
