"""How to read a source. Each field is the command-line option of the same name."""

import io
from collections.abc import Iterable
from dataclasses import dataclass

from fpstore.model.errors import InputError

LAYOUTS = ("baskets", "lines", "onehot", "table")
DATE_ORDERS = ("day-first", "month-first")
SEPARATOR_NAMES = {"comma": ",", "semicolon": ";", "tab": "\t", "\\t": "\t", "pipe": "|", "space": " "}

_LAYOUTS_OF_OPTION = {
    "basket": ("lines", "onehot", "table"),
    "item": ("lines",),
    "time": ("lines", "onehot", "table"),
    "quantity": ("lines",),
    "label": ("lines",),
    "ignore": ("onehot", "table"),
}


@dataclass(frozen=True, slots=True)
class ReadOptions:
    """A field that is a tuple also takes one name, a list or None."""

    layout: str | None = None
    basket: tuple[str, ...] = ()
    item: str | None = None
    time: tuple[str, ...] = ()  # one column, or a date column and a time-of-day column
    exclude: tuple[str, ...] = ()
    encoding: str | None = None
    quantity: str | None = None
    label: str | None = None
    dates: str | None = None
    separator: str | None = None
    sheet: str | None = None
    ignore: tuple[str, ...] = ()
    skip_rows: int = 0

    def __post_init__(self) -> None:
        for field in ("basket", "time", "exclude", "ignore"):
            object.__setattr__(self, field, _names(getattr(self, field)))
        for field in ("item", "quantity", "label", "sheet", "separator", "encoding"):
            if (value := getattr(self, field)) is not None:
                object.__setattr__(self, field, str(value))
        if self.layout is None and (self.basket or self.item is not None):
            object.__setattr__(self, "layout", "lines")
        if self.separator is not None:
            object.__setattr__(self, "separator", SEPARATOR_NAMES.get(self.separator.lower(), self.separator))
        self._check_values()
        self._check_layout()

    @property
    def columns(self) -> tuple[str, ...]:
        """Every column that the options name."""
        single = (name for name in (self.item, self.quantity, self.label) if name is not None)
        return (*self.basket, *single, *self.time, *self.ignore)

    def _check_values(self) -> None:
        for option, value, choices in (("layout", self.layout, LAYOUTS), ("dates", self.dates, DATE_ORDERS)):
            if value is not None and value not in choices:
                raise InputError(f"--{option} must be one of {', '.join(choices)}, not {value!r}")
        separator = self.separator
        if separator is not None and (
            len(separator) != 1 or not separator.isascii() or separator in '"\r\n\0'
        ):
            raise InputError(f"--separator must be one ASCII character, tab or space, not {separator!r}")
        if len(self.time) > 2:
            raise InputError("--time takes one column, or two: the date, then the time of day")
        if not isinstance(self.skip_rows, int) or self.skip_rows < 0:
            raise InputError(f"--skip-rows must be a whole number from 0, not {self.skip_rows!r}")
        try:
            io.TextIOWrapper(io.BytesIO(), encoding=self.encoding or "utf-8")
        except LookupError:
            raise InputError(
                f"--encoding {self.encoding!r} is unknown; usual ones are cp1252, utf-16 and gbk"
            ) from None

    def _check_layout(self) -> None:
        for option, layouts in _LAYOUTS_OF_OPTION.items():
            if getattr(self, option) not in (None, ()) and self.layout not in layouts:
                needed = " or ".join(
                    "order lines (--basket and --item)" if layout == "lines" else f"--layout {layout}"
                    for layout in layouts
                )
                raise InputError(f"--{option} works only with {needed}")


def _names(value: object) -> tuple[str, ...]:
    if value is None:
        return ()
    if isinstance(value, str) or not isinstance(value, Iterable):
        return (str(value),)
    return tuple(map(str, value))
