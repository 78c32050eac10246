"""Format 2: the copy in blocks, joined sources, partners, and spaces that stop alone.

This is the only code that reads format 1.
"""

import json
from collections.abc import Sequence
from typing import Any

import numpy as np
import sqlalchemy as sa
from alembic import context, op
from pyroaring import BitMap
from xxhash import xxh3_128_hexdigest

from fpstore.migrations import serving_tables
from fpstore.storage.session import Session
from fpstore.storage.tables.block_format import (
    HIGHEST,
    NO_TIME,
    SLOT_BITS,
    SLOTS,
    Stored,
    buckets_of,
    encode,
    key_array,
)

revision = "2"
down_revision = "1"

BIG = sa.BigInteger().with_variant(sa.Integer(), "sqlite")
KEY = sa.BigInteger().with_variant(sa.LargeBinary(), "sqlite")
QUEUED_KEY = sa.Text().with_variant(sa.LargeBinary(), "sqlite")
ITEMS = sa.ARRAY(sa.Text).with_variant(sa.Text(), "sqlite")
MOMENT = sa.DateTime(timezone=True).with_variant(sa.Text(), "sqlite")
INT, TEXT, BLOB, REAL = sa.Integer, sa.Text, sa.LargeBinary, sa.Double

NEW_TABLES = ("triggers", "groups", "blocks", "block_keys", *serving_tables.TABLES)
SPACE_IDS, SLOTS_AT_A_TIME = 1 << 32, SLOTS << 8
DEFAULT_MAX_RULES, MAX_COUNT = 2_000_000, 2**31 - 1


def table(name: str, key: str, optional: str = "", narrow: bool = False, /, **columns: Any) -> sa.Table:
    return sa.Table(
        f"fpstore_{name}",
        sa.MetaData(),
        *(
            sa.Column(column, kind, nullable=column in optional.split(), autoincrement=False)
            for column, kind in columns.items()
        ),
        *([sa.PrimaryKeyConstraint(*key.split(), name=f"fpstore_{name}_key")] if key else []),
        sqlite_with_rowid=not narrow,
    )


def reshape(session: Session, new: sa.Table, renamed: dict[str, str], **values: str) -> None:
    """Give a table these columns and this key. `renamed` has old names by new; `values` fills new columns."""
    name, connection, old = new.name, op.get_bind(), session.columns_of(new.name)
    if session.dialect == "sqlite":
        # ALTER TABLE would fail if any view of the user's is broken.
        filled = [renamed.get(c) or (c if c in old else values.get(c, "NULL")) for c in new.c.keys()]  # noqa: SIM118
        session.execute(f"CREATE TABLE fpstore_moving AS SELECT * FROM {name}")
        session.execute(f"DROP TABLE {name}")
        new.create(connection)
        session.execute(f"INSERT INTO {name} SELECT {', '.join(filled)} FROM fpstore_moving")
        session.execute("DROP TABLE fpstore_moving")
        return
    # In place, since views depend on it.
    old_key = sa.inspect(connection).get_pk_constraint(name)["constrained_columns"]
    for column in new.c:
        if column.name in renamed:
            op.alter_column(name, renamed[column.name], new_column_name=column.name)
        elif column.name not in old:
            op.add_column(name, sa.Column(column.name, column.type))
            if column.name in values:
                session.execute(f"UPDATE {name} SET {column.name} = {values[column.name]}")
            if not column.nullable:
                op.alter_column(name, column.name, nullable=False)
    for dropped in set(old) - set(new.c.keys()) - set(renamed.values()):
        op.drop_column(name, dropped)
    if old_key != (key := [column.name for column in new.primary_key]):
        op.drop_constraint(f"{name}_key", name)
        if key:
            op.create_primary_key(f"{name}_key", name, key)


def upgrade() -> None:
    session: Session = context.get_context().opts["session"]
    if session.dialect == "postgresql":
        # Waits for the syncs of the older release. Writers wait only for the queue, which comes last.
        session.execute("LOCK TABLE fpstore_lock IN EXCLUSIVE MODE")
    create_tables(session)
    reshape_tables(session)
    serving_tables.upgrade_serving(session, table)
    source = json.loads(session.value("SELECT source FROM fpstore_store") or "{}")
    for space_id, settings in session.rows("SELECT space_id, settings FROM fpstore_spaces"):
        convert_settings(session, space_id, json.loads(settings))
        convert_snapshot(session, space_id)
        pack_baskets(session, space_id, is_timed=bool(source["time"]))
    if source and source["item"] is None and "source_key" in session.columns_of("transactions"):
        respell_loaded_keys(session)
    if session.dialect == "postgresql":
        pass_on_grants(session, "fpstore_baskets", [f"fpstore_{name}" for name in NEW_TABLES])
        pass_on_grants(session, "fp_rules", serving_tables.VIEWS)
    for name in ("baskets", "departed", "waiting"):
        op.drop_table(f"fpstore_{name}")
    later_keys = {f"key{number}": QUEUED_KEY for number in range(2, 7)}
    optional = f"basket queued_at link {' '.join(later_keys)}"
    if session.dialect == "postgresql":
        session.execute("SET LOCAL lock_timeout = '500ms'")
    reshape(
        session, table("queue", "", optional, basket=QUEUED_KEY, queued_at=REAL, link=INT, **later_keys), {}
    )


