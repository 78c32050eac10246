"""Writing the rules that an update changed."""

import numpy as np

from fpstore.engine.arrays import resized
from fpstore.engine.kernels.layout import Array
from fpstore.engine.rules import classes_with_new_rules, rules_of
from fpstore.model.changes import CHANGE_CODES
from fpstore.services.state.item_ids import ItemIds
from fpstore.services.sync.psm import Update
from fpstore.services.sync.write_patterns import numbers_within, parts_of
from fpstore.storage.session import PAGE, Session
from fpstore.storage.tables import patterns
from fpstore.storage.tables.spaces import clear_tables
from fpstore.storage.writes import Writer

_SPLIT = CHANGE_CODES.index(("split", "data"))


def write_rules(session: Session, writes: Writer, item_ids: ItemIds, update: Update) -> None:
    space, live, kept_before = update.space, update.live, update.old.settings.min_confidence is not None
    engine, catalog = live.engine, live.engine.classes

    def class_ids(records: Array) -> list[int]:
        return (live.classes.cells[records] + space.first_id).tolist()

    if space.settings.min_confidence is None:
        if kept_before:
            clear_tables(writes, space, "rules", "item_counts")
            live.serving.item_counts = None
        return
    if not kept_before or len(catalog.added) == len(catalog):
        clear_tables(writes, space, "rules")
        records = catalog.listed()
    else:
        splits = (
            catalog.added[update.difference.added.codes == _SPLIT] if len(catalog.added) else catalog.added
        )
        records = classes_with_new_rules(engine, splits)
        kept = np.setdiff1d(records, catalog.added, assume_unique=True)
        patterns.delete_by_class(writes, "rules", class_ids(np.concatenate([catalog.removed, kept])))
    for part in parts_of(len(records)):
        rules = rules_of(engine, records[part])
        writes.insert(
            "fpstore_rules",
            class_id=class_ids(rules.classes),
            number=numbers_within(rules.classes),
            antecedent_class_id=class_ids(rules.antecedent_classes),
            antecedent=item_ids.literals(session, rules.antecedents),
            item_id=rules.consequents.tolist(),
        )
    _write_item_counts(session, writes, update)


def _write_item_counts(session: Session, writes: Writer, update: Update) -> None:
    """Only frequent items are consequents."""
    engine, state = update.live.engine, update.live.serving
    counts = engine.item_counts()[engine.order.codes]
    counts = resized(counts * (counts >= update.space.min_count), (len(counts) // PAGE + 1) * PAGE)
    written, state.item_counts = state.item_counts, counts
    if written is None or len(written) != len(counts):
        written = np.zeros_like(counts)
    pages = np.flatnonzero((counts != written).reshape(-1, PAGE).any(axis=1))
    patterns.write_counts(writes, session.encoding, update.space, "item_counts", pages, counts)
