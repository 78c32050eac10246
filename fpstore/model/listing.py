"""The rows that a query returns, as a sequence and as frames."""

import dataclasses
import html
import importlib
from collections.abc import Iterable, Iterator, Sequence
from copy import copy
from types import ModuleType
from typing import TYPE_CHECKING, Any, Self, TypeVar, overload

from fpstore.model.errors import FpstoreError
from fpstore.model.text import LABEL_COLUMNS, Labels, cell_text, label_of, table_lines

if TYPE_CHECKING:
    import pandas
    import polars

Row = TypeVar("Row", covariant=True)

PREVIEW_ROWS = 20


def columns_of(row_type: Any) -> tuple[str, ...]:
    """The field names of a dataclass or a named tuple."""
    if dataclasses.is_dataclass(row_type):
        return tuple(field.name for field in dataclasses.fields(row_type))
    return tuple(row_type._fields)


def _frame_library(name: str) -> ModuleType:
    try:
        return importlib.import_module(name)
    except ImportError as error:
        raise FpstoreError(f"this needs {name}, which is not installed; run: pip install {name}") from error


class Listing(Sequence[Row]):
    """Read-only rows of one dataclass or named tuple. Equal to a list of the same rows."""

    # The columns that fit a terminal, if not all do.
    _brief_columns: tuple[str, ...] = ()

    def __init__(self, row_type: type[Row], rows: Iterable[Row] = (), labels: Labels | None = None) -> None:
        """`labels` are display names by item code, which tables, frames and exports show beside the codes."""
        self.labels: Labels | None = labels
        self.row_type: type[Row] = row_type
        self.columns: tuple[str, ...] = columns_of(row_type)
        self._rows: list[Row] = list(rows)

    @property
    def brief_columns(self) -> tuple[str, ...]:
        return self._brief_columns or self.columns

    def __len__(self) -> int:
        return len(self._rows)

    def __iter__(self) -> Iterator[Row]:
        return iter(self._rows)

    @overload
    def __getitem__(self, index: int) -> Row: ...
    @overload
    def __getitem__(self, index: slice) -> Self: ...
    def __getitem__(self, index: int | slice) -> Row | Self:
        return self._with_rows(self._rows[index]) if isinstance(index, slice) else self._rows[index]

    def _with_rows(self, rows: Iterable[Row]) -> Self:
        part = copy(self)
        part._rows = list(rows)
        return part

    def __eq__(self, other: object) -> bool:
        return self._rows == list(other) if isinstance(other, Listing | list) else NotImplemented

    def to_pandas(self) -> "pandas.DataFrame":
        """A pandas frame with itemsets as tuples."""
        pandas = _frame_library("pandas")
        number_types = self._number_types()
        return pandas.DataFrame(
            {
                name: pandas.Series(cells, dtype=number_types.get(name))
                for name, cells in self._frame_columns()
            }
        )

    def to_polars(self) -> "polars.DataFrame":
        """A polars frame with itemsets as lists."""
        polars = _frame_library("polars")
        number_types = self._number_types()
        return polars.DataFrame(
            polars.Series(name, _as_lists(cells), dtype=number_types.get(name), strict=False)
            for name, cells in self._frame_columns()
        )

    def __repr__(self) -> str:
        return "\n".join(
            [*table_lines(self.brief_columns, self._preview(self.brief_columns), self.labels), self._extent()]
        )

    def _repr_html_(self) -> str:
        def html_row(tag: str, values: Iterable[object], labels: Labels | None = None) -> str:
            cells = (html.escape(cell_text(value, labels)) for value in values)
            return "<tr>" + "".join(f"<{tag}>{cell}</{tag}>" for cell in cells) + "</tr>"

        body = "".join(html_row("td", values, self.labels) for values in self._preview(self.columns))
        # The classes keep Jupyter from reading "$5 off, $10 off" as mathematics.
        return (
            f'<table class="tex2jax_ignore mathjax_ignore"><thead>{html_row("th", self.columns)}</thead>'
            f"<tbody>{body}</tbody></table><p>{self._extent()}</p>"
        )

    def _column(self, name: str) -> list[Any]:
        return [getattr(row, name) for row in self._rows]

    def _frame_columns(self) -> Iterator[tuple[str, list[object]]]:
        for name in self.columns:
            yield name, (cells := self._column(name))
            if self.labels and name in LABEL_COLUMNS:
                yield LABEL_COLUMNS[name], [label_of(cell, self.labels) for cell in cells]

    def _number_types(self) -> dict[str, type]:
        """Declared types, so that a frame with no rows, or only NULLs, still has numeric columns."""
        types: dict[object, type] = {int: int, float: float, float | None: float}
        return {name: types[kind] for name, kind in self.row_type.__annotations__.items() if kind in types}

    def _preview(self, columns: Sequence[str]) -> list[list[object]]:
        return [[getattr(row, name) for name in columns] for row in self._rows[:PREVIEW_ROWS]]

    def _extent(self) -> str:
        if len(self) > PREVIEW_ROWS:
            return f"(first {PREVIEW_ROWS} of {len(self):,} rows)"
        return "(1 row)" if len(self) == 1 else f"({len(self)} rows)"


def _as_lists(value: Any) -> Any:
    return [_as_lists(member) for member in value] if isinstance(value, tuple | list) else value


class ItemsetListing(Listing[Row]):
    """Rows with `items` and `support`, counted in `transactions` baskets."""

    def __init__(self, row_type: type[Row], rows: Iterable[Row], transactions: int) -> None:
        super().__init__(row_type, rows)
        self.transactions = transactions

    def to_mlxtend(self) -> "pandas.DataFrame":
        """The frame that mlxtend's `fpgrowth` gives. Its `association_rules` needs the kind `all`."""
        pandas = _frame_library("pandas")
        return pandas.DataFrame(
            {
                "support": pandas.Series(self._column("support"), dtype=float) / self.transactions,
                "itemsets": pandas.Series(map(frozenset, self._column("items")), dtype=object),
            }
        )


class RuleListing(Listing[Row]):
    """Rules counted in `transactions` baskets. With `every_rule`, each consequent is a tuple of items."""

    _brief_columns = ("antecedent", "consequent", "support", "confidence", "lift", "leverage", "p_value")

    def __init__(
        self, row_type: type[Row], rows: Iterable[Row], transactions: int, every_rule: bool = False
    ) -> None:
        super().__init__(row_type, rows)
        self.transactions = transactions
        self.every_rule = every_rule

    def to_mlxtend(self) -> "pandas.DataFrame":
        """The frame that mlxtend's `association_rules` gives: frozensets, and shares for counts."""
        pandas = _frame_library("pandas")
        rules = self.to_pandas()
        consequents = self._column("consequent")
        if not self.every_rule:
            consequents = [(item,) for item in consequents]
        last_measures = ("leverage", "conviction", "zhangs_metric", "jaccard", "certainty", "kulczynski")
        return pandas.DataFrame(
            {
                "antecedents": pandas.Series(map(frozenset, self._column("antecedent")), dtype=object),
                "consequents": pandas.Series(map(frozenset, consequents), dtype=object),
                "antecedent support": rules["antecedent_support"] / self.transactions,
                "consequent support": rules["consequent_support"] / self.transactions,
                "support": rules["support"] / self.transactions,
                "confidence": rules["confidence"],
                "lift": rules["lift"],
                "representativity": 1.0,  # The share of baskets with no unknown value: all of them.
                **{name: rules[name] for name in last_measures},
            }
        )
