"""What a tree is grown to."""

from typing import NamedTuple

from fpstore.engine.kernels.layout import MAX_DEPTH, Tree
from fpstore.model.settings import Settings
from fpstore.model.threshold import count_at


class Levels(NamedTuple):
    """Supports from `min_count` up are frequent, from `floor_count` exact, from `keep_count` kept.

    A `lean` tree holds only generators, of at most `max_size` items unless that is 0.
    """

    min_count: int
    floor_count: int
    keep_count: int
    lean: bool
    max_size: int

    @classmethod
    def at(cls, min_count: int, settings: Settings, lean: bool, with_border: bool) -> "Levels":
        """Without the border, no count near the threshold need be known, which spares recounts."""
        floor = count_at(settings.border_floor, min_count)
        exact = floor if with_border or 2 * floor < min_count else min_count
        # Entries below the floor spare recounts, but those that occur once are most of all entries.
        keep = exact - exact // 8 if lean else min(exact, max(2, floor * 5 // 8))
        return cls(min_count, exact, keep, lean, min(settings.max_size or 0, MAX_DEPTH))

    def apply_to(self, tree: Tree) -> None:
        state = tree.state[0]
        for name, value in zip(self._fields, self, strict=True):
            state[name] = value
