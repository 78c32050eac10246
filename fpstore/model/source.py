"""Where a store's baskets come from."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

from fpstore.model.options import as_names

# The user's own name for a basket: an integer or text.
Key = Any


@dataclass(frozen=True, slots=True)
class ItemColumns:
    """The columns that give a line's items: as they are, as `COL=value`, and as groups that hold them."""

    item: tuple[str, ...] = ()
    attribute: tuple[str, ...] = ()
    level: tuple[str, ...] = ()

    @classmethod
    def parse(cls, given: Mapping[str, Any]) -> "ItemColumns | None":
        """None if the options name no such column."""
        columns = [as_names(given.get(name)) for name in ("item", "attribute", "level")]
        return cls(*columns) if any(columns) else None


@dataclass(frozen=True, slots=True)
class Source:
    """A table of order lines, or with no `item` column, fpstore's own `transactions`."""

    table: str = "transactions"
    basket: str = "tid"
    item: str | None = None
    time: str | None = "occurred_at"
    where: str | None = None
    schema: str | None = None
    time_zone: str | None = None

    @property
    def is_attached(self) -> bool:
        return self.item is not None

    @property
    def columns(self) -> list[str]:
        return [self.basket, self.item or "items", *([self.time] if self.time else [])]
