"""Today's tables. A new store is made from them, and the migrations must arrive at the same.

docs/architecture.md says why they look as they do.
"""

from typing import Any

import sqlalchemy as sa

VERSION_TABLE = "fpstore_alembic_version"

# SQLite's INTEGER has 64 bits, and as a primary key it is the row's own address.
BIG = sa.BigInteger().with_variant(sa.Integer(), "sqlite")
# A BLOB column converts nothing, so the key '007' stays text.
KEY = sa.BigInteger().with_variant(sa.LargeBinary(), "sqlite")
QUEUED_KEY = sa.Text().with_variant(sa.LargeBinary(), "sqlite")
ITEMS = sa.ARRAY(sa.Text).with_variant(sa.Text(), "sqlite")
NUMBERS = sa.ARRAY(sa.BigInteger).with_variant(sa.Text(), "sqlite")
MOMENT = sa.DateTime(timezone=True).with_variant(sa.Text(), "sqlite")
INT, TEXT, BLOB, REAL = sa.Integer, sa.Text, sa.LargeBinary, sa.Double

_BIRTH = {"born": BIG, "born_as": INT, "born_old_support": INT, "born_new_support": INT}
_LATER_KEYS = {f"key{number}": QUEUED_KEY for number in range(2, 7)}

metadata = sa.MetaData()


def _table(name: str, key: str, optional: str = "", narrow: bool = False, /, **columns: Any) -> sa.Table:
    """`key` and `optional` name columns. SQLite stores a `narrow` table in its key's index."""
    return sa.Table(
        f"fpstore_{name}",
        metadata,
        *(
            sa.Column(column, kind, nullable=column in optional.split(), autoincrement=False)
            for column, kind in columns.items()
        ),
        *([sa.PrimaryKeyConstraint(*key.split(), name=f"fpstore_{name}_key")] if key else []),
        sqlite_with_rowid=not narrow,
    )


# fmt: off
store = _table(
    "store", "store_id", "fingerprint last_error last_error_at synced_at",
    store_id=INT, source=TEXT, seed=BLOB, token=TEXT, fingerprint=TEXT, last_error=TEXT,
    last_error_at=MOMENT, synced_at=MOMENT,
)
# No key and no constraint, so that a trigger can never fail on it.
queue = _table(
    "queue", "", f"basket queued_at link {' '.join(_LATER_KEYS)}",
    basket=QUEUED_KEY, queued_at=REAL, link=INT, **_LATER_KEYS,
)
triggers = _table("triggers", "table_name name", table_name=TEXT, name=TEXT, definition=TEXT)
spaces = _table(
    "spaces", "space_id",
    "min_support confidence_numerator confidence_denominator partners max_size min_count_reason"
    " window_start window_end oldest_counted oldest_waiting highest_key waiting_slots last_error stopped_at",
    space_id=INT, name=TEXT, settings=TEXT,
    # The settings that the views read.
    min_support=REAL, confidence_numerator=BIG, confidence_denominator=BIG, partners=INT, max_size=INT,
    hierarchy=INT,
    version=BIG, transactions=BIG, min_count=BIG, min_count_reason=TEXT, classes=BIG,
    window_start=BIG, window_end=BIG, oldest_counted=BIG, oldest_waiting=BIG, reserve_is_cut=INT,
    waiting_slots=BLOB, highest_key=BIG,
    snapshot_version=BIG, snapshot_lag=BIG, tidlists_version=BIG, tidlists_lag=BIG,
    is_behind=INT, last_error=TEXT, stopped_at=MOMENT,
)
items = _table("items", "item_id", item_id=INT, item=TEXT)
free_items = _table("free_items", "item_id", item_id=INT)
labels = _table(
    "labels", "hierarchy item", "witness margin", True,
    hierarchy=INT, item=TEXT, label=TEXT, witness=BIG, margin=BIG,
)
groups = _table(
    "groups", "hierarchy item group_item", "witness", True,
    hierarchy=INT, item=TEXT, group_item=TEXT, witness=BIG,
)

blocks = _table("blocks", "block_id", block_id=BIG, data=BLOB)
block_keys = _table("block_keys", "bucket block_id", "", True, bucket=BIG, block_id=BIG)
set_aside = _table("set_aside", "", space_id=INT, basket=KEY, reason=TEXT)
tidlists = _table("tidlists", "space_id chunk item_id", space_id=INT, chunk=INT, item_id=INT, slots=BLOB)
class_tidlists = _table("class_tidlists", "class_id chunk", class_id=BIG, chunk=INT, slots=BLOB)

