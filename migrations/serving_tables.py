"""Format 2's step for serving: rules name their antecedents, which are stored once, and partners are new."""

from collections.abc import Callable

import sqlalchemy as sa
from alembic import op
from xxhash import xxh3_64_intdigest

from fpstore.storage.session import Session

TABLES = ("rules", "antecedents", "antecedent_items", "partners")
VIEWS = ("fp_stored_rules", "fp_rules_by_item", "fp_frequent_items", "fp_groups", "fp_bought_together")

BIG = sa.BigInteger().with_variant(sa.Integer(), "sqlite")
ITEMS = sa.ARRAY(sa.Text).with_variant(sa.Text(), "sqlite")
NUMBERS = sa.ARRAY(sa.BigInteger).with_variant(sa.Text(), "sqlite")
INT, TEXT = sa.Integer, sa.Text

# Holds the view's place, with its grants and the user's views over it, while its table is replaced.
_EMPTY_RULES = (
    "CREATE OR REPLACE VIEW fp_rules AS SELECT NULL::text AS space, NULL::text[] AS antecedent,"
    " NULL::text AS consequent, NULL::bigint AS support, NULL::bigint AS antecedent_support,"
    " NULL::bigint AS consequent_support, NULL::float8 AS confidence, NULL::float8 AS lift,"
    " NULL::float8 AS leverage, NULL::float8 AS conviction WHERE false"
)


def upgrade_serving(session: Session, table: Callable[..., sa.Table]) -> None:
    if session.dialect == "postgresql":
        session.execute(_EMPTY_RULES)
        # So that they can have its grants now. They get their columns with the other views.
        for name in VIEWS:
            session.execute(f"CREATE VIEW {name} AS SELECT")
    session.execute("CREATE TABLE fpstore_moving AS SELECT * FROM fpstore_rules")
    op.drop_table("fpstore_rules")
    # fmt: off
    for new in (
        table(
            "rules", "class_id number", "", True,
            class_id=BIG, number=INT, antecedent_class_id=BIG, fingerprint=BIG, item_id=INT,
        ),
        table(
            "antecedents", "class_id fingerprint", "", True,
            class_id=BIG, fingerprint=BIG, space_id=INT, items=ITEMS,
        ),
        table(
            "antecedent_items", "item_id class_id fingerprint", "", True,
            item_id=INT, class_id=BIG, fingerprint=BIG,
        ),
        table(
            "partners", "item_id space_id", "", True,
            space_id=INT, item_id=INT, item=TEXT, support=BIG, bound=INT, entries=NUMBERS,
        ),
    ):
        new.create(op.get_bind())
    # fmt: on
    _move_rules(session)
    op.drop_table("fpstore_moving")
    op.create_index(
        "fpstore_rules_antecedent", "fpstore_rules", ["antecedent_class_id", "fingerprint", "item_id"]
    )
    op.create_index("fpstore_rules_consequent", "fpstore_rules", ["item_id"])
    op.create_index("fpstore_antecedents_items", "fpstore_antecedents", ["items"], postgresql_using="hash")
    op.create_index("fpstore_partners_item", "fpstore_partners", ["item", "space_id"])
    if session.dialect == "postgresql":
        op.execute("CREATE INDEX fpstore_antecedents_members ON fpstore_antecedents USING gin (items)")
        op.execute("ALTER TABLE fpstore_partners SET (fillfactor = 50)")
        for name in ("rules", "antecedents"):
            op.execute(f"ALTER TABLE fpstore_{name} ALTER fingerprint SET (n_distinct = 1)")
    else:
        op.execute(
            "INSERT INTO fpstore_antecedent_items SELECT i.item_id, a.class_id, a.fingerprint"
            " FROM fpstore_antecedents a CROSS JOIN json_each(a.items) AS member CROSS JOIN fpstore_items i"
            " WHERE i.item = member.value"
        )


def _move_rules(session: Session) -> None:
    encoding = session.encoding
    if not session.rows("SELECT 1 FROM fpstore_spaces WHERE confidence_numerator IS NOT NULL"):
        return
    hashes = {
        item: xxh3_64_intdigest(b"%d" % item_id)
        for item_id, item in session.rows("SELECT item_id, item FROM fpstore_items")
    }

    def fingerprint(items: tuple[str, ...]) -> int:
        return sum(hashes.get(item, 0) for item in items) % 2**63

    for rows in session.stream(
        "SELECT antecedent, class_id, number, antecedent_class_id, item_id FROM fpstore_moving"
    ):
        itemsets, *columns = map(list, zip(*rows, strict=True))
        session.insert(
            "fpstore_rules",
            **dict(zip(("class_id", "number", "antecedent_class_id", "item_id"), columns, strict=True)),
            fingerprint=list(map(fingerprint, encoding.parse_items(itemsets))),
        )
    for rows in session.stream(
        "SELECT c.class_id, coalesce(g.items, c.items) FROM fpstore_classes c"
        " JOIN fpstore_spaces s ON s.space_id = c.space_id"
        " LEFT JOIN fpstore_generators g ON g.class_id = c.class_id"
        " WHERE s.confidence_numerator IS NOT NULL AND coalesce(g.size, c.size) > 0"
    ):
        generators = list(encoding.parse_items([row[1] for row in rows]))
        session.insert(
            "fpstore_antecedents",
            class_id=[row[0] for row in rows],
            space_id=[row[0] >> 32 for row in rows],
            fingerprint=list(map(fingerprint, generators)),
            items=encoding.basket_literals(list(map(list, generators))),
        )
