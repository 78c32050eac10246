"""Past syncs, and the net change between two versions. Needs no engine.

The change log has a pattern's counts at the version that added or removed it. The journal's baskets
carry those counts to any other version.
"""

from collections.abc import Iterable
from dataclasses import replace
from itertools import accumulate, chain

from fpstore.model.changes import Changes, ClassChange, change_code
from fpstore.model.differential import Gains, differential_set
from fpstore.model.errors import InputError
from fpstore.model.patterns import Items, ItemsetChanges
from fpstore.model.timeline import Run
from fpstore.services.query.support import unchanged
from fpstore.services.state.context import Context
from fpstore.storage.session import Session
from fpstore.storage.tables import history, items, views
from fpstore.storage.tables.spaces import Space


class _Journal:
    """The baskets that came and went after one version, up to another, indexed for some itemsets."""

    def __init__(
        self, session: Session, space: Space, runs: list[Run], after: int, until: int, wanted: Iterable[Items]
    ) -> None:
        # Imported here, so that listing one sync's changes starts without numpy.
        import numpy as np

        from fpstore.storage.tables import journal
        from fpstore.storage.tables.tidlists import bitmap_of

        events = journal.events_after(session, space, after, until)
        sizes = (run.inserted + run.deleted for run in runs if after < run.version <= until)
        self._ends = dict(enumerate(accumulate(sizes, initial=0), after))
        ids = items.ids_of(session, list(set(chain.from_iterable(wanted))))
        places = dict(zip(ids, map(bitmap_of, events.rows_with(list(ids.values()))), strict=True))
        self._gains = Gains.from_places(places, bitmap_of(np.flatnonzero(events.arrives)))

    def gain(self, itemset: Items, after: int, until: int) -> int:
        return self._gains(itemset, self._ends[after], self._ends[until])


class _Span:
    """The versions after `since`, up to `until`. By default, the last one."""

    def __init__(self, session: Session, space: Space, since: int | None, until: int | None) -> None:
        self._session, self._space = session, space
        self._all_runs = runs = history.read_runs(session, space)
        self._by_version = {run.version: run for run in runs}
        self.until = space.version if until is None else until
        self.since = self.until - 1 if since is None else since
        self.last = self._retained(self.until)
        if self.since > self.until:
            raise InputError(f"since ({self.since}) must not be after the version ({self.until})")
        self.runs = [run for run in runs if self.since < run.version <= self.until]
        # A first build is not in the journal, but nothing before it needs counting.
        self._from_nothing = self.since == runs[0].version - 1 and not runs[0].old_transactions
        self._journalled_after = self.since + self._from_nothing
        self._is_one_version = self.until - self.since == 1
        if not (self._is_one_version or (self._from_nothing and self.since == 0)):
            self._retained(self.since)

    def _retained(self, version: int) -> Run:
        if version in self._by_version:
            return self._by_version[version]
        newest = self._space.version
        if not 0 <= version <= newest:
            raise InputError(f"there is no version {version}; the newest is {newest}")
        kept = f"versions {min(self._by_version)} to {newest}" if self._by_version else "no version"
        raise InputError(
            f"version {version} is not in the history, which holds {kept};"
            " the settings history and history_versions say how much is kept"
        )

    def net_changes(self) -> list[ClassChange]:
        logged = history.read_changes(self._session, self._space, self.since, self.until)
        if self._is_one_version:
            return [row for _, row in logged]
        # A pattern's additions and removals alternate, so they cancel in pairs.
        left: dict[Items, tuple[int, ClassChange]] = {}
        for version, row in logged:
            if left.pop(row.items, None) is None:
                left[row.items] = version, row
        journal = self._journal(self.until, left)
        old_min_count = 1 if self._from_nothing else self._retained(self.since).min_count
        net = []
        for itemset, (version, row) in left.items():
            new = row.new_support + journal.gain(itemset, version, self.until)
            old = 0 if self._from_nothing else new - journal.gain(itemset, self.since, self.until)
            code = change_code(old, new, old_min_count, self.last.min_count, row.removed)
            net.append(ClassChange.decoded(code, itemset, old, new))
        return net

    def itemsets(self) -> ItemsetChanges:
        session, space = self._session, self._space
        listed: dict[Items, int] = dict(views.read_view(session, space, "fp_classes", "items, support"))
        logged = history.read_changes(session, space, self._journalled_after, space.version)
        journal = self._journal(space.version, [*listed, *(row.items for _, row in logged)])

        def closed_at(past: int) -> list[tuple[Items, int]]:
            known = {itemset: (space.version, support) for itemset, support in listed.items()}
            for version, row in reversed(logged):
                if version > past and known.pop(row.items, None) is None:
                    known[row.items] = version, row.new_support
            return [(each, support - journal.gain(each, past, at)) for each, (at, support) in known.items()]

        if self._from_nothing:
            winners = differential_set(
                [], closed_at(self.until), lambda _: 0, space.settings.max_size
            ).winners
            return ItemsetChanges([replace(row, old_support=0) for row in winners], [], [])
        return differential_set(
            closed_at(self.since),
            closed_at(self.until),
            lambda itemset: journal.gain(itemset, self.since, self.until),
            space.settings.max_size,
        )

    def _journal(self, until: int, wanted: Iterable[Items]) -> _Journal:
        return _Journal(self._session, self._space, self._all_runs, self._journalled_after, until, wanted)


class StoredChanges(Changes):
    """The net change from the version `since` to `version`. `inserted` and `deleted` add up the syncs'."""

    def __init__(self, context: Context, span: _Span, classes: int) -> None:
        super().__init__(span.last.transactions, span.last.min_count, classes, list)
        self._context, self._rows = context, span.net_changes()
        self.since, self.version, self.finished_at = span.since, span.until, span.last.finished_at
        self.inserted = sum(run.inserted for run in span.runs)
        self.deleted = sum(run.deleted for run in span.runs)

    def _class_changes(self) -> Iterable[ClassChange]:
        return sorted(self._rows, key=lambda row: row.items)

    def itemsets(self) -> ItemsetChanges:
        """IM's winners, losers and retainers, for as long as the history keeps these versions."""
        return self._context.read(
            lambda session, space: _Span(session, space, self.since, self.version).itemsets()
        )


def changes(
    context: Context, session: Session, space: Space, version: int | None = None, since: int | None = None
) -> Changes:
    if version is None and since is None and not space.is_built:
        return unchanged(context, space)
    span = _Span(session, space, since, version)
    later = history.read_changes(session, space, span.until, space.version) if version else []
    return StoredChanges(context, span, space.classes + sum(1 if row.removed else -1 for _, row in later))
