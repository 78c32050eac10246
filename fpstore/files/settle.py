"""How to read a source, judged from its first rows.

What can mean one thing is read. Anything else is a doubt, with options that would settle it. Each is
tried on those rows, and the user is shown the baskets that it gives.
"""

import re
from collections.abc import Iterator
from dataclasses import replace
from itertools import islice

from fpstore.files import doubts, suggestions
from fpstore.files.account import Account
from fpstore.files.doubts import Doubt
from fpstore.files.gathered import Gathered
from fpstore.files.grid import Block, Grid
from fpstore.files.header import Header, first_full_row, header_position, numbered, shown
from fpstore.files.options import BRACKETS, SEPARATORS, WHOLE, ReadOptions
from fpstore.files.parts import OWNER_MARK
from fpstore.files.rows import RowReader
from fpstore.files.sample import Cells, Table
from fpstore.model.errors import InputError

_SAMPLE_ROWS = 200
_MOST_CHOICES = 4
_PREVIEW_CHARACTERS = 70


def settle(grid: Grid, options: ReadOptions) -> ReadOptions | None:
    """The options that a `RowReader` needs, or None if the source has no rows."""
    judge = _Judge(grid, grid.head(_SAMPLE_ROWS))
    if not judge.rows and not (grid.keeps_blank_rows and grid.header != []):
        grid.origin.account.note(f"{grid.origin.name} is empty")
        return None
    verdict = judge.verdict(options)
    if isinstance(verdict, Doubt):
        ways = {way: baskets for baskets, way in islice(judge.workable(options, verdict), _MOST_CHOICES)}
        if not ways and judge.faults:
            raise judge.faults[0]
        advice = "; or ".join(f"{way.spelled()} for baskets like {baskets}" for way, baskets in ways.items())
        raise grid.origin.fault(f"{verdict.cause}. Give {advice}" if ways else verdict.cause)
    if verdict.skip_rows > options.skip_rows:
        grid.drop_through(verdict.skip_rows, "above the header")
    if options.row_layout is None and verdict.layout != "baskets":
        how = ReadOptions(layout=verdict.layout, item=verdict.item).spelled()
        grid.origin.account.note(f"read as with {how}")
    elif options.header is None and verdict.header and verdict.layout == "baskets":
        grid.origin.account.note("a row of column names above the baskets was left out")
    return verdict


