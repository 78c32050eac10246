"""What an open store has built from its space's patterns, kept until they change."""

from collections.abc import Callable, Hashable
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any, TypeVar

from fpstore.services.state.gc_tuning import seldom_collecting
from fpstore.storage.session import Session
from fpstore.storage.tables import views
from fpstore.storage.tables.spaces import Space
from fpstore.storage.tables.views import EVERY_CLASS, ClassPart
from fpstore.storage.writes import Row

if TYPE_CHECKING:
    from fpstore.analysis.class_index import ClassIndex

Built = TypeVar("Built")

_MOST_KEPT = 4
# The database passes over so many classes in the time that Python takes to read one.
_SCANNED_FOR_ONE_READ = 16


@dataclass
class _Classes:
    index: "ClassIndex | None" = None
    cost: int = 0


def read_index(session: Session, space: Space, part: ClassPart) -> "ClassIndex":
    from fpstore.analysis.class_index import ClassIndex

    with seldom_collecting():
        return ClassIndex(
            views.read_classes(session, space, part), space.transactions, space.settings.max_size
        )


class Cache:
    def __init__(self) -> None:
        # Replaced as a whole, so that threads that see different versions never mix their results.
        self._state: tuple[list[Row], dict[Hashable, Any]] = [], {}

    def get(self, session: Session, space_name: str, key: Hashable, build: Callable[[], Built]) -> Built:
        """What `build` gives on what this session sees. Costs one small query if that is known."""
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

    def has_every_class(self, session: Session, space: Space) -> bool:
        return self.get(session, space.name, "classes", _Classes).index is not None

    def class_index(self, session: Session, space: Space, part: ClassPart = EVERY_CLASS) -> "ClassIndex":
        """An index with at least this part of the classes.

        Parts are read on their own until that has cost as much as reading all, which are then kept.
        """
        held = self.get(session, space.name, "classes", _Classes)
        if held.index:
            return held.index
        reads_all = part == EVERY_CLASS or held.cost >= space.classes
        index = read_index(session, space, EVERY_CLASS if reads_all else part)
        held.cost += len(index.classes) + space.classes // _SCANNED_FOR_ONE_READ
        if reads_all:
            held.index = index
        return index
