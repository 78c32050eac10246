"""A space's settings and size, in the terms that the user gave them."""

from typing import NamedTuple

from fpstore.model.listing import Listing
from fpstore.services.state.context import Context
from fpstore.storage.session import Session
from fpstore.storage.tables import views
from fpstore.storage.tables.spaces import Space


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
    target_patterns: int | None
    min_count_reason: str | None
    max_size: int | None
    partners: int | None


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
        window=str(settings.window) if settings.window else None,
        where=settings.where,
        target_patterns=settings.threshold.target,
        min_count_reason=space.min_count_reason,
        max_size=settings.max_size,
        partners=settings.partners,
    )


def list_spaces(context: Context) -> Listing[SpaceSummary]:
    def read(session: Session) -> Listing[SpaceSummary]:
        return Listing(SpaceSummary, (summarise(session, space) for space in context.head(session).spaces))

    return context.database.run("read", read)
