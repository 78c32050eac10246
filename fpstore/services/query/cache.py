"""What an open store has built from its space's patterns, kept until they change."""

from collections.abc import Callable, Hashable
from typing import TYPE_CHECKING, Any, TypeVar

from fpstore.services.state.gc_tuning import seldom_collecting
from fpstore.storage.session import Session
from fpstore.storage.tables import views
from fpstore.storage.tables.spaces import Space
from fpstore.storage.writes import Row

if TYPE_CHECKING:
    from fpstore.analysis.class_index import ClassIndex

Built = TypeVar("Built")

_MOST_KEPT = 4


class Cache:
    def __init__(self) -> None:
        # Replaced as a whole, so that threads on different snapshots never mix their results.
        self._state: tuple[list[Row], dict[Hashable, Any]] = [], {}

    def get(self, session: Session, space_name: str, key: Hashable, build: Callable[[], Built]) -> Built:
        """What `build` gives on this session's snapshot. Costs one small query if that is known."""
        stamp = views.read_stamp(session, space_name)
        known_stamp, known = self._state
        if stamp != known_stamp:
            known = {}
            self._state = stamp, known
        built = known.get(key)
        if built is None:
            built = build()
            if len(known) >= _MOST_KEPT:
                known.clear()
            known[key] = built
        return built

    def class_index(self, session: Session, space: Space) -> "ClassIndex":
        from fpstore.analysis.class_index import ClassIndex

        def build() -> ClassIndex:
            return ClassIndex(views.read_classes(session, space), space.transactions)

        with seldom_collecting():
            return self.get(session, space.name, "classes", build)