class _Judge:
    def __init__(self, grid: Grid, sample: Block) -> None:
        self._grid, self._sample, self.rows = grid, sample, sample.rows()
        self.faults: list[InputError] = []  # why choices failed

    def _below(self, line: int) -> "_Judge":
        rest = self._sample.select(self._sample.lines > line)
        return self if len(rest) == len(self._sample) else _Judge(self._grid, rest)

    def workable(
        self, options: ReadOptions, doubt: Doubt, depth: int = 0
    ) -> Iterator[tuple[str, ReadOptions]]:
        """The choices that read the sample, each with its first baskets. A doubtful one gives its own."""
        for change in doubt.choices:
            try:
                choice = replace(options, **change)
                choice = replace(choice, exclude=options.exclude + choice.exclude)
                judge = self._below(change.get("skip_rows", 0))
                verdict = judge.verdict(choice)
                if not isinstance(verdict, Doubt):
                    yield judge._first_baskets(verdict), choice
                elif depth < 2:
                    yield from islice(judge.workable(choice, verdict, depth + 1), 2)
            except InputError as error:
                self.faults.append(error)

    def _first_baskets(self, options: ReadOptions) -> str:
        origin = replace(self._grid.origin, account=Account())
        sample = replace(self._grid, origin=origin, blocks=iter([self._sample]))
        gathered = Gathered(options)
        for parts in RowReader(sample, options, gathered):
            names = [item.partition(OWNER_MARK)[0] for item in gathered.vocabulary]
            names = [repr(name) if "," in name else name for name in names]
            parts = parts.summed()
            bought = parts.amounts["quantity"][0] > 0 if "quantity" in parts.amounts else True
            firsts = (parts.items[(parts.owners == part) & bought] for part in range(min(3, parts.count)))
            baskets = ["{" + shown(sorted({names[i] for i in ids}), 3) + "}" for ids in firsts]
            return " ".join(baskets[: max(1, _PREVIEW_CHARACTERS // max(map(len, baskets)))])
        raise origin.fault("its first rows give no basket")

    def verdict(self, options: ReadOptions) -> ReadOptions | Doubt:
        if options.layout == "baskets" and len(self._sample.lists) == 1:
            options = replace(
                options, layout=None, item=(self._table(options).columns[min(self._sample.lists)].option,)
            )
        chosen = self._with_layout(options) if options.row_layout is None else options
        if isinstance(chosen, Doubt):
            return chosen
        has_header = self._has_header(chosen)
        if isinstance(has_header, Doubt):
            return has_header
        chosen = replace(chosen, header=has_header)
        judge = self._below(chosen.skip_rows) if chosen.skip_rows > options.skip_rows else self
        return self._with_items(judge._table(chosen), chosen, is_stated=options.layout is not None)

    def _table(self, options: ReadOptions) -> Table:
        if self._grid.header is not None or not options.header or not self.rows:
            return Table(self._grid.header, self.rows)
        return Table.below(self.rows, header_position(self.rows, options))

    def _with_layout(self, options: ReadOptions) -> ReadOptions | Doubt:
        grid, rows = self._grid, self.rows
        if grid.header is not None:
            table = Table(grid.header, rows)
            change = doubts.declared_reading(grid, suggestions.without_role(table, options))
            change = change or doubts.plain_reading(table, options, is_frame=grid.origin.unit == "row")
            return replace(options, **change) if change else doubts.table_doubt(table, options)
        if grid.item_names or not rows:
            return replace(options, layout="baskets")
        if re.match(r"<[?!a-z].*>|```", rows[0].filled[0], re.IGNORECASE):
            return Doubt(f"{rows[0].filled[0][:20]!r} starts markup, which is not read", [doubts.AS_BASKETS])
        is_named = options.header or not all(map(str.isdigit, options.columns))
        positions = [header_position(rows, options)] if is_named else [0, first_full_row(rows)]
        for position in dict.fromkeys(positions) if options.header is not False else ():
            table = Table.below(rows, position)
            if table.names_stand_apart and (change := doubts.plain_reading(table, options)):
                change = {**change, "header": True}
                if change.get("layout") != "baskets":
                    return replace(options, **change)
                change["skip_rows"] = rows[position].line - 1 if position else options.skip_rows
                return doubts.body_doubt(table, change) or replace(options, **change)
            if is_named or table.has_header(below_title=position > 0):
                return doubts.table_doubt(table, options)
        return doubts.rows_doubt(rows, options) or replace(options, layout="baskets", header=False)

    def _has_header(self, options: ReadOptions) -> bool | Doubt:
        if options.header is not None or self._grid.header is not None or not self.rows:
            return bool(options.header)
        table = Table.below(self.rows, header_position(self.rows, options))
        numbers = numbered(max(len(row.cells) for row in self.rows))
        if options.row_layout in ("baskets", "lines") and set(options.columns) <= set(numbers):
            if not options.columns:
                return options.layout == "lines"
            if not table.has_header():
                return False
            if table.names_are_known:
                return True
            cause = f"the first row may be a header: {shown(table.names or [])}"
            return Doubt(cause, [{"header": True}, {"header": False}])
        header = Header(table.names or [], self._grid.origin)
        roles = {role: getattr(options, role) for role in ("basket", "item")}
        indexes = {role: [header.index(name, role) for name in names] for role, names in roles.items()}
        judged = [table.columns[index] for found in indexes.values() for index in found] or table.named
        again = [column for column in judged if column.name in column.distinct and not column.is_named()]
        if 2 * len(again) < len(judged) or not again:
            return True
        by_number = {role: [numbers[index] for index in found] for role, found in indexes.items()}
        cause = f"the first row seems to be no header, since {again[0].name[:40]!r} comes again below it"
        return Doubt(cause, [{"header": False, **by_number}, {"header": True}])

    def _with_items(self, table: Table, options: ReadOptions, is_stated: bool) -> ReadOptions | Doubt:
        """Whether cells hold lists, and whether order lines have a key that makes baskets of them."""
        if options.row_layout not in ("baskets", "lines"):
            return options
        header = Header(table.names or numbered(len(table.columns)), self._grid.origin)
        keys, items = (
            [table.columns[header.index(name, role)] for name in getattr(options, role)]
            for role in ("basket", "item")
        )
        if options.row_layout == "baskets":
            items = suggestions.without_role(table, options)
            are_lists = Cells("", "", [cell for column in items for cell in column.filled]).holds_lists
        elif not (options.item or options.attribute or options.level):
            return doubts.table_doubt(table, replace(options, layout=None))
        else:
            are_lists = any(column.holds_lists for column in items)
        if options.item_separator is None and are_lists:
            options = replace(options, item_separator=BRACKETS)
        if not table.body:
            return options
        if (
            keys
            and options.empty_key is None
            and (doubt := doubts.key_doubt(table, keys, items, options, self._grid.origin.unit))
        ):
            return doubt
        filled = [column for column in items if column.filled]
        is_single = options.item_separator is None and len(filled) == 1
        if is_single and not (is_stated and options.layout == "baskets" and not options.columns):
            key_cells = list(zip(*(key.cells for key in keys), strict=True))
            if separator := doubts.list_separator(
                filled[0], is_one_a_basket=len(set(key_cells)) == len(key_cells)
            ):
                cell = next(cell for cell in filled[0].filled if SEPARATORS[separator] in cell)
                choices = [{"item_separator": separator}, {"item_separator": WHOLE}]
                return Doubt(f"{cell[:40]!r} may be a list of items", choices)
        is_lone_item = len(options.item) == 1 and not (keys or options.attribute or options.level)
        if is_lone_item and options.item_separator in (None, WHOLE):
            cause = f"order lines need `basket` too; the columns are: {shown(header.names)}"
            return Doubt(cause, list(suggestions.order_lines(table, options, items)))
        return options
