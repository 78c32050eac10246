"""Giving baskets their times, once the values have shown whether the day or the month comes first."""

import pickle
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, replace
from datetime import datetime
from tempfile import SpooledTemporaryFile

import numpy as np

from fpstore.files.cells import Column
from fpstore.files.grid import Origin
from fpstore.files.options import DATE_ORDERS
from fpstore.files.times import Readings, date_part, parse_time
from fpstore.model.baskets import BasketChunk
from fpstore.model.errors import InputError

Times = list[datetime | None]


@dataclass(frozen=True, slots=True)
class Draft:
    """A chunk that lacks its times, and those times under each of DATE_ORDERS."""

    chunk: BasketChunk
    times: tuple[Times, Times] | None = None


class Dating:
    """One order holds for all sources of a reading: a file of one day cannot show it alone."""

    def __init__(self, order: str | None) -> None:
        self._order = DATE_ORDERS.index(order) if order else None
        self._evidence = f"--dates is {order}"
        self._doubt: InputError | None = None

    def earliest(
        self, columns: list[Column], baskets: np.ndarray, count: int, lines: np.ndarray, origin: Origin
    ) -> tuple[Times, Times] | None:
        """Each basket's earliest time under both orders. The columns, baskets and lines are parallel."""
        if not columns:
            return None
        stamps = columns[0]
        if len(columns) == 2:
            stamps = stamps.renamed(date_part).joined(columns[1], " ").renamed(str.strip)

        def line_of(text: str) -> int:
            return lines[stamps.first_row(text)]

        readings = list(map(parse_time, stamps.values))
        differ = False
        for text, (day_first, month_first) in zip(stamps.values, readings, strict=True):
            if not text:
                origin.account.note(
                    "some lines have an empty --time; a basket with no time gets the time of loading"
                )
            elif day_first is None or day_first != month_first:
                differ = True
                self._weigh(text, (day_first, month_first), line_of, origin)
        first = _earliest([reading[0] for reading in readings], stamps.codes, baskets, count)
        second = (
            _earliest([reading[1] for reading in readings], stamps.codes, baskets, count) if differ else first
        )
        return first, second

    def _weigh(self, text: str, readings: Readings, line_of: Callable[[str], int], origin: Origin) -> None:
        """Learn from a text that is not one time under both orders, or refuse it."""
        if not any(readings):
            cause = (
                f"the --time value {text[:40]!r} is not a date; write it like 2024-01-31 14:05, "
                "or give --time twice for a date column and a time-of-day column"
            )
            raise origin.fault(cause, line_of(text))
        if all(readings):
            if self._order is None and self._doubt is None:
                cause = f"{text!r} can be read two ways; give --dates day-first or --dates month-first"
                self._doubt = origin.fault(cause, line_of(text))
            return
        order = 0 if readings[0] else 1
        if self._order is None:
            self._order, self._doubt = order, None
            self._evidence = f"{text!r} ({origin.place(line_of(text))}) is {DATE_ORDERS[order]}"
            origin.account.note(f"dates were read {DATE_ORDERS[order]}, as {text!r} shows")
        elif order != self._order:
            raise origin.fault(f"{text!r} is {DATE_ORDERS[order]}, but {self._evidence}", line_of(text))

    def finished(self, drafts: Iterable[Draft]) -> Iterator[BasketChunk]:
        """The drafts as chunks. While the order is in doubt they wait, on disk if they are many."""
        with SpooledTemporaryFile(max_size=2**24) as waiting:
            count = 0
            for draft in drafts:
                if self._doubt:
                    pickle.dump(draft, waiting)
                    count += 1
                    continue
                waiting.seek(0)
                for _ in range(count):
                    yield self._dated(pickle.load(waiting))
                count = 0
                yield self._dated(draft)
        if self._doubt:
            raise self._doubt

    def _dated(self, draft: Draft) -> BasketChunk:
        return (
            draft.chunk if draft.times is None else replace(draft.chunk, times=draft.times[self._order or 0])
        )


def _earliest(moments: Times, codes: np.ndarray, baskets: np.ndarray, count: int) -> Times:
    keys = [moment or datetime.max for moment in moments]
    order = np.array(sorted(range(len(keys)), key=keys.__getitem__), np.int64)
    best = np.full(count, len(order) - 1)
    np.minimum.at(best, baskets, np.argsort(order, kind="stable")[codes])
    return [moments[code] for code in order[best].tolist()]
