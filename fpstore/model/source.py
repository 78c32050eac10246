"""Where a store's baskets come from."""

import re
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any, TypedDict

from fpstore.model.errors import InputError
from fpstore.model.options import Names, as_names

# The user's own name for a basket: an integer or text. A key of several columns is a JSON array, as text.
Key = Any

MAX_KEY_COLUMNS = 6

_WORD = r'(?:(?:"[^"]*")+|`[^`]*`|\[[^]]*]|[^\W\d][\w$]*)'
_NAME = rf"{_WORD}(?:\.{_WORD})*"
_EQUALITY = re.compile(rf"({_NAME})\s*=\s*({_NAME})")
_JOIN = re.compile(
    rf"(?P<table>{_NAME})(?:\s+(?:AS\s+)?(?P<alias>{_WORD}))?"
    rf"\s+ON\s+(?P<on>{_EQUALITY.pattern}(?:\s+AND\s+{_EQUALITY.pattern})*)",
    re.I,
)


def unquoted(name: str) -> str:
    """`"Order".id` as `Order.id`. Anything that is no SQL name stays as it is."""
    if not re.fullmatch(_NAME, name):
        return name
    words = re.findall(_WORD, name)
    return ".".join(word[1:-1].replace('""', '"') if word[0] in '"`[' else word for word in words)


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
class Join:
    """An inner join to at most one row. `on` has the pairs of columns that are equal."""

    table: str
    on: tuple[tuple[str, str], ...]
    alias: str | None = None
    schema: str | None = None

    @classmethod
    def parse(cls, text: str) -> "Join":
        if not (found := _JOIN.fullmatch(text.strip())):
            raise InputError(
                f'`join` must be like "orders ON orders.id = lines.order_id", with only columns'
                f" on both sides of each =, not {text!r}"
            )
        on = tuple((unquoted(left), unquoted(right)) for left, right in _EQUALITY.findall(found["on"]))
        return cls(unquoted(found["table"]), on, found["alias"] and unquoted(found["alias"]))


class SourceOptions(TypedDict, total=False):
    """What `attach` takes by keyword only. A column of a joined table is `table.column`."""

    join: Names | None
    attribute: Names | None
    level: Names | None
    quantity: str | None
    label: str | None
    customer: str | None
    value: str | None
    time_zone: str | None


@dataclass(frozen=True, slots=True)
class Source:
    """A table of order lines, or with no column of items, fpstore's own `transactions`.

    A stored source has its names as the database spells them, and no `schema` for a table in the store's.
    `watched` and `functions` are the columns and SQL functions that the spaces' own settings read.
    With no `watched`, an update of any column counts.
    """

    table: str = "transactions"
    basket: tuple[str, ...] = ("tid",)
    item: tuple[str, ...] = ()
    time: str | None = "occurred_at"
    where: str | None = None
    schema: str | None = None
    time_zone: str | None = None
    alias: str | None = None
    joins: tuple[Join, ...] = ()
    attribute: tuple[str, ...] = ()
    level: tuple[str, ...] = ()
    quantity: str | None = None
    label: str | None = None
    customer: str | None = None
    value: str | None = None
    watched: tuple[str, ...] | None = None
    functions: tuple[str, ...] = ()

    def __post_init__(self) -> None:
        """Takes one name for a list of them, and what JSON has made of tuples and joins."""
        fixed: dict[str, Any] = {
            name: as_names(getattr(self, name))
            for name in ("basket", "item", "attribute", "level", "functions")
        }
        fixed["joins"] = tuple(map(_as_join, self.joins))
        fixed["watched"] = None if self.watched is None else tuple(self.watched)
        fixed["schema"] = self.schema if self.is_attached else None
        for name, value in fixed.items():
            object.__setattr__(self, name, value)

    @classmethod
    def parse(cls, given: Mapping[str, Any]) -> "Source":
        """From the options of `attach`."""
        options: dict[str, Any] = {"time": None, **given}
        for name in ("table", "time", "where", "quantity", "label", "customer", "value", "time_zone"):
            value = options.get(name)
            if (value is not None or name == "table") and not (isinstance(value, str) and value.strip()):
                raise InputError(f"`{name}` must be text, not {value!r}")
        joins = tuple(map(Join.parse, as_names(options.pop("join", None))))
        source = cls(**options, joins=joins)
        if not source.is_attached:
            raise InputError("name the items' column with `item`, or a wide table's columns with `attribute`")
        if not 1 <= len(source.basket) <= MAX_KEY_COLUMNS:
            raise InputError(f"`basket` must name 1 to {MAX_KEY_COLUMNS} columns, not {len(source.basket)}")
        return source

    @property
    def is_attached(self) -> bool:
        return bool(self.item or self.attribute)

    @property
    def items(self) -> ItemColumns:
        return ItemColumns(self.item if self.is_attached else ("items",), self.attribute, self.level)


def _as_join(join: Any) -> Join:
    return join if isinstance(join, Join) else Join(**{**join, "on": tuple(map(tuple, join["on"]))})
