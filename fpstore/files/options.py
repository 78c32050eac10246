"""How to read a source. Each option is the command-line option of the same name."""

import io
import os
from collections.abc import Iterable
from dataclasses import dataclass, fields
from typing import Any, Literal, Protocol, TypedDict, get_args
from zoneinfo import ZoneInfo

from fpstore.model.errors import InputError
from fpstore.model.options import Names, as_names
from fpstore.model.settings import SettingsOptions
from fpstore.model.wording import keywords

Layout = Literal["baskets", "lines", "onehot", "counts", "table"]
DateOrder = Literal["day-first", "month-first"]
DecimalMark = Literal["point", "comma"]
EmptyKey = Literal["above", "skip"]
CHOICES: dict[str, tuple[str, ...]] = {
    "layout": get_args(Layout),
    "dates": get_args(DateOrder),
    "decimal": get_args(DecimalMark),
    "empty_key": get_args(EmptyKey),
}
SEPARATORS = {"comma": ",", "semicolon": ";", "tab": "\t", "\\t": "\t", "pipe": "|", "space": " "}
# Two more values of `item_separator`: split only cells such as [a, b], or split no cell.
BRACKETS, WHOLE = "brackets", "none"


class Frame(Protocol):
    """A pandas, polars or Arrow table or series."""

    def __arrow_c_stream__(self, requested_schema: Any = None) -> object: ...


class LazyFrame(Protocol):
    def collect_schema(self) -> object: ...


Path = str | os.PathLike[str]
Sources = Path | Frame | LazyFrame | Iterable[Path | Frame | LazyFrame]


class ReadingOptions(TypedDict, total=False):
    layout: Layout | None
    basket: Names | None
    item: Names | None
    attribute: Names | None
    level: Names | None
    ignore: Names | None
    item_separator: str | None
    empty_key: EmptyKey | None
    exclude: Names | None
    time: Names | None
    time_zone: str | None
    dates: DateOrder | None
    quantity: str | None
    value: str | None
    decimal: DecimalMark | None
    customer: str | None
    keep: Names | None
    label: str | None
    label_file: Path | None
    label_key: str | None
    header: bool | None
    skip_rows: int
    separator: str | None
    encoding: str | None
    sheet: str | None


class LoadOptions(ReadingOptions, SettingsOptions, total=False):
    """All that `load` takes."""


@dataclass(frozen=True, slots=True)
class ReadOptions:
    """`ReadingOptions`, checked. A field that is a tuple also takes one name, a list or None."""

    layout: str | None = None
    basket: tuple[str, ...] = ()
    item: tuple[str, ...] = ()
    attribute: tuple[str, ...] = ()
    level: tuple[str, ...] = ()
    ignore: tuple[str, ...] = ()
    item_separator: str | None = None
    empty_key: str | None = None
    exclude: tuple[str, ...] = ()
    time: tuple[str, ...] = ()  # one column, or a date column and a time-of-day column
    time_zone: str | None = None
    dates: str | None = None
    quantity: str | None = None
    value: str | None = None
    decimal: str | None = None
    customer: str | None = None
    keep: tuple[str, ...] = ()
    label: str | None = None
    label_file: str | None = None
    label_key: str | None = None
    header: bool | None = None
    skip_rows: int = 0
    separator: str | None = None
    encoding: str | None = None
    sheet: str | None = None

    def __post_init__(self) -> None:
        for field in fields(self):
            value = getattr(self, field.name)
            if field.default == ():
                object.__setattr__(self, field.name, tuple(dict.fromkeys(as_names(value))))
            elif value is not None and field.name not in ("header", "skip_rows"):
                object.__setattr__(self, field.name, str(value))
        self._check_values()
        self._check_together()

    @property
    def row_layout(self) -> str | None:
        """The layout that the options state or imply."""
        return self.layout or ("lines" if self.item or self.attribute or self.level else None)

    @property
    def factors(self) -> tuple[str, ...]:
        """The columns whose product is a line's value, as in "quantity * price"."""
        names = tuple(name.strip() for name in (self.value or "").split("*"))
        return names if all(names) else as_names(self.value)

    @property
    def columns(self) -> tuple[str, ...]:
        """Every column of the source that the options name."""
        singles = (self.quantity, *self.factors, self.customer, None if self.label_file else self.label)
        several = (*self.basket, *self.item, *self.attribute, *self.level, *self.time, *self.keep)
        return (*several, *self.ignore, *(name for name in singles if name is not None))

    def spelled(self) -> str:
        """The options that are set, for a message."""
        given = {field.name: getattr(self, field.name) for field in fields(self)}
        return keywords(
            **{
                name: (value[0] if len(value) == 1 else list(value)) if isinstance(value, tuple) else value
                for name, value in given.items()
                if value or value is False
            }
        )

    def _check_values(self) -> None:
        for option, choices in CHOICES.items():
            if (value := getattr(self, option)) not in (None, *choices):
                raise InputError(f"`{option}` must be one of {', '.join(choices)}, not {value!r}")
        for option, words in (("separator", (None,)), ("item_separator", (None, BRACKETS, WHOLE))):
            mark = separator_of(given := getattr(self, option)) or ""
            if given not in words and (len(mark) != 1 or not mark.isascii() or mark in '"\r\n\0'):
                raise InputError(f"`{option}` must be one ASCII character, tab or space, not {given!r}")
        if len(self.time) > 2:
            raise InputError("`time` takes one column, or two: the date, then the time of day")
        if not isinstance(self.skip_rows, int) or self.skip_rows < 0:
            raise InputError(f"`skip_rows` must be a whole number from 0, not {self.skip_rows!r}")
        if not isinstance(self.header, bool | None):
            raise InputError(f"`header` must be True or False, not {self.header!r}")
        try:
            io.TextIOWrapper(io.BytesIO(), encoding=self.encoding or "utf-8")
        except LookupError as error:
            cause = f"`encoding` {self.encoding!r} is unknown; usual ones are cp1252, utf-16 and gbk"
            raise InputError(cause) from error
        try:
            self.time_zone is None or ZoneInfo(self.time_zone)
        except (KeyError, ValueError, OSError) as error:
            cause = f"`time_zone` must be a name such as Europe/Paris, not {self.time_zone!r}"
            raise InputError(cause) from error

    def _check_together(self) -> None:
        if self.row_layout not in (None, "lines"):
            for option in ("item", "quantity", "value", *(() if self.label_file else ("label",))):
                if getattr(self, option) not in (None, ()):
                    raise InputError(f"`{option}` is for order lines, not for {keywords(layout=self.layout)}")
        if self.ignore and self.row_layout == "lines":
            raise InputError("`ignore` needs a `layout` that reads every column, such as table or onehot")
        for option, needed in (("label_key", "label_file"), ("label_file", "label")):
            if getattr(self, option) is not None and getattr(self, needed) is None:
                raise InputError(f"`{option}` needs `{needed}`")
        if self.label is not None and not self.label_file and self.row_layout and len(self.item) != 1:
            raise InputError("`label` names the codes of one `item` column; for others, give `label_file`")


def separator_of(given: str | None) -> str | None:
    return given and SEPARATORS.get(given.lower(), given)
