"""What is bought with an item, and what to offer with a cart.

Where a space stores the answer only its views are read, so a role that may read nothing else can ask.
"""

from fractions import Fraction

from fpstore.analysis.rule_query import DEFAULT_CONFIDENCE
from fpstore.model.listing import Listing
from fpstore.model.offers import Partner, Recommendation
from fpstore.services.query.cache import Cache
from fpstore.services.query.names import named, resolve_names
from fpstore.services.state.context import Context
from fpstore.storage.session import Session
from fpstore.storage.tables import items as item_rows
from fpstore.storage.tables import offers
from fpstore.storage.tables.groups import read_groups, relatives_of
from fpstore.storage.tables.offers import Kept, Overview
from fpstore.storage.tables.spaces import Space
from fpstore.storage.tables.views import ClassPart


def _space(context: Context, session: Session) -> Space:
    return context.head(session).space(context.space_name)


def _kept_for(context: Context, session: Session, names: list[str]) -> tuple[Kept, list[str]]:
    """What the space keeps, and the items that these codes or display names stand for."""
    kept = offers.read_kept(session, context.space_name, names)
    if kept is None:
        _space(context, session)
        raise context.no_store()
    if not kept.can_resolve_names or kept.labels.keys() >= set(names):
        return kept, names
    items = resolve_names(session, names, _space(context, session))
    return (kept if items == names else offers.read_kept(session, context.space_name, items) or kept), items


def overview(context: Context) -> Overview:
    def read(session: Session) -> Overview:
        if found := offers.read_overview(session, context.space_name):
            return found
        _space(context, session)
        raise context.no_store()

    return context.database.run("read", read)


def recommend(
    context: Context, cache: Cache, names: list[str], top: int | None, min_confidence: Fraction | None
) -> Listing[Recommendation]:
    def read(session: Session) -> Listing[Recommendation]:
        kept, cart = _kept_for(context, session, names)
        if not (kept.has_rules or kept.partners):
            confidence = DEFAULT_CONFIDENCE if min_confidence is None else min_confidence
            return _derived_offers(session, _space(context, session), cache, cart, top, confidence)
        least = None if min_confidence is None else float(min_confidence)
        rows = offers.read_offers(session, context.space_name, cart, top, least)
        found = Listing(Recommendation, (Recommendation._make(row[:-1]) for row in rows))
        found.labels = kept.labels | {row[0]: row[-1] for row in rows if row[-1] is not None}
        return found

    return context.database.run("read", read)


def _derived_offers(
    session: Session, space: Space, cache: Cache, cart: list[str], top: int | None, min_confidence: Fraction
) -> Listing[Recommendation]:
    from fpstore.analysis.recommender import offers_for

    groups = cache.get(session, space.name, "groups", lambda: read_groups(session, space))
    found = offers_for(
        cache.class_index(session, space, ClassPart(cart=cart)), cart, min_confidence, top, groups
    )
    return named(
        session, space.name, Listing(Recommendation, found), [*cart, *(offer.item for offer in found)]
    )


def bought_with(context: Context, name: str, top: int | None) -> Listing[Partner]:
    def read(session: Session) -> Listing[Partner]:
        kept, [item] = _kept_for(context, session, [name])
        rows = offers.read_partners(session, context.space_name, item) if kept.partners else ()
        if kept.partners and (len(rows) < kept.partners or (top is not None and top <= kept.partners)):
            found = list(map(Partner._make, rows[:top]))
        else:
            found = _counted_partners(session, _space(context, session), item, top)
        return named(
            session, context.space_name, Listing(Partner, found), [item, *(p.partner for p in found)]
        )

    return context.database.run("read", read)


def _counted_partners(session: Session, space: Space, item: str, top: int | None) -> list[Partner]:
    """From the baskets that hold the item."""
    import numpy as np

    from fpstore.storage.tables import blocks
    from fpstore.storage.tables.tidlists import TidLists

    if (own := item_rows.ids_of(session, [item]).get(item)) is None:
        return []
    tidlists, shared = TidLists(session, space), np.zeros(item_rows.item_count(session), np.int64)
    slots = tidlists.of_item(own)
    for part in blocks.parts(session, space, slots):
        shared += np.bincount(part.items, minlength=len(shared))[: len(shared)]
    shared[[own, *item_rows.ids_of(session, relatives_of(session, space, item)).values()]] = 0
    ids = np.flatnonzero(shared > 1)
    ids = ids[np.argsort(-shared[ids], kind="stable")][:top].tolist()
    names, supports = item_rows.names_of(session, ids), {i: len(held) for i, held in tidlists.of_items(ids)}
    ranked = sorted((-int(shared[i]), supports[i], names[i]) for i in ids)
    left, total = len(slots), space.transactions
    return [
        Partner(item, partner, rank, -both, left, right, -both / left, -both * total / (left * right))
        for rank, (both, right, partner) in enumerate(ranked, 1)
    ]