classes = _table("classes", "class_id", class_id=BIG, space_id=INT, items=ITEMS, size=INT, **_BIRTH)
generators = _table(
    "generators", "class_id number", "", True, class_id=BIG, number=INT, items=ITEMS, size=INT
)
border = _table("border", "border_id", border_id=BIG, space_id=INT, items=ITEMS, size=INT)
rules = _table(
    "rules", "class_id number", "", True,
    class_id=BIG, number=INT, antecedent_class_id=BIG, fingerprint=BIG, item_id=INT,
)
antecedents = _table(
    "antecedents", "class_id fingerprint", "", True, class_id=BIG, fingerprint=BIG, space_id=INT, items=ITEMS
)
# Filled on SQLite only, which cannot index an array's elements.
antecedent_items = _table(
    "antecedent_items", "item_id class_id fingerprint", "", True, item_id=INT, class_id=BIG, fingerprint=BIG
)
# With the space first in the key, SQLite would read all of its rows to find an item by name.
partners = _table(
    "partners", "item_id space_id", "", True,
    space_id=INT, item_id=INT, item=TEXT, support=BIG, bound=INT, entries=NUMBERS,
)
class_counts, border_counts, item_counts = (
    _table(f"{name}_counts", "page", page=BIG, counts=BLOB) for name in ("class", "border", "item")
)

runs = _table(
    "runs", "space_id version", "", True,
    space_id=INT, version=BIG, finished_at=MOMENT, inserted=BIG, deleted=BIG, transactions=BIG,
    min_count=BIG, seconds=REAL,
)
retired = _table(
    "retired", "space_id version class_id", "", True,
    space_id=INT, version=BIG, class_id=BIG, items=ITEMS, retired_as=INT, old_support=INT,
    new_support=INT, **_BIRTH,
)
journal = _table(
    "journal", "space_id version part",
    space_id=INT, version=BIG, part=INT, deleted=INT, slots=BLOB, sizes=BLOB, items=BLOB, births=BLOB,
)
snapshots = _table(
    "snapshots", "space_id name part", space_id=INT, name=TEXT, part=INT, checksum=TEXT, data=BLOB
)
# fmt: on

sa.Index("fpstore_spaces_name", spaces.c.name, unique=True)
sa.Index("fpstore_items_item", items.c.item, unique=True)
sa.Index("fpstore_labels_witness", labels.c.witness)
sa.Index("fpstore_groups_witness", groups.c.witness)
sa.Index("fpstore_rules_antecedent", rules.c.antecedent_class_id, rules.c.fingerprint, rules.c.item_id)
sa.Index("fpstore_rules_consequent", rules.c.item_id)
sa.Index("fpstore_partners_item", partners.c.item, partners.c.space_id)
# A B-tree would refuse a long key.
sa.Index("fpstore_antecedents_items", antecedents.c["items"], postgresql_using="hash")
sa.Index("fpstore_set_aside_basket", set_aside.c.basket, postgresql_using="hash")

# What SQLAlchemy cannot say.
ON_POSTGRESQL = [
    "CREATE TABLE fpstore_lock ()",
    "CREATE INDEX fpstore_antecedents_members ON fpstore_antecedents USING gin (items)",
    # It hardly narrows a join on the class. Taken as independent, a million rules would be planned as one.
    *(f"ALTER TABLE {table.name} ALTER fingerprint SET (n_distinct = 1)" for table in (rules, antecedents)),
    # Where all tables are published, deleting from one with no key needs this.
    *(f"ALTER TABLE fpstore_{name} REPLICA IDENTITY FULL" for name in ("queue", "lock", "set_aside")),
    # Room on each page keeps these tables' updates out of their indexes.
    *(
        f"ALTER TABLE {table.name} SET (fillfactor = 50)"
        for table in (class_counts, border_counts, item_counts, partners, store, spaces)
    ),
    # Trying to compress these costs more time than it saves room.
    *(
        f"ALTER TABLE {table.name} ALTER {column.name} SET STORAGE EXTERNAL"
        for table in (blocks, snapshots, tidlists, class_tidlists, journal)
        for column in table.c
        if isinstance(column.type, BLOB)
    ),
    # A usual block stays in its row, where rewriting it is cheap.
    "ALTER TABLE fpstore_blocks SET (toast_tuple_target = 8160)",
]