# fmt: off
def create_tables(session: Session) -> None:
    for new in (
        table("triggers", "table_name name", table_name=TEXT, name=TEXT, definition=TEXT),
        table(
            "groups", "hierarchy item group_item", "witness", True,
            hierarchy=INT, item=TEXT, group_item=TEXT, witness=BIG,
        ),
        table("blocks", "block_id", block_id=BIG, data=BLOB),
        table("block_keys", "bucket block_id", "", True, bucket=BIG, block_id=BIG),
    ):
        new.create(op.get_bind())
    op.create_index("fpstore_groups_witness", "fpstore_groups", ["witness"])
    if session.dialect == "postgresql":
        op.execute("ALTER TABLE fpstore_blocks ALTER data SET STORAGE EXTERNAL")
        op.execute("ALTER TABLE fpstore_blocks SET (toast_tuple_target = 8160)")
        op.execute("ALTER TABLE fpstore_set_aside REPLICA IDENTITY FULL")


def reshape_tables(session: Session) -> None:
    store = table(
        "store", "store_id", "fingerprint last_error last_error_at synced_at",
        store_id=INT, source=TEXT, seed=BLOB, token=TEXT, fingerprint=TEXT, last_error=TEXT,
        last_error_at=MOMENT, synced_at=MOMENT,
    )
    reshape(session, store, {}, synced_at="(SELECT max(synced_at) FROM fpstore_spaces)")
    spaces = table(
        "spaces", "space_id",
        "min_support confidence_numerator confidence_denominator partners max_size min_count_reason"
        " window_start window_end oldest_counted oldest_waiting highest_key waiting_slots last_error"
        " stopped_at",
        space_id=INT, name=TEXT, settings=TEXT, min_support=REAL, confidence_numerator=BIG,
        confidence_denominator=BIG, partners=INT, max_size=INT, hierarchy=INT, version=BIG, transactions=BIG,
        min_count=BIG, min_count_reason=TEXT, classes=BIG, window_start=BIG, window_end=BIG,
        oldest_counted=BIG, oldest_waiting=BIG, reserve_is_cut=INT, waiting_slots=BLOB, highest_key=BIG,
        snapshot_version=BIG, snapshot_lag=BIG, tidlists_version=BIG, tidlists_lag=BIG, is_behind=INT,
        last_error=TEXT, stopped_at=MOMENT,
    )
    # Each space is compared with the source once: windows now have an end, and arrays have elements.
    reshape(
        session, spaces, {"window_start": "cutoff", "stopped_at": "synced_at"},
        hierarchy="-1", is_behind="1", reserve_is_cut="CASE WHEN waiting_dropped > 0 THEN 1 ELSE 0 END",
    )
    labels = table(
        "labels", "hierarchy item", "witness margin", True,
        hierarchy=INT, item=TEXT, label=TEXT, witness=BIG, margin=BIG,
    )
    reshape(session, labels, {}, hierarchy="-1")
    reshape(session, table("set_aside", "", space_id=INT, basket=KEY, reason=TEXT), {})
    op.create_index("fpstore_spaces_name", "fpstore_spaces", ["name"], unique=True, if_not_exists=True)
    op.create_index("fpstore_labels_witness", "fpstore_labels", ["witness"])
    op.create_index("fpstore_set_aside_basket", "fpstore_set_aside", ["basket"], postgresql_using="hash")
# fmt: on


def convert_settings(session: Session, space_id: int, settings: dict[str, Any]) -> None:
    window = settings["window"]
    settings["window"] = (
        {"length": window, "size": None} if isinstance(window, dict) else {"length": None, "size": window}
    )
    ids = space_id * SPACE_IDS, (space_id + 1) * SPACE_IDS - 1
    # Format 1 had no limit on rules, and a space that is near the new one must go on working.
    if (
        2 * session.value("SELECT count(*) FROM fpstore_rules WHERE class_id BETWEEN ? AND ?", *ids)
        > DEFAULT_MAX_RULES
    ):
        settings["max_rules"] = MAX_COUNT
    session.execute(
        "UPDATE fpstore_spaces SET settings = ? WHERE space_id = ?", json.dumps(settings), space_id
    )


