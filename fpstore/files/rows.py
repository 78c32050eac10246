"""From the rows of a grid to parts of baskets, in any layout."""

from collections.abc import Callable, Iterator
from functools import partial

import numpy as np

from fpstore.files.cells import Column, distinct_pairs
from fpstore.files.codes import basket_keys, check_items, whole_number
from fpstore.files.gathered import Gathered
from fpstore.files.grid import Grid
from fpstore.files.header import take_header
from fpstore.files.lists import split_cells
from fpstore.files.marks import is_present
from fpstore.files.numbers import Numbers
from fpstore.files.options import BRACKETS, WHOLE, ReadOptions, separator_of
from fpstore.files.parts import OWNER_MARK, Parts
from fpstore.files.roles import Roles
from fpstore.files.sieve import Sieve
from fpstore.model.baskets import CUSTOMER, MAX_BASKET_ITEMS
from fpstore.model.wording import keywords

# The row of each of some items, and those items.
Entries = tuple[np.ndarray, Column]


class RowReader:
    def __init__(self, grid: Grid, options: ReadOptions, gathered: Gathered) -> None:
        """The options are settled: they have a layout, and say if there is a header."""
        self._grid, self._origin, self._options, self._gathered = grid, grid.origin, options, gathered
        self._layout = options.row_layout
        self._roles = Roles(take_header(grid, options), options, gathered.names)
        self._names = self._roles.names
        self._sieve = Sieve(grid, self._roles, options)

    def __iter__(self) -> Iterator[Parts]:
        for block in self._grid.data():
            self._sieve.take(block)
            if len(self._sieve.block) and (parts := self._parts()).count:
                yield parts

    def _of(self, role: str) -> list[Column]:
        return [self._sieve.columns[index] for index in self._roles[role]]

    def _parts(self) -> Parts:
        plain = self._plain_items()
        if self._layout in ("lines", "baskets"):
            plain = self._without_emptied_rows(plain)
        block, origin, gathered = self._sieve.block, self._origin, self._gathered
        derived = [self._labelled(index) for index in (*self._roles["attribute"], *self._roles["level"])]
        rows, items = plain = self._allowed(plain)
        if derived:
            self._find_groups(plain, derived[len(self._roles["attribute"]) :])
            more_rows, more = self._allowed(_stacked(list(map(_filled, derived))))
            rows, items = np.r_[rows, more_rows], Column.stacked([items, self._owned(more_rows, more)])
        amounts = self._amounts()
        self._count_labels(plain, amounts)
        parts = Parts(
            len(block),
            rows.astype(np.int32),
            gathered.vocabulary.ids(items),
            {name: by_row[:, rows] for name, by_row in amounts.items()},
            times=gathered.dating.read(self._of("time"), block.lines, origin)
            if self._roles["time"]
            else None,
            details=self._details(),
        )
        if self._roles["basket"]:
            return parts.by_key(basket_keys(self._of("basket"), block.lines, origin))
        is_large = np.bincount(rows).max(initial=0) > MAX_BASKET_ITEMS
        if is_large and (sizes := np.bincount(parts.summed().owners)).max() > MAX_BASKET_ITEMS:
            cause = f"a basket has {sizes.max():,} items; the limit is {MAX_BASKET_ITEMS:,}"
            raise origin.fault(cause, block.lines[sizes.argmax()])
        return parts

    def _plain_items(self) -> Entries:
        if self._layout == "baskets":
            found = [self._split(self._sieve.block.flattened(without=self._roles.named))]
        elif self._layout == "lines":
            lists = self._sieve.block.lists
            found = [
                lists[index].flattened()
                if index in lists
                else self._split(_filled(self._sieve.columns[index]))
                for index in self._roles["item"]
            ]
        else:
            items_of = self._labelled if self._layout == "table" else self._flagged
            found = [_filled(items_of(index)) for index in self._roles.others]
        rows, items = _stacked(found)
        if item_names := self._grid.item_names:
            items = items.renamed(lambda item: item_names.get(item, item))
        return rows, items

    def _split(self, cells: Entries) -> Entries:
        given = self._options.item_separator
        if given in (None, WHOLE):
            return cells
        return split_cells(*cells, None if given == BRACKETS else separator_of(given))

    def _without_emptied_rows(self, plain: Entries) -> Entries:
        """A row whose items are all excluded is no basket, and nor is a blank one. An empty list is."""
        rows, items = plain
        count = len(self._sieve.block)
        had_items = np.bincount(rows, minlength=count) > 0
        blank = emptied = np.zeros(count, bool)
        if self._layout == "baskets" and not self._grid.keeps_blank_rows:
            blank = ~had_items
            blank[blank] = self._sieve.block.select(blank).is_blank()
        if self._gathered.excluded:
            emptied = had_items & (np.bincount(rows[~self._is_excluded(items)], minlength=count) == 0)
        if (kept := ~(blank | emptied)).all():
            return plain
        self._sieve.drop("empty", blank)
        self._sieve.drop("only excluded items", emptied[~blank])
        return (np.cumsum(kept) - 1)[rows[kept[rows]]], items.select(kept[rows])

    def _is_excluded(self, items: Column) -> np.ndarray:
        self._gathered.excluded_met.update(self._gathered.excluded.intersection(items.values))
        return items.where(self._gathered.excluded.__contains__)

    def _allowed(self, entries: Entries) -> Entries:
        rows, items = entries
        if self._gathered.excluded:
            kept = ~self._is_excluded(items)
            rows, items = rows[kept], items.select(kept)
        check_items(items, lambda entry: self._sieve.block.lines[rows[entry]], self._origin)
        return rows, items

    def _labelled(self, index: int) -> Column:
        name = self._column_name(index)
        return self._sieve.columns[index].renamed(lambda text: text and f"{name}={text}")

    def _flagged(self, index: int) -> Column:
        name, cells = self._column_name(index), self._sieve.columns[index]
        test: Callable[[str], bool | None] = partial(is_present, counts=self._layout == "counts")
        for text in cells.values:
            if test(text) is None:
                advice = f"if it is no item, give {keywords(ignore=name)}"
                if is_present(text, counts=True) is not None:
                    advice = f"if cells are quantities, give {keywords(layout='counts')}; {advice}"
                raise self._origin.fault(
                    f"the column {name!r} holds {text[:40]!r}, not 0, 1, true or false; {advice}",
                    self._sieve.block.lines[cells.first_row(text)],
                )
        return cells.renamed(lambda text: name if test(text) else "")

    def _column_name(self, index: int) -> str:
        cells = self._sieve.columns[index]
        if not self._names[index] and (text := next(filter(None, cells.values), None)):
            line = self._sieve.block.lines[cells.first_row(text)]
            raise self._origin.fault(f"{text[:40]!r} is in a column that has no name", line)
        return self._names[index]

    def _owned(self, rows: np.ndarray, derived: Column) -> Column:
        """A return of one item must not cancel the group of another."""
        owners = self._of("item") if self._roles["quantity"] else []
        if not owners:
            return derived.renamed(lambda text: text + OWNER_MARK)
        for column in owners:
            derived = derived.joined(column.select(rows), OWNER_MARK)
        return derived

    def _find_groups(self, plain: Entries, levels: list[Column]) -> None:
        members = [plain]
        for level in levels:
            for rows, items in members:
                _, narrow, wide = distinct_pairs(items, level.select(rows))
                self._gathered.groups.update(pair for pair in zip(narrow, wide, strict=True) if pair[1])
            members.append(_filled(level))

    def _amounts(self) -> dict[str, np.ndarray]:
        amounts: dict[str, np.ndarray] = {}
        for role, numbers in (("quantity", self._gathered.quantities), ("value", self._gathered.values)):
            for cells in self._of(role):
                amounts[role] = amounts.get(role, 1) * numbers.read(
                    cells, self._sieve.block.lines, self._origin
                )
        if "quantity" in amounts:
            amounts["lines"] = np.array([amounts["quantity"][0] > 0, amounts["quantity"][0] < 0])
        return amounts

    def _count_labels(self, plain: Entries, amounts: dict[str, np.ndarray]) -> None:
        rows, items = plain
        for labels in self._of("label"):
            if len(rows) and (np.diff(rows) == 0).any():
                raise self._origin.fault("a line with several items has no one `label`; give `label_file`")
            # The text on a return is often its reason.
            sold = amounts["lines"][0][rows] if "lines" in amounts else np.ones(len(rows), bool)
            codes, names, texts = distinct_pairs(
                Column(items.codes[sold], items.values), Column(labels.codes[rows[sold]], labels.values)
            )
            counts = dict(zip(zip(names, texts, strict=True), np.bincount(codes).tolist(), strict=True))
            self._gathered.label_counts.update(counts)

    def _details(self) -> dict[str, np.ndarray]:
        gathered, lines = self._gathered, self._sieve.block.lines
        details = {}
        for cells in self._of("customer"):
            details[CUSTOMER] = cells.renamed(whole_number)
        for index in self._roles["keep"]:
            name, cells = self._names[index], self._sieve.columns[index]
            if name.lower() == CUSTOMER:
                if [index] != self._roles["customer"]:
                    raise self._origin.fault(f"`keep` cannot take {name!r}; give {keywords(customer=name)}")
                continue
            details[name] = cells
            if name not in gathered.kept_texts and any(cells.values):
                numbers = gathered.kept_numbers.setdefault(name, Numbers("keep", self._options.decimal))
                if not numbers.are_all(cells, lines, self._origin):
                    del gathered.kept_numbers[name]
                    gathered.kept_texts.add(name)
        return {
            name: np.array([text.replace("\0", " ") for text in cells.values], object)[cells.codes]
            for name, cells in details.items()
        }


def _filled(cells: Column) -> Entries:
    rows = np.flatnonzero(~cells.equals(""))
    return rows, cells.select(rows)


def _stacked(entries: list[Entries]) -> Entries:
    if len(entries) == 1:
        return entries[0]
    rows = np.concatenate([np.zeros(0, np.int64), *(rows for rows, _ in entries)])
    return rows, Column.stacked([items for _, items in entries])
