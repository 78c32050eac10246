"""Where a store's baskets come from."""

from dataclasses import dataclass
from typing import Any

# The user's own name for a basket: an integer or text.
Key = Any


@dataclass(frozen=True, slots=True)
class Source:
    """A table of order lines, or with no `item` column, fpstore's own `transactions`."""

    table: str = "transactions"
    basket: str = "tid"
    item: str | None = None
    time: str | None = "occurred_at"
    where: str | None = None
    schema: str | None = None

    @property
    def is_attached(self) -> bool:
        return self.item is not None

    @property
    def columns(self) -> list[str]:
        return [self.basket, self.item or "items", *([self.time] if self.time else [])]
