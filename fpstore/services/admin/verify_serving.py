"""What the tables of rules and partners hold, beside what a fresh count says that they should."""

from collections.abc import Iterable, Iterator
from typing import Any

import numpy as np
from pyroaring import BitMap

from fpstore.analysis.rule_query import relates
from fpstore.engine.arrays import Itemsets
from fpstore.engine.kernels.partners import LOW
from fpstore.engine.maintainer import Maintainer
from fpstore.engine.partners import counted_lists, holders_of, list_width
from fpstore.engine.rules import rules_of
from fpstore.services.state.item_ids import ItemIds
from fpstore.services.state.serving import Relatives, item_supports
from fpstore.storage.session import Session
from fpstore.storage.tables import partners, rules, spaces, views
from fpstore.storage.tables.groups import read_groups, witnesses
from fpstore.storage.tables.spaces import Space
from fpstore.storage.tables.tidlists import bitmap_of

# A name, the rows that are stored under it, and the rows that should be.
Comparison = tuple[str, Iterable[Any], Iterable[Any]]


def _row_count(session: Session, space: Space, table: str, expected: int) -> Comparison:
    """Finds stray rows that no view shows."""
    return f"the size of fpstore_{table}", [spaces.count_rows(session, space, table)], [expected]


def rule_comparisons(
    session: Session, space: Space, item_ids: ItemIds, fresh: Maintainer
) -> Iterator[Comparison]:
    confidence = space.settings.min_confidence
    if confidence is None:
        yield from (_row_count(session, space, table, 0) for table in rules.TABLES)
        return
    found, supports = rules_of(fresh, fresh.classes.listed()), fresh.classes.supports
    counts, groups = item_supports(fresh, item_ids.size), read_groups(session, space)
    every = zip(
        item_ids.decode(session, found.antecedents),
        item_ids.names_of(session, found.consequents.tolist()),
        supports[found.classes].tolist(),
        supports[found.antecedent_classes].tolist(),
        counts[found.consequents].tolist(),
        strict=True,
    )
    expected = [rule for rule in every if not (groups and relates((*rule[0], rule[1]), groups))]
    columns = "antecedent, consequent, support, antecedent_support, consequent_support"
    yield "fp_stored_rules", views.read_view(session, space, "fp_stored_rules", columns), expected
    numerator, denominator = confidence.as_integer_ratio()
    confident = sum(rule[2] * denominator >= rule[3] * numerator for rule in expected)
    yield "the size of fp_rules", [views.count_rules(session, space)], [confident]
    yield _row_count(session, space, "rules", len(found.consequents))

    generators = fresh.spell(fresh.generator_nodes(fresh.classes.listed()))
    yield _row_count(session, space, "antecedents", int(np.count_nonzero(generators.sizes)))
    yield _row_count(
        session, space, "antecedent_items", len(generators.items) * (session.dialect == "sqlite")
    )
    yield "what fpstore_antecedent_items lacks", [rules.count_unindexed(session, space)], [0]
    frequent = np.flatnonzero(counts >= space.min_count)
    named = zip(item_ids.names_of(session, frequent.tolist()), counts[frequent].tolist(), strict=True)
    yield "fp_frequent_items", rules.frequent_items(session, space).items(), named


def partner_comparisons(
    session: Session, space: Space, item_ids: ItemIds, baskets: Itemsets
) -> Iterator[Comparison]:
    """Ties may fall either way, so the counts are compared by rank, and each stored one on its own."""
    shown = space.settings.partners
    if shown is None:
        yield _row_count(session, space, "partners", 0)
        return
    supports = np.bincount(baskets.items, minlength=item_ids.size).astype(np.int32)
    related = Relatives(witnesses(session, space.hierarchy)).in_baskets(session, item_ids, baskets)
    fresh = counted_lists(np.flatnonzero(supports > 1), list_width(shown) + 1, baskets, supports, related)
    fresh = fresh.taken(fresh.entries[:, 0] > 0)
    ids = fresh.items.tolist()
    best = {item: row[row > 0].tolist() for item, row in zip(ids, fresh.entries, strict=True)}
    expected = (
        (name, rank, entry >> 32, int(supports[item]))
        for item, name in zip(ids, item_ids.names_of(session, ids), strict=True)
        for rank, entry in enumerate(best[item][:shown], 1)
    )
    yield "fp_bought_together", partners.read_ranks(session, space), expected

    holders = holders_of(baskets, len(supports))
    rows: dict[int, BitMap] = {
        item: bitmap_of(holders.items[holders.offsets[item] : holders.offsets[item + 1]]) for item in ids
    }

    def is_right(item: int, bound: int, entries: list[int]) -> bool:
        listed, counts = {entry & LOW for entry in entries}, [entry >> 32 for entry in entries]
        return (
            len(listed) == len(entries) <= list_width(shown)
            and item in rows
            and listed.isdisjoint([item, *related.get(item, ())])
            and listed <= rows.keys()
            and counts == sorted(counts, reverse=True)
            and all(rows[item].intersection_cardinality(rows[e & LOW]) == e >> 32 > 1 for e in entries)
            and bound >= max((entry >> 32 for entry in best[item] if entry & LOW not in listed), default=1)
        )

    stored = partners.read_lists(session, space)
    yield (
        "fpstore_partners",
        [item for item, _, bound, entries in stored if not is_right(item, bound, entries)],
        [],
    )
