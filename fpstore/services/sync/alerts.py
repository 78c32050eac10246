"""Patterns that cross the threshold or come close to it, sync by sync."""

from fractions import Fraction
from typing import NamedTuple

from fpstore.model.changes import Changes
from fpstore.model.patterns import Items
from fpstore.model.threshold import count_at
from fpstore.model.timeline import frequency
from fpstore.services.state.context import Context
from fpstore.storage.session import Session
from fpstore.storage.tables import views


class Sighting(NamedTuple):
    """`change` is "winner", "loser" or "near". A near itemset has no old counts and no `cause`."""

    space: str
    version: int | None
    change: str
    items: Items
    old_support: int | None
    new_support: int
    min_count: int
    old_frequency: float | None
    new_frequency: float | None
    cause: str | None


class Alerts:
    """Reports a border itemset once, when it reaches the share `near` of the minimum count."""

    def __init__(self, context: Context, near: Fraction) -> None:
        self._context, self._share = context, near
        self._near = self._read_near()

    def _read_near(self) -> dict[str, dict[Items, int]]:
        def read(session: Session) -> dict[str, dict[Items, int]]:
            found: dict[str, dict[Items, int]] = {}
            for space in self._context.head(session).spaces:
                lowest = count_at(self._share, space.min_count)
                rows = views.read_view(
                    session, space, "fp_border", "items, support", "AND support >= ?", lowest
                )
                found[space.name] = dict(rows)
            return found

        return self._context.database.run("read", read)

    def sightings(self, changed: dict[str, Changes]) -> list[Sighting]:
        now_near, found = self._read_near(), []
        for space, changes in changed.items():
            crossed = [row for row in changes.all if row.change in ("winner", "loser")]
            rows: list[tuple[str, Items, int | None, int, str | None]] = [*crossed]
            told = {row.items for row in crossed}.union(self._near.get(space, ()))
            rows += [
                ("near", items, None, n, None)
                for items, n in now_near.get(space, {}).items()
                if items not in told
            ]
            for change, items, old, new, cause in rows:
                shares = frequency(old, changes.old_transactions), frequency(new, changes.transactions)
                found.append(
                    Sighting(
                        space, changes.version, change, items, old, new, changes.min_count, *shares, cause
                    )
                )
        self._near = now_near
        return found
