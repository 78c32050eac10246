"""`shortlist`: what is really bought together, or avoided, each once and the best first."""

from collections.abc import Callable
from itertools import islice

import numpy as np

from fpstore.engine.sums import as_itemsets
from fpstore.model.errors import InputError
from fpstore.model.findings import Finding, Shortlist, ShortlistQuery, varied
from fpstore.services.findings.basket_facts import StoredFacts
from fpstore.services.findings.counted import counted_baskets
from fpstore.services.findings.ranking import findings
from fpstore.services.findings.sample import Sample
from fpstore.services.query.names import named
from fpstore.storage.session import Session
from fpstore.storage.tables import items, views
from fpstore.storage.tables.groups import read_groups
from fpstore.storage.tables.spaces import Space

_DEFAULT_QUERY = ShortlistQuery()


def shortlist(session: Session, space: Space, query: ShortlistQuery = _DEFAULT_QUERY) -> Shortlist:
    facts = StoredFacts(session, space, counted_baskets(session, space))
    if query.sort == "value" and not facts.has_values:
        raise InputError("`sort='value'` needs amounts of money; attach or load with `value`")
    sample = facts.sample()
    names = items.names_of(session, np.flatnonzero(sample.sums.supports).tolist())
    ids = {name: item for item, name in names.items()}
    classes = () if query.avoiding else views.read_classes(session, space)
    limits = space.min_count, space.settings.max_size
    found, tested = findings(
        sample, names, classes, read_groups(session, space), *limits, query.alpha, query.avoiding
    )
    rows = [row for row in found if all(item in row.items for item in query.containing)]
    # Values come from the source, so only those that are needed are read.
    if query.sort == "value":
        rows = _best(_with_values(rows, facts, sample, ids), query)
    else:
        rows = _with_values(_best(rows, query), facts, sample, ids)
    if sample.has_customers:
        counts = sample.distinct_customers(as_itemsets([[ids[item] for item in row.items] for row in rows]))
        rows = [row._replace(customers=int(count)) for row, count in zip(rows, counts, strict=True)]
    listing = Shortlist(rows, space.transactions, tested, len(found), sample.has_customers, facts.has_values)
    return named(session, space.name, listing, (item for row in rows for item in row.items))


def _best(rows: list[Finding], query: ShortlistQuery) -> list[Finding]:
    """Pairs that avoid each other come with the most missing baskets, or the lowest lift, first."""
    sign = 1 if query.avoiding else -1
    measures: dict[str, Callable[[Finding], float]] = {
        "extra": lambda row: sign * row.extra_baskets,
        "lift": lambda row: sign * row.adjusted_lift,
        "value": lambda row: -(row.value or 0),
    }
    rows = sorted(rows, key=lambda row: (measures[query.sort](row), sign * row.extra_baskets, row.items))
    kept = varied(rows, query.rows_per_item, query.containing) if query.rows_per_item else rows
    return list(islice(kept, query.top))


def _with_values(
    rows: list[Finding], facts: StoredFacts, sample: Sample, ids: dict[str, int]
) -> list[Finding]:
    if not facts.has_values or not rows:
        return rows
    lines = facts.line_values({item: ids[item] for row in rows for item in row.items})
    values = sample.sums.values(as_itemsets([[ids[item] for item in row.items] for row in rows]), lines)
    return [row._replace(value=value) for row, value in zip(rows, values.tolist(), strict=True)]
