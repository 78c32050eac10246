"""A space's settings and size, in the terms that the user gave them."""

from datetime import timedelta
from typing import NamedTuple

from fpstore.model.listing import Listing
from fpstore.services.state.context import Context
from fpstore.storage.session import Session
from fpstore.storage.tables import views
from fpstore.storage.tables.spaces import Space

_SECONDS_IN = {"d": 86_400, "h": 3_600, "m": 60}


class SpaceSummary(NamedTuple):
    space: str
    version: int
    transactions: int
    min_support: float | None
    min_count: int
    min_confidence: float | None
    classes: int
    pending: int
    set_aside: int
    window: str | None
    where: str | None


def _window_text(window: timedelta | int) -> str:
    if isinstance(window, int):
        return str(window)
    seconds = window.total_seconds()
    whole = (f"{seconds // size:.0f}{unit}" for unit, size in _SECONDS_IN.items() if seconds % size == 0)
    return next(whole, f"{seconds:.12g}s")


def summarise(session: Session, space: Space) -> SpaceSummary:
    settings = space.settings
    share, confidence = settings.threshold.share, settings.min_confidence
    pending, set_aside = views.read_backlog(session, space)
    return SpaceSummary(
        space=space.name,
        version=space.version,
        transactions=space.transactions,
        min_support=None if share is None else float(share),
        min_count=space.min_count,
        min_confidence=None if confidence is None else float(confidence),
        classes=space.classes,
        pending=pending,
        set_aside=set_aside,
        window=None if settings.window is None else _window_text(settings.window),
        where=settings.where,
    )


def list_spaces(context: Context) -> Listing[SpaceSummary]:
    def read(session: Session) -> Listing[SpaceSummary]:
        return Listing(SpaceSummary, (summarise(session, space) for space in context.head(session).spaces))

    return context.database.run("read", read)
