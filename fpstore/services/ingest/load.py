"""`load`: from files or frames to baskets and their patterns, in one transaction."""

from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass, replace
from datetime import UTC, datetime
from typing import TYPE_CHECKING, Any

from fpstore.files import Account, LoadOptions, Reading, ReadingOptions, ReadOptions, Sources
from fpstore.model.errors import InputError
from fpstore.model.options import check_options, picked
from fpstore.model.settings import Settings, SettingsOptions, ThresholdOptions, check_space_name
from fpstore.model.wording import counted, keywords, percent
from fpstore.services.admin import lifecycle
from fpstore.services.ingest import edits
from fpstore.services.ingest.writing import BasketWriter
from fpstore.services.query.summary import SpaceSummary, summarise
from fpstore.services.state.context import Context
from fpstore.services.state.gc_tuning import seldom_collecting
from fpstore.services.sync.run import Request, sync
from fpstore.storage.session import Session
from fpstore.storage.source import transactions
from fpstore.storage.tables import groups, labels, spaces, store_row, views

if TYPE_CHECKING:
    from fpstore.files.baskets import Baskets

# From so many baskets on, a first load is plainly off if this share of its items occurs only once.
_BASKETS_TO_JUDGE, _MOST_SINGLE_ITEMS = 100, 0.95


@dataclass(frozen=True, repr=False)
class Loaded:
    """The account of one load."""

    reading: Account
    items: int
    added: int
    changed: int  # baskets from earlier loads that gained an item, an earlier time or a detail
    summary: SpaceSummary
    rules: int | None  # None if the space keeps none
    warnings: list[str]

    def describe(self) -> list[str]:
        space = self.summary
        changed = f" and changed {self.changed:,} stored before" if self.changed else ""
        share = f" ({percent(space.min_support)})" if space.min_support else ""
        if space.min_count_reason:
            share += f", chosen because {space.min_count_reason}"
        found = counted(space.classes, "closed pattern")
        if self.rules is not None:
            found += f" and {counted(self.rules, 'rule')} at {percent(space.min_confidence or 0)} confidence"
        else:
            found += "; rules are derived when asked for, or kept in fp_rules with `min_confidence`"
        return [
            *self.reading.describe(),
            f"added {counted(self.added, 'basket')}{changed}; the input has {counted(self.items, 'item')}",
            f"the threshold is {space.min_count:,} of {counted(space.transactions, 'basket')}{share}",
            f"found {found}",
            *self.warnings,
        ]

    def __repr__(self) -> str:
        return "\n".join(self.describe())


class _Filler:
    """Writes the baskets. Each call starts afresh, since a transaction may be tried again."""

    def __init__(
        self, context: Context, reading: Reading, chunks: Callable[[], Iterator["Baskets"]], is_sure: bool
    ) -> None:
        self._progress, self._reading, self._chunks = context.progress, reading, chunks
        self._is_sure = is_sure
        self.added = self.changed = 0

    def __call__(self, session: Session) -> None:
        reading = self._reading
        writer = BasketWriter(session, reading, datetime.now(UTC))
        if writer.was_empty and not self._is_sure:
            _refuse_unrepeated_items(reading)
        writer.write_all(
            self._chunks(), lambda done: self._progress("Writing baskets", done, reading.basket_count)
        )
        labels.save_labels(session, reading.labels)
        if reading.groups:
            _add_groups(session, reading.groups)
        self.added, self.changed = writer.added, writer.changed


def _add_groups(session: Session, pairs: set[tuple[str, str]]) -> None:
    from fpstore.services.state.item_ids import ItemIds
    from fpstore.services.state.serving import ServingState
    from fpstore.services.sync.partners import follow_groups

    new, head = (
        pairs - groups.witnesses(session, spaces.STORES_HIERARCHY).keys(),
        store_row.read_head(session),
    )
    for space in head.spaces if head and new else ():
        if space.settings.partners:
            follow_groups(session, session, ItemIds(session), space, ServingState(), new)
            store_row.renew_token(session)
    groups.replace(session, spaces.STORES_HIERARCHY, {}, dict.fromkeys(new))


def _refuse_unrepeated_items(reading: Reading) -> None:
    singles = reading.single_items
    if reading.basket_count >= _BASKETS_TO_JUDGE and len(singles) > _MOST_SINGLE_ITEMS * reading.item_count:
        raise InputError(
            f"{len(singles):,} of the {reading.item_count:,} items, such as {singles[0][:40]!r}, are in one"
            " basket only, so keys or whole lists may have been read as items; see `item`, `ignore` and"
            f" `item_separator`, or if they are right, give {keywords(layout=reading.layout)}"
        )


def load(context: Context, sources: Sources, options: Mapping[str, Any]) -> Loaded:
    check_options(options, LoadOptions)
    check_space_name(context.space_name)
    read_options, given = ReadOptions(**picked(options, ReadingOptions)), picked(options, SettingsOptions)
    # Parsed now, so that a wrong setting is refused before a long read.
    settings = Settings().replaced(given)
    if head := lifecycle.find_store(context):
        edits.require_own_table(head.source)
        read_options = replace(read_options, time_zone=read_options.time_zone or head.source.time_zone)
        # A mistyped name must not make a space.
        if all(value is None for value in picked(given, ThresholdOptions).values()):
            head.space(context.space_name)
    reading = Reading(
        sources, read_options, lambda done, size: context.progress("Reading", done, size or None)
    )

    with seldom_collecting(), reading.spooled() as chunks:
        fill = _Filler(context, reading, chunks, is_sure=read_options.layout is not None)
        if head and any(space.name == context.space_name for space in head.spaces):
            sync(context, Request(given, edit=fill))
        elif head or reading.basket_count:
            lifecycle.create(context, settings, fill, time_zone=None if head else read_options.time_zone)
        else:
            raise InputError(f"there are no baskets to load: {'; '.join(reading.account.describe())}")

    def account(session: Session) -> Loaded:
        head = context.head(session)
        space = head.space(context.space_name)
        summaries = {other.name: summarise(session, other) for other in head.spaces}
        rules = None if space.settings.min_confidence is None else views.count_rules(session, space)
        warnings = _left_out(session, list(summaries.values()))
        return Loaded(
            reading.account,
            reading.item_count,
            fill.added,
            fill.changed,
            summaries[space.name],
            rules,
            warnings,
        )

    return context.database.run("read", account)


def _left_out(session: Session, summaries: list[SpaceSummary]) -> list[str]:
    """Old data under a window of time would otherwise look like a load that did nothing."""
    narrowed = [space for space in summaries if space.window or space.where]
    stored = transactions.count(session) if narrowed else 0
    warnings = []
    for space in narrowed:
        limits = {f"the window ({space.window})": space.window, "the `where` condition": space.where}
        if (outside := stored - space.transactions - space.set_aside) > 0:
            warnings.append(
                f"space {space.space!r} leaves out {outside:,} of {counted(stored, 'stored basket')}:"
                f" outside {' or '.join(limit for limit, value in limits.items() if value)}"
            )
    return warnings
