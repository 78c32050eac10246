"""The part of `Store` that answers from the stored patterns."""

from fpstore.api.base import Basket, StoreBase
from fpstore.model.baskets import text_basket
from fpstore.model.listing import ItemsetListing
from fpstore.model.patterns import EquivalenceClass
from fpstore.model.source import Key
from fpstore.services import answers
from fpstore.storage import views


class Answers(StoreBase):
    def classes(self) -> ItemsetListing[EquivalenceClass]:
        """Every frequent class, commonest first."""
        return self._handle.read(
            lambda session, space: ItemsetListing(
                EquivalenceClass, views.read_classes(session, space), space.transactions
            )
        )

    def support(self, items: Basket) -> int:
        """How many baskets hold all these items, whether or not that is frequent."""
        wanted = text_basket(items)
        return len(self._handle.read(lambda session, space: answers.slots_of(session, space, wanted)))

    def tids(self, items: Basket) -> list[Key]:
        """The keys of the baskets that hold all these items, ascending."""
        wanted = text_basket(items)
        return self._handle.read(lambda session, space: answers.keys_of(session, space, wanted))
