"""What a basket may hold in a store, and baskets on their way into one."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from datetime import datetime
from numbers import Integral, Real
from typing import Any

from fpstore.model.errors import InputError

MAX_BASKET_ITEMS = 10_000
MAX_ITEM_LENGTH = 500
# Columns that `load` adds to `transactions` when asked to.
CUSTOMER, ITEM_VALUES, LAST_AT = "customer", "item_values", "last_at"


@dataclass(frozen=True, slots=True)
class BasketChunk:
    """Baskets in parallel lists."""

    items: list[list[str]]
    times: list[datetime | None] | None = None  # naive, in UTC


def require_collection(value: object, what: str) -> None:
    """Refuse values that iterate, but not over what the user meant."""
    if type(value) is list:
        return
    if isinstance(value, str | bytes | bytearray | Mapping) or not isinstance(value, Iterable):
        shown = repr(value)[:60]
        raise InputError(f"{what} must be a list, not the {type(value).__name__} {shown}; write [{shown}]")


def item_text(item: object) -> str:
    """An item as a store keeps it: text as it is, an integer as its digits."""
    if type(item) is int and -(2**63) < item < 2**63:
        return str(item)
    if not isinstance(item, str):
        if isinstance(item, bool) or not isinstance(item, Integral):
            raise InputError(f"an item must be text or an integer, not {repr(item)[:60]}")
        item = str(int(item))
    if len(item) > MAX_ITEM_LENGTH:
        raise InputError(f"the item {item[:30]!r}... is longer than {MAX_ITEM_LENGTH} characters")
    if "\0" in item or (not item.isascii() and item.encode(errors="replace").decode() != item):
        raise InputError(f"the item {item!r} holds a NUL or an unpaired surrogate, which is not text")
    return str(item)


def check_texts(items: list[str]) -> None:
    """Like `item_text` on each, but quick where all are plain."""
    whole = "".join(items)
    if not whole.isascii() or "\0" in whole or max(map(len, items), default=0) > MAX_ITEM_LENGTH:
        for item in items:
            item_text(item)


def is_missing(item: object) -> bool:
    """None and NaN, with which frames pad short rows, are no item. Nor are pandas' NA and NaT."""
    if isinstance(item, Real):
        return item != item
    return item is None or type(item).__name__ in ("NAType", "NaTType")


def _texts(items: list[Any]) -> list[str]:
    """A basket of integers, or of text, is checked as a whole: that is several times faster."""
    kinds = set(map(type, items))
    if kinds == {str} or kinds == {int}:
        texts = items if str in kinds else list(map(str, items))
        check_texts(texts)
        return texts
    return [item_text(item) for item in items if not is_missing(item)]


def text_basket(basket: Iterable[object]) -> list[str]:
    """The distinct items of a basket as text, in the order given. None and NaN are no item."""
    require_collection(basket, "a basket")
    items = list(dict.fromkeys(_texts(list(basket))))
    if len(items) > MAX_BASKET_ITEMS:
        raise InputError(f"a basket has {len(items):,} items; the limit is {MAX_BASKET_ITEMS:,}")
    return items
