"""Writing the rules that an update changed.

An antecedent is stored once, and a rule names it by its class and its fingerprint.
"""

import numpy as np
from xxhash import xxh3_64_intdigest

from fpstore.engine.arrays import Itemsets, distinct, resized
from fpstore.engine.kernels.layout import Array
from fpstore.engine.rules import classes_with_new_rules, rules_of
from fpstore.model.changes import CHANGE_CODES
from fpstore.services.state.item_ids import ItemIds
from fpstore.services.state.serving import item_supports
from fpstore.services.sync.psm import Update
from fpstore.services.sync.write_patterns import numbers_within, parts_of
from fpstore.storage.session import PAGE, Session
from fpstore.storage.tables import patterns, rules
from fpstore.storage.tables.spaces import clear_tables
from fpstore.storage.writes import Writer

_SPLIT = CHANGE_CODES.index(("split", "data"))
# No plan is slow on the rules of so few.
_FEW_CLASSES = 2000


def fingerprints(antecedents: Itemsets) -> Array:
    """63 bits that tell the non-empty generators of one class apart, the same in every process."""
    ids = distinct(antecedents.items)
    hashes = np.zeros(ids.max(initial=0) + 1, np.uint64)
    hashes[ids] = [xxh3_64_intdigest(b"%d" % item) for item in ids.tolist()]
    return np.add.reduceat(hashes[antecedents.items], antecedents.offsets[:-1]).view(np.int64) & (2**63 - 1)


def _class_ids(update: Update, *records: Array) -> list[int]:
    return (update.live.classes.cells[np.concatenate(records)] + update.space.first_id).tolist()


def write_rules(session: Session, writes: Writer, item_ids: ItemIds, update: Update) -> None:
    space, before, engine = update.space, update.old.settings, update.live.engine
    classes = engine.classes
    if space.settings.min_confidence is None:
        if before.min_confidence is not None:
            clear_tables(writes, space, *rules.TABLES, "item_counts")
            update.live.serving.item_counts = None
        return
    if before.min_confidence is None or len(classes.added) == len(classes):
        clear_tables(writes, space, *rules.TABLES)
        described = outdated = classes.listed()
    else:
        added = classes.added
        splits = added[update.difference.added.codes == _SPLIT] if len(added) else added
        described, outdated = (
            np.concatenate([added, classes.reshaped]),
            classes_with_new_rules(engine, splits),
        )
        kept = np.setdiff1d(outdated, added, assume_unique=True)
        patterns.delete_by_class(writes, "rules", _class_ids(update, classes.removed, kept))
        rules.delete_antecedents(writes, session, _class_ids(update, classes.removed, classes.reshaped))
    for part in parts_of(len(described)):
        _write_antecedents(session, writes, item_ids, update, described[part])
    for part in parts_of(len(outdated)):
        found = rules_of(engine, outdated[part])
        writes.insert(
            "fpstore_rules",
            class_id=_class_ids(update, found.classes),
            number=numbers_within(found.classes),
            antecedent_class_id=_class_ids(update, found.antecedent_classes),
            fingerprint=fingerprints(found.antecedents).tolist(),
            item_id=found.consequents.tolist(),
        )
    _write_item_counts(session, writes, item_ids, update)
    if len(outdated) > max(_FEW_CLASSES, len(classes) // 2):
        rules.refresh_statistics(writes, session)


def _write_antecedents(
    session: Session, writes: Writer, item_ids: ItemIds, update: Update, records: Array
) -> None:
    engine = update.live.engine
    generators = engine.spell(engine.generator_nodes(records))
    owners = np.repeat(records, engine.generator_counts(records))[generators.sizes > 0]
    generators = generators.taken(generators.sizes > 0)
    class_ids, prints = np.array(_class_ids(update, owners), np.int64), fingerprints(generators)
    writes.insert(
        "fpstore_antecedents",
        class_id=class_ids.tolist(),
        fingerprint=prints.tolist(),
        space_id=update.space.space_id,
        items=item_ids.literals(session, generators),
    )
    if session.dialect == "sqlite":
        by_item = np.argsort(generators.items, kind="stable")
        rows = np.repeat(np.arange(len(owners)), generators.sizes)[by_item]
        writes.insert(
            "fpstore_antecedent_items",
            item_id=generators.items[by_item].tolist(),
            class_id=class_ids[rows].tolist(),
            fingerprint=prints[rows].tolist(),
        )


def _write_item_counts(session: Session, writes: Writer, item_ids: ItemIds, update: Update) -> None:
    """Only frequent items are consequents."""
    state, counts = update.live.serving, item_supports(update.live.engine, item_ids.size)
    counts = resized(counts * (counts >= update.space.min_count), (len(counts) // PAGE + 1) * PAGE)
    written, state.item_counts = state.item_counts, counts
    if written is None or len(written) != len(counts):
        clear_tables(writes, update.space, "item_counts")
        written = np.zeros_like(counts)
    pages = np.flatnonzero((counts != written).reshape(-1, PAGE).any(axis=1))
    patterns.write_counts(writes, session.encoding, update.space, "item_counts", pages, counts)
