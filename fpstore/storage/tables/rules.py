"""The stored rules: finding some through the views, and removing antecedents."""

from collections.abc import Collection, Iterator, Sequence
from fractions import Fraction
from typing import NamedTuple

from fpstore.model.baskets import MAX_BASKET_ITEMS
from fpstore.storage.session import Session
from fpstore.storage.tables import views
from fpstore.storage.tables.spaces import Space
from fpstore.storage.writes import Row, Writer

TABLES = ("rules", "antecedents", "antecedent_items")

# Over the three supports and N. 1e308 stands for infinity, and -1 for 0/0.
_SORT_KEYS = {
    **{name: name for name in ("support", "antecedent_support", "consequent_support")},
    **{name: name for name in ("confidence", "lift", "leverage")},
    "frequency": "support",
    "conviction": "coalesce(conviction, 1e308)",
    "jaccard": "{real}({xy}) / ({x} + {y} - {xy})",
    "kulczynski": "{real}({xy} * ({x} + {y})) / (2 * {x} * {y})",
    "certainty": "coalesce({real}({xy} * {n} - {x} * {y}) / NULLIF({x} * ({n} - {y}), 0), 0)",
    "zhangs_metric": "coalesce({real}({xy} * {n} - {x} * {y})"
    " / NULLIF({greatest}({xy} * ({n} - {x}), {x} * ({y} - {xy})), 0), 0)",
    "odds_ratio": "coalesce({real}({xy} * ({n} - {x} - {y} + {xy})) / NULLIF(({x} - {xy}) * ({y} - {xy}), 0),"
    " CASE WHEN {n} + {xy} > {x} + {y} THEN 1e308 ELSE -1 END)",
}
SORTABLE = frozenset(_SORT_KEYS)
_WORDS = {
    "sqlite": {"real": "1.0 * ", "greatest": "max"},
    "postgresql": {"real": "float8", "greatest": "greatest"},
}
_SIZE = {"sqlite": "json_array_length(antecedent)", "postgresql": "cardinality(antecedent)"}


class RuleFilter(NamedTuple):
    """`min_confidence` must be a ratio of counts, to fit in 64 bits. `min_lift` is not exact."""

    min_confidence: Fraction
    min_lift: float
    antecedent_sizes: tuple[int, int]
    left: Collection[str]
    # The consequent is one of these, if there are any.
    right: Collection[str]
    anywhere: Collection[str]


def read_rules(
    session: Session, space: Space, wanted: RuleFilter, best: tuple[str, int] | None = None
) -> Iterator[Row]:
    """Both sides and the three supports. `best` is one of the `SORTABLE` measures, and how many rules."""
    numerator, denominator = wanted.min_confidence.as_integer_ratio()
    view, terms, parameters = "fp_stored_rules", [], list[object]()
    if numerator:
        terms.append(f"support * {denominator} >= antecedent_support * {numerator}")
    if wanted.min_lift:
        terms.append(f"lift >= {wanted.min_lift!r}")
    fewest, most = wanted.antecedent_sizes
    terms += [f"{_SIZE[session.dialect]} >= {fewest:d}"] * (fewest > 1)
    terms += [f"{_SIZE[session.dialect]} <= {most:d}"] * (most < MAX_BASKET_ITEMS)
    if (
        wanted.left
        and session.dialect == "sqlite"
        and wanted.min_confidence >= (space.settings.min_confidence or 0)
    ):
        view = "fp_rules_by_item"
        terms.append("item = ?")
        parameters.append(min(wanted.left))
    on_left = views.holds_item(session, "antecedent")
    terms += [on_left] * len(wanted.left) + [f"(consequent = ? OR {on_left})"] * len(wanted.anywhere)
    parameters += views.sought(session, wanted.left)
    parameters += (form for item in wanted.anywhere for form in (item, *views.sought(session, [item])))
    if wanted.right:
        terms.append(views.is_among(session, "consequent"))
        parameters += session.encoding.basket_literals([list(wanted.right)])
    rest = "".join(f" AND {term}" for term in terms)
    if best:
        supports = {"xy": "support", "x": "antecedent_support", "y": "consequent_support"}
        key = _SORT_KEYS[best[0]].format(n=space.transactions, **supports, **_WORDS[session.dialect])
        rest += f" ORDER BY {key} DESC, confidence DESC, support DESC LIMIT {best[1]:d}"
    columns = "antecedent, consequent, support, antecedent_support, consequent_support"
    return views.read_view(session, space, view, columns, rest, *parameters)


def frequent_items(session: Session, space: Space) -> dict[str, int]:
    return dict(session.rows("SELECT item, support FROM fp_frequent_items WHERE space = ?", space.name))


def delete_antecedents(writer: Writer, session: Session, class_ids: Sequence[int]) -> None:
    if session.dialect == "sqlite":
        writer.write_among(
            "DELETE FROM fpstore_antecedent_items WHERE (item_id, class_id) IN ("
            "SELECT i.item_id, a.class_id FROM fpstore_antecedents a CROSS JOIN json_each(a.items) AS member"
            " CROSS JOIN fpstore_items i WHERE i.item = member.value AND a.class_id IN (?))",
            class_ids,
        )
    writer.write_among("DELETE FROM fpstore_antecedents WHERE class_id IN (?)", class_ids)


def refresh_statistics(writer: Writer, session: Session) -> None:
    """Until autovacuum came round, PostgreSQL would plan queries on new rules blindly."""
    if session.dialect == "postgresql":
        tables = ("rules", "antecedents", "items", "item_counts", "class_counts")
        writer.write(f"ANALYZE (SKIP_LOCKED) {', '.join(f'fpstore_{name}' for name in tables)}")


def count_unindexed(session: Session, space: Space) -> int:
    """How many items of antecedents SQLite's table of them lacks."""
    if session.dialect != "sqlite":
        return 0
    return session.value(
        "SELECT count(*) FROM fpstore_antecedents a CROSS JOIN json_each(a.items) AS member"
        " WHERE a.class_id BETWEEN ? AND ? AND NOT EXISTS ("
        "SELECT 1 FROM fpstore_items i JOIN fpstore_antecedent_items held USING (item_id)"
        " WHERE i.item = member.value AND held.class_id = a.class_id AND held.fingerprint = a.fingerprint)",
        *space.id_range,
    )
