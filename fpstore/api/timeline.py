"""The part of `Store` about change: past, supposed and over time."""

import logging
from collections.abc import Callable, Iterable, Mapping
from dataclasses import replace
from datetime import date, datetime
from numbers import Integral
from typing import TYPE_CHECKING, TypedDict, TypeVar, Unpack, overload

from fpstore.analysis.pattern_filter import PatternFilter
from fpstore.api.answers import ItemsetFilter, wanted_items
from fpstore.api.base import Basket, StoreBase
from fpstore.model.baskets import require_collection, text_basket
from fpstore.model.changes import Changes
from fpstore.model.errors import InputError
from fpstore.model.listing import Listing
from fpstore.model.options import check_options
from fpstore.model.periods import Unit, check_unit, parse_period
from fpstore.model.settings import Off
from fpstore.model.source import Key
from fpstore.model.threshold import Share, Threshold, parse_count, parse_share
from fpstore.model.timeline import Crossing, PeriodSupport, Run, SweepPoint, Walk
from fpstore.model.times import Moment, parse_moment
from fpstore.model.wording import percent
from fpstore.services.ingest import edits
from fpstore.services.query.names import resolve_names
from fpstore.services.timeline import history
from fpstore.storage.session import Session
from fpstore.storage.tables.history import read_runs
from fpstore.storage.tables.spaces import Space
from fpstore.storage.tables.views import read_labels

if TYPE_CHECKING:
    from fpstore.analysis.period_comparison import PeriodComparison, SegmentComparison
    from fpstore.services.timeline.trends import Trend
    from fpstore.services.timeline.what_if import Supposition

Result = TypeVar("Result")

log = logging.getLogger("fpstore")

# Fewer are taken for visits that ran past midnight.
_NOTABLE_SPANNING_SHARE = 0.02
_FEWEST_TO_COMPARE = 5


class EditOptions(TypedDict, total=False):
    insert: Iterable[Basket] | None
    delete: Iterable[Key] | None
    replace: Mapping[Key, Basket] | None
    delete_between: tuple[Moment, Moment] | None
    as_of: Moment | None


