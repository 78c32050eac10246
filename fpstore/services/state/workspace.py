"""What a process keeps warm between syncs."""

from fpstore.services.state.basket_copy import BasketCopy
from fpstore.services.state.item_ids import ItemIds
from fpstore.services.state.live_space import LiveSpace
from fpstore.services.state.serving import ServingState
from fpstore.services.state.stored_baskets import Grower
from fpstore.storage.session import Session
from fpstore.storage.tables.spaces import Space
from fpstore.storage.tables.store_row import Head


class Workspace:
    """Valid only while the store's token is `token`. A space's parts are loaded when first needed."""

    def __init__(self, session: Session, head: Head) -> None:
        self.token, self._seed = head.token, head.seed
        self.item_ids = ItemIds(session)
        self._live: dict[int, LiveSpace] = {}
        self._copies: dict[int, BasketCopy] = {}

    def live(self, session: Session, space: Space, grow: Grower | None = None) -> LiveSpace:
        if space.space_id not in self._live or not space.is_built:
            self._live[space.space_id] = live = LiveSpace(self._seed, space.settings)
            if space.is_built:
                live.restore(session, space, self.item_ids, grow)
        return self._live[space.space_id]

    def serving(self, space: Space) -> ServingState:
        """It lasts only as long as the space's engine, and does not load that."""
        live = self._live.get(space.space_id)
        return live.serving if live else ServingState()

    def copy(self, session: Session, space: Space) -> BasketCopy:
        if space.space_id not in self._copies:
            self._copies[space.space_id] = BasketCopy(session, space)
        return self._copies[space.space_id]

    def forget_engine(self, space: Space) -> None:
        self._live.pop(space.space_id, None)

    def forget_copy(self, space: Space) -> None:
        self._copies.pop(space.space_id, None)
