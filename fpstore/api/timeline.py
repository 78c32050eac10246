"""The part of `Store` about change: past, supposed and over time."""

import logging
import os
from collections.abc import Callable, Iterable, Mapping
from dataclasses import replace
from datetime import date, datetime
from functools import partial
from numbers import Integral
from typing import TYPE_CHECKING, Any, TypeVar

from fpstore.api.base import Basket, StoreBase, optional_moment
from fpstore.model.baskets import require_collection, text_basket
from fpstore.model.changes import Changes
from fpstore.model.errors import InputError, TooManyItemsets
from fpstore.model.listing import Listing
from fpstore.model.periods import check_unit, parse_period
from fpstore.model.source import Key
from fpstore.model.threshold import Share, Threshold, parse_count, parse_share
from fpstore.model.timeline import Crossing, PeriodSupport, Run, SweepPoint, Walk
from fpstore.model.times import Moment, parse_moment
from fpstore.services.ingest import edits
from fpstore.services.timeline import history
from fpstore.storage.session import Session
from fpstore.storage.tables.history import read_runs
from fpstore.storage.tables.spaces import Space

if TYPE_CHECKING:
    from fpstore.analysis.period_comparison import PeriodComparison
    from fpstore.services.timeline.trends import Trend
    from fpstore.services.timeline.what_if import Supposition

Result = TypeVar("Result")

log = logging.getLogger("fpstore")


