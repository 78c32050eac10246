"""What a basket may hold in a store, and baskets on their way into one."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from datetime import datetime
from numbers import Integral

from fpstore.model.errors import InputError

MAX_BASKET_ITEMS = 10_000
MAX_ITEM_LENGTH = 500


@dataclass(frozen=True, slots=True)
class BasketChunk:
    """Baskets in parallel lists. Baskets with equal keys, in any chunks, are parts of one basket."""

    items: list[list[str]]
    keys: list[str] | None = None
    times: list[datetime | None] | None = None  # naive, in UTC


def require_collection(value: object, what: str) -> None:
    """Refuse values that iterate, but not over what the user meant."""
    if isinstance(value, str | bytes | bytearray | Mapping) or not isinstance(value, Iterable):
        shown = repr(value)[:60]
        raise InputError(f"{what} must be a list, not the {type(value).__name__} {shown}; write [{shown}]")


def item_text(item: object) -> str:
    """An item as a store keeps it: text as it is, an integer as its digits."""
    if not isinstance(item, str):
        if isinstance(item, bool) or not isinstance(item, Integral):
            raise InputError(f"an item must be text or an integer, not {repr(item)[:60]}")
        item = str(int(item))
    if len(item) > MAX_ITEM_LENGTH:
        raise InputError(f"the item {item[:30]!r}... is longer than {MAX_ITEM_LENGTH} characters")
    if "\0" in item or (not item.isascii() and item.encode(errors="replace").decode() != item):
        raise InputError(f"the item {item!r} holds a NUL or an unpaired surrogate, which is not text")
    return str(item)


def text_basket(basket: Iterable[object]) -> list[str]:
    """The distinct items of a basket as text, in the order given. None is no item."""
    require_collection(basket, "a basket")
    items = list(dict.fromkeys(item_text(item) for item in basket if item is not None))
    if len(items) > MAX_BASKET_ITEMS:
        raise InputError(f"a basket has {len(items):,} items; the limit is {MAX_BASKET_ITEMS:,}")
    return items
