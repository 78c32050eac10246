"""Users' baskets as the papers' transactions."""

from collections.abc import Iterable

from fpstore.model.baskets import require_collection
from fpstore.model.errors import InputError
from fpstore.model.patterns import Item, Items


def as_transactions(baskets: Iterable[Iterable[Item]]) -> list[Items]:
    """Each basket's distinct items. None is no item."""
    require_collection(baskets, "baskets")
    transactions = []
    for basket in baskets:
        require_collection(basket, "a basket")
        try:
            transactions.append(tuple(item for item in dict.fromkeys(basket) if item is not None))
        except TypeError as error:
            raise InputError(f"an item must be hashable: {error}") from error
    return transactions