class Timeline(StoreBase):
    """None of these writes to the database. A threshold given here stands in for the space's own."""

    def runs(self) -> Listing[Run]:
        """The syncs that the history keeps, oldest first."""
        return Listing(Run, self._context.read(read_runs))

    def changes(self, version: int | None = None, since: int | None = None) -> Changes:
        """What one sync changed, by default the last. With `since`, the net change from that version."""
        until, after = _optional_version(version, "version"), _optional_version(since, "since")

        def read(session: Session, space: Space) -> Changes:
            found = history.changes(self._context, session, space, until, after)
            found.labels = read_labels(session, space)
            return found

        return self._context.read(read)

    def what_if(
        self,
        insert: Iterable[Basket] = (),
        delete: Iterable[Key] = (),
        min_support: Share | None = None,
        min_count: int | None = None,
        replace: Mapping[Key, Basket] | None = None,
        delete_between: tuple[Moment, Moment] | None = None,
        as_of: Moment | None = None,
        *,
        target_patterns: int | None = None,
        max_size: int | Off | None = None,
    ) -> Changes:
        """The changes that a sync would make after these edits. `delete_between` leaves out its end."""
        from fpstore.services.timeline.what_if import what_if

        supposed = self._supposition(insert, delete, replace, delete_between, as_of)
        threshold = {"min_support": min_support, "min_count": min_count, "target_patterns": target_patterns}
        found = what_if(self._context, supposed, {**threshold, "max_size": max_size})
        found.labels = self._context.read(read_labels)
        return found

    def sweep(
        self, thresholds: Iterable[Share | int], **supposed: Unpack[EditOptions]
    ) -> Listing[SweepPoint]:
        """Pattern counts at each threshold (an integer is a count), after any of `what_if`'s edits."""
        from fpstore.services.timeline.what_if import sweep

        check_options(supposed, EditOptions)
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
        if insert is not None:
            require_collection(insert, "the baskets")
        given = [*(() if insert is None else insert), *replace.values()]
        baskets = self._with_codes(list(map(text_basket, given)))
        inserted = len(baskets) - len(replaced)
        return Supposition(
            insert=edits.baskets_as_json(baskets[:inserted]),
            delete=[] if delete is None else edits.checked_keys(delete, self._source),
            replace=dict(zip(replaced, baskets[inserted:], strict=True)),
            period=None if delete_between is None else _time_range(delete_between, self._source.time_zone),
            as_of=self._moment(as_of),
        )

    def _with_codes(self, baskets: list[list[str]]) -> list[list[str]]:
        """With display names turned into item codes."""
        if not (names := list({name for basket in baskets for name in basket})):
            return baskets
        codes = self._context.read(lambda session, space: resolve_names(session, names, space))
        if codes == names:
            return baskets
        code_of = dict(zip(names, codes, strict=True))
        return [text_basket(map(code_of.__getitem__, basket)) for basket in baskets]

    def trend(
        self,
        items: Basket,
        by: Unit | None = None,
        min_support: Share | None = None,
        min_count: int | None = None,
    ) -> Listing[PeriodSupport]:
        """An itemset's support by "day", "week" or "month"; by default, what suits the data."""
        unit = check_unit(by)

        def ask(trend: "Trend") -> Listing[PeriodSupport]:
            rows = trend.by_period(unit)
            if (share := trend.spanning_share(unit)) >= _NOTABLE_SPANNING_SHARE:
                log.warning(
                    "about %s of the baskets have lines in several periods; each is dated by its first line,"
                    " so this shows when baskets began, not when the items were bought",
                    percent(round(share, 2)),
                )
            return rows

        return self._follow(items, min_support, min_count, ask)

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
            codes = resolve_names(session, wanted, space)
            return ask(Trend(session, space, Calendar(session, space), codes, threshold))

        return self._context.read(read)

    def walk(
        self,
        by: Unit | None = None,
        steps: int | None = None,
        step_size: int | None = None,
        min_support: Share | None = None,
        min_count: int | None = None,
        *,
        target_patterns: int | None = None,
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
            raise InputError("give `by` or `step_size`, not both")

        def read(session: Session, space: Space) -> Walk:
            threshold = space.settings.threshold.replaced(min_support, min_count, target_patterns)
            if unit or not (most or size):
                strides = strides_by_period(Calendar(session, space), unit, most)
            else:
                strides = strides_by_count(space.transactions, most, size)
            found = walk(self._context, session, space, strides, threshold)
            found.labels = read_labels(session, space)
            return found

        return self._context.compute(read)

    @overload
    def compare(
        self,
        old: str | int | date,
        new: str | int | date,
        min_support: Share | None = None,
        min_count: int | None = None,
        closed: bool = False,
        alpha: Share = 0.05,
        *,
        segment: None = None,
        **filters: Unpack[ItemsetFilter],
    ) -> "PeriodComparison": ...
    @overload
    def compare(
        self,
        old: str | int | date,
        new: str | int | date,
        min_support: Share | None = None,
        min_count: int | None = None,
        closed: bool = False,
        alpha: Share = 0.05,
        *,
        segment: str,
        **filters: Unpack[ItemsetFilter],
    ) -> "SegmentComparison": ...
    def compare(
        self,
        old: str | int | date,
        new: str | int | date,
        min_support: Share | None = None,
        min_count: int | None = None,
        closed: bool = False,
        alpha: Share = 0.05,
        *,
        segment: str | None = None,
        **filters: Unpack[ItemsetFilter],
    ) -> "PeriodComparison | SegmentComparison":
        """The itemsets that are frequent on either side, those that differ most surely first.

        The sides are two periods, or the baskets whose column `segment` has these two values.
        """
        from fpstore.services.timeline.compare import compare, compare_segments
        from fpstore.services.timeline.periods import Calendar

        check_options(filters, ItemsetFilter)
        where = PatternFilter(
            wanted_items(filters.get("containing")), filters.get("min_size"), filters.get("max_size")
        )
        level, values = parse_share(alpha, "`alpha`"), (str(old), str(new))
        if not isinstance(closed, bool):
            raise InputError(f"`closed` must be True or False, not {closed!r}")
        if not isinstance(segment, str | None):
            raise InputError(f"`segment` must be a column's name, not {segment!r}")

        def read(session: Session, space: Space) -> "PeriodComparison | SegmentComparison":
            settings = replace(space.settings, threshold=_for_a_side(space, min_support, min_count))
            named = replace(where, containing=resolve_names(session, where.containing, space))
            if segment is not None:
                return compare_segments(session, space, segment, values, settings, closed, level, named)
            periods = parse_period(old), parse_period(new)
            return compare(session, space, Calendar(session, space), periods, settings, closed, level, named)

        return self._context.compute(read)


def _for_a_part(space: Space, min_support: Share | None, min_count: int | None) -> Threshold:
    return space.settings.threshold.as_share(space.min_count, space.transactions).replaced(
        min_support, min_count
    )


def _for_a_side(space: Space, min_support: Share | None, min_count: int | None) -> Threshold:
    """A target holds on each side too, since a share of few baskets can be a very low count."""
    threshold, target = _for_a_part(space, min_support, min_count), space.settings.threshold.target
    if target and min_support is None and min_count is None:
        return Threshold(threshold.share, max(threshold.min_count(0), _FEWEST_TO_COMPARE), target)
    return threshold


def _optional_version(value: object, name: str) -> int | None:
    if value is None:
        return None
    if isinstance(value, bool) or not isinstance(value, Integral):
        raise InputError(f"{name} must be a version's number, not {value!r}")
    return int(value)


def _time_range(ends: tuple[Moment, Moment], zone: str | None) -> tuple[datetime, datetime]:
    if not isinstance(ends, tuple | list) or len(ends) != 2:
        raise InputError(f"`delete_between` must be a start and an end, not {ends!r}")
    start, end = (parse_moment(each, "`delete_between`", zone) for each in ends)
    if start >= end:
        raise InputError(f"`delete_between` leaves out its end, so {ends[1]} must be after {ends[0]}")
    return start, end