def convert_snapshot(session: Session, space_id: int) -> None:
    """The tree has two more counters, both 0 for a tree of format 1. A damaged snapshot stays damaged."""
    of_space = f"WHERE space_id = {space_id:d}"
    state = f"{of_space} AND name = 'state'"
    for checksum, data in session.binary_rows(f"SELECT checksum, data FROM fpstore_snapshots {state}"):
        stamp, _, digest = checksum.rpartition(" ")
        if digest == xxh3_128_hexdigest(data):
            data = data[:24] + bytes(16) + data[24:]
            checksum = f"{stamp} {xxh3_128_hexdigest(data)}"
            session.execute(f"UPDATE fpstore_snapshots SET data = ?, checksum = ? {state}", data, checksum)
    session.execute(f"UPDATE fpstore_snapshots SET checksum = '2' || substr(checksum, 2) {of_space}")


def pack_baskets(session: Session, space_id: int, is_timed: bool) -> None:
    """Counted baskets keep their slots, and the reserve gets the blocks after theirs."""
    first_id, highest_keys = space_id * SPACE_IDS, []

    def pack(slots: list[int], rows: list[tuple[Any, ...]]) -> int:
        """Returns the oldest time."""
        keys, times, items = (
            key_array([row[0] for row in rows]),
            [row[1] for row in rows],
            [row[2] for row in rows],
        )
        stored = Stored(
            np.array(slots, np.int64),
            keys,
            np.array([time if is_timed and time is not None else NO_TIME for time in times], np.int64),
            np.array([len(blob) // 4 for blob in items], np.int64),
            np.frombuffer(b"".join(items), "<i4"),
        )
        numbers, blobs = encode(stored)
        session.put_blobs("fpstore_blocks", "data", blobs, block_id=[first_id + number for number in numbers])
        ids = (stored.slots >> SLOT_BITS) + first_id
        index = sorted(set(zip(buckets_of(keys).tolist(), ids.tolist(), strict=True)))
        session.insert_rows("fpstore_block_keys", ["bucket", "block_id"], index, len(index))
        highest_keys.append(HIGHEST if keys.dtype == object else int(keys.max()))
        return int(stored.times.min())

    in_range = "FROM fpstore_baskets b WHERE basket_id BETWEEN ? AND ?"
    last_id = session.value(f"SELECT max(basket_id) {in_range}", first_id, first_id + SPACE_IDS - 1)
    starts, counted = range(first_id, first_id if last_id is None else last_id + 1, SLOTS_AT_A_TIME), []
    for start in starts:
        if rows := session.binary_rows(
            f"SELECT basket, occurred_at, items, basket_id {in_range}"
            " AND NOT EXISTS (SELECT 1 FROM fpstore_departed d WHERE d.basket_id = b.basket_id) ORDER BY 4",
            start,
            start + SLOTS_AT_A_TIME - 1,
        ):
            counted.append(pack([row[3] - first_id for row in rows], rows))
    reserve = session.binary_rows(
        "SELECT basket, occurred_at, items FROM fpstore_waiting WHERE space_id = ? ORDER BY 2, 1", space_id
    )
    first_slot = 0 if last_id is None else ((last_id - first_id >> SLOT_BITS) + 1) * SLOTS
    slots = range(first_slot, first_slot + len(reserve))
    oldest_waiting = pack(list(slots), reserve) if reserve else None
    session.execute(
        "UPDATE fpstore_spaces SET oldest_counted = ?, oldest_waiting = ?, waiting_slots = ?, highest_key = ?"
        " WHERE space_id = ?",
        min(counted, default=None),
        oldest_waiting,
        BitMap(slots).serialize(),
        max(highest_keys, default=None),
        space_id,
    )


def respell_loaded_keys(session: Session) -> None:
    """`load` now reads the key 1001.0 as 1001, and loading a file again must find its baskets."""
    found = session.rows("SELECT tid, source_key FROM transactions WHERE source_key LIKE '%.0%'")
    for tid, key in found:
        whole, _, zeros = key.partition(".")
        if whole.isascii() and whole.isdecimal() and not zeros.strip("0"):
            session.execute(
                "UPDATE transactions SET source_key = ? WHERE tid = ?"
                " AND NOT EXISTS (SELECT 1 FROM transactions WHERE source_key = ?)",
                whole,
                tid,
                whole,
            )


def pass_on_grants(session: Session, old: str, new: Sequence[str]) -> None:
    """Whoever could read or write the old table or view can do so with the new, and the owner is the same."""
    owner, privileges = session.rows(
        "SELECT relowner::regrole::text, ARRAY("
        " SELECT format('%s ON %%s TO %s', privilege_type,"
        "  CASE grantee WHEN 0 THEN 'PUBLIC' ELSE replace(grantee::regrole::text, '%', '%%') END)"
        " FROM aclexplode(relacl) WHERE grantee <> relowner)"
        " FROM pg_class WHERE oid = to_regclass(?)",
        old,
    )[0]
    for name in new:
        session.execute(f"ALTER TABLE {name} OWNER TO {owner}")
        for privilege in privileges:
            session.execute(f"GRANT {privilege % name}")
