"""`load`: from files or frames to baskets and their patterns, in one transaction."""

from dataclasses import dataclass, fields
from datetime import UTC, datetime
from typing import Any

from pyroaring import BitMap64

from fpstore.files import Account, Reading, ReadOptions
from fpstore.model.errors import InputError
from fpstore.model.settings import Settings, SettingsOptions, check_space_name
from fpstore.model.wording import counted, percent
from fpstore.services.admin import lifecycle
from fpstore.services.ingest import edits
from fpstore.services.ingest.spool import Spool, spooled
from fpstore.services.ingest.suggest_threshold import threshold_needed
from fpstore.services.query.summary import SpaceSummary, summarise
from fpstore.services.state.context import Context
from fpstore.services.state.gc_tuning import seldom_collecting
from fpstore.services.sync.run import Request, sync
from fpstore.storage.session import Session
from fpstore.storage.source import transactions
from fpstore.storage.tables import labels, views

_READ_OPTIONS = [field.name for field in fields(ReadOptions)]
_SETTINGS = list(SettingsOptions.__annotations__)


@dataclass(frozen=True, repr=False)
class Loaded:
    """The account of one load."""

    reading: Account
    items: int
    added: int
    changed: int  # baskets from earlier loads that gained an item or an earlier time
    summary: SpaceSummary
    rules: int | None  # None if the space keeps none
    warnings: list[str]

    def describe(self) -> list[str]:
        space = self.summary
        changed = f" and changed {self.changed:,} stored before" if self.changed else ""
        share = f" ({percent(space.min_support)})" if space.min_support else ""
        found = counted(space.classes, "closed pattern")
        if self.rules is not None:
            found += f" and {counted(self.rules, 'rule')} at {percent(space.min_confidence or 0)} confidence"
        else:
            found += "; rules are derived when asked for, or kept in fp_rules with --min-confidence"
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

    def __init__(self, context: Context, spool: Spool, labels: dict[str, str]) -> None:
        self._progress, self._spool, self._labels = context.progress, spool, labels
        self.added = self.changed = 0

    def __call__(self, session: Session) -> None:
        now, done = datetime.now(UTC), 0
        added = BitMap64()
        changed: set[int] = set()
        for chunk in self._spool:
            new_tids, changed_tids = edits.load_chunk(session, chunk, now)
            added.update(new_tids)
            changed.update(tid for tid in changed_tids if tid < 0 or tid not in added)
            self._progress("Writing baskets", done := done + len(chunk.items), self._spool.parts)
        labels.save_labels(session, self._labels)
        self.added, self.changed = len(added), len(changed)


def load(context: Context, sources: Any, options: dict[str, Any]) -> Loaded:
    read_options, given = _split(options)
    check_space_name(context.space_name)
    has_threshold = given.get("min_support") is not None or given.get("min_count") is not None
    # Parsed now, so that a wrong setting is refused before a long read.
    settings = Settings().replaced(given)
    reading = Reading(
        sources, read_options, lambda done, size: context.progress("Reading", done, size or None)
    )
    head = lifecycle.find_store(context)
    if head:
        edits.require_own_table(head.source)
        if not has_threshold:
            head.space(context.space_name)

    with seldom_collecting(), spooled(reading) as spool:
        fill = _Filler(context, spool, reading.labels)
        if head and any(space.name == context.space_name for space in head.spaces):
            sync(context, Request(given, edit=fill))
        elif has_threshold:
            lifecycle.create(context, settings, fill)
        elif spool.parts:
            context.progress("Trying thresholds", 0, None)
            raise threshold_needed(spool)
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
            spool.distinct_items,
            fill.added,
            fill.changed,
            summaries[space.name],
            rules,
            warnings,
        )

    return context.database.run("read", account)


def _split(options: dict[str, Any]) -> tuple[ReadOptions, dict[str, Any]]:
    for name in options:
        if name not in _READ_OPTIONS + _SETTINGS:
            raise InputError(f"load has no option {name}; it takes {', '.join(_READ_OPTIONS + _SETTINGS)}")
    reading = {name: value for name, value in options.items() if name in _READ_OPTIONS}
    return ReadOptions(**reading), {name: value for name, value in options.items() if name in _SETTINGS}


def _left_out(session: Session, summaries: list[SpaceSummary]) -> list[str]:
    """Old data under a window of time would otherwise look like a load that did nothing."""
    narrowed = [space for space in summaries if space.window or space.where]
    stored = transactions.count(session) if narrowed else 0
    warnings = []
    for space in narrowed:
        limits = {f"the window ({space.window})": space.window, "the --where condition": space.where}
        if (outside := stored - space.transactions - space.set_aside) > 0:
            warnings.append(
                f"space {space.space!r} leaves out {outside:,} of {counted(stored, 'stored basket')}:"
                f" outside {' or '.join(limit for limit, value in limits.items() if value)}"
            )
    return warnings