class Timeline(StoreBase):
    """None of these writes to the database. A threshold given here stands in for the space's own."""

    def runs(self) -> Listing[Run]:
        """The syncs that the history keeps, oldest first."""
        return Listing(Run, self._context.read(read_runs))

    def changes(self, version: int | None = None, since: int | None = None) -> Changes:
        """What one sync changed, by default the last. With `since`, the net change from that version."""
        until, after = _optional_version(version, "version"), _optional_version(since, "since")
        return self._context.read(
            lambda session, space: history.changes(self._context, session, space, until, after)
        )

    def what_if(
        self,
        insert: Iterable[Basket] = (),
        delete: Iterable[Key] = (),
        min_support: Share | None = None,
        min_count: int | None = None,
        replace: Mapping[Key, Basket] | None = None,
        delete_between: tuple[Moment, Moment] | None = None,
        as_of: Moment | None = None,
    ) -> Changes:
        """The changes that a sync would make after these edits. `delete_between` leaves out its end."""
        from fpstore.services.timeline.what_if import what_if

        supposed = self._supposition(insert, delete, replace, delete_between, as_of)
        return what_if(self._context, supposed, {"min_support": min_support, "min_count": min_count})

    def sweep(self, thresholds: Iterable[Share | int], **supposed: Any) -> Listing[SweepPoint]:
        """Pattern counts at each threshold (an integer is a count), after any of `what_if`'s edits."""
        from fpstore.services.timeline.what_if import sweep

        require_collection(thresholds, "the thresholds")
        parsed = [
            Threshold.parse(min_count=each) if isinstance(each, Integral) else Threshold.parse(each)
            for each in thresholds
        ]
        return sweep(self._context, self._supposition(**supposed), parsed)

    def _supposition(
        self,
        insert: Iterable[Basket] | None = None,
        delete: Iterable[Key] | None = None,
        replace: Mapping[Key, Basket] | None = None,
        delete_between: tuple[Moment, Moment] | None = None,
        as_of: Moment | None = None,
    ) -> "Supposition":
        from fpstore.services.timeline.what_if import Supposition

        if not isinstance(replace := replace or {}, Mapping):
            raise InputError("replace must map each tid to its new basket, as in {7: ['milk']}")
        replaced = edits.checked_keys(list(replace), self._source)
        return Supposition(
            insert=[] if insert is None else edits.baskets_as_json(insert),
            delete=[] if delete is None else edits.checked_keys(delete, self._source),
            replace=dict(zip(replaced, map(text_basket, replace.values()), strict=True)),
            period=None if delete_between is None else _time_range(delete_between),
            as_of=optional_moment(as_of, "as_of"),
        )

    def trend(
        self,
        items: Basket,
        by: str | None = None,
        min_support: Share | None = None,
        min_count: int | None = None,
    ) -> Listing[PeriodSupport]:
        """An itemset's support by "day", "week" or "month"; by default, what suits the data."""
        unit = check_unit(by)
        return self._follow(items, min_support, min_count, lambda trend: trend.by_period(unit))

    def crossings(
        self, items: Basket, min_support: Share | None = None, min_count: int | None = None
    ) -> Listing[Crossing]:
        """Each basket with which the itemset became or ceased to be frequent among all baskets so far."""
        return self._follow(items, min_support, min_count, lambda trend: trend.crossings())

    def _follow(
        self,
        items: Basket,
        min_support: Share | None,
        min_count: int | None,
        ask: Callable[["Trend"], Result],
    ) -> Result:
        from fpstore.services.timeline.periods import Calendar
        from fpstore.services.timeline.trends import Trend

        if not (wanted := text_basket(items)):
            raise InputError("a trend needs at least one item")

        def read(session: Session, space: Space) -> Result:
            threshold = _for_a_part(space, min_support, min_count)
            return ask(Trend(session, space, Calendar(session, space), wanted, threshold))

        return self._context.read(read)

    def walk(
        self,
        by: str | None = None,
        steps: int | None = None,
        step_size: int | None = None,
        min_support: Share | None = None,
        min_count: int | None = None,
    ) -> Walk:
        """Go back through the baskets, a period or `step_size` baskets at a time, for at most `steps`.

        `steps` alone cuts all the baskets into so many equal parts.
        """
        from fpstore.services.timeline.periods import Calendar
        from fpstore.services.timeline.retrospective import strides_by_count, strides_by_period, walk

        unit = check_unit(by)
        most = None if steps is None else parse_count(steps, "steps")
        size = None if step_size is None else parse_count(step_size, "step_size")
        if unit and size:
            raise InputError("give by or step_size, not both")

        def read(session: Session, space: Space) -> Walk:
            threshold = space.settings.threshold.replaced(min_support, min_count)
            if unit or not (most or size):
                strides = strides_by_period(Calendar(session, space), unit, most)
            else:
                strides = strides_by_count(space.transactions, most, size)
            return walk(self._context, session, space, strides, threshold)

        return self._context.compute(read)

    def compare(
        self,
        old: str | int | date,
        new: str | int | date,
        min_support: Share | None = None,
        min_count: int | None = None,
        closed: bool = False,
        alpha: Share = 0.05,
    ) -> "PeriodComparison":
        """The itemsets that are frequent in either period, those that differ most surely first."""
        from fpstore.services.timeline.compare import compare
        from fpstore.services.timeline.periods import Calendar

        periods, level = (parse_period(old), parse_period(new)), parse_share(alpha, "alpha")

        def read(session: Session, space: Space) -> "PeriodComparison":
            settings = replace(space.settings, threshold=_for_a_part(space, min_support, min_count))
            compared = partial(compare, session, space, Calendar(session, space), periods, settings)
            try:
                return compared(closed, level)
            except TooManyItemsets:
                log.warning("a period has too many frequent itemsets, so only closed patterns are compared")
            return compared(True, level)

        return self._context.compute(read)

    def report(
        self,
        path: str | os.PathLike[str],
        title: str | None = None,
        by: str | None = None,
        min_confidence: Share | None = None,
    ) -> None:
        """Write one HTML file that works offline."""
        from fpstore.reports.html_report import write_report
        from fpstore.services.timeline.report import gather

        unit, database = check_unit(by), self._context.database.path
        if database and os.path.exists(path) and database.samefile(path):
            raise InputError("the report would overwrite the database; name another file")
        confidence = (
            None if min_confidence is None else parse_share(min_confidence, "min_confidence", allow_zero=True)
        )
        data = self._context.compute(
            lambda session, space: gather(self._context, session, space, unit, confidence)
        )
        write_report(path, replace(data, title=title or data.title))


def _for_a_part(space: Space, min_support: Share | None, min_count: int | None) -> Threshold:
    return space.settings.threshold.as_share(space.min_count, space.transactions).replaced(
        min_support, min_count
    )


def _optional_version(value: object, name: str) -> int | None:
    if value is None:
        return None
    if isinstance(value, bool) or not isinstance(value, Integral):
        raise InputError(f"{name} must be a version's number, not {value!r}")
    return int(value)


def _time_range(ends: tuple[Moment, Moment]) -> tuple[datetime, datetime]:
    if not isinstance(ends, tuple | list) or len(ends) != 2:
        raise InputError(f"delete_between must be a start and an end, not {ends!r}")
    start, end = (parse_moment(each, "delete_between") for each in ends)
    if start >= end:
        raise InputError(f"delete_between leaves out its end, so {ends[1]} must be after {ends[0]}")
    return start, end
