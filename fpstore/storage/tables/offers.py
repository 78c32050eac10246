"""Offers and partners, read through the public views alone."""

import re
from collections.abc import Sequence
from functools import cache
from typing import NamedTuple

import orjson

from fpstore.storage.session import Session
from fpstore.storage.tables.views import is_among
from fpstore.storage.templates import sql_text
from fpstore.storage.writes import Row

_ALL = 2**31 - 1
_WORDS = {
    "sqlite": ("json_group_object", "1"),
    "postgresql": ("json_object_agg", "has_table_privilege('fpstore_labels', 'SELECT')"),
}


class Kept(NamedTuple):
    """What a space stores for making offers, and the labels of the items that were asked about."""

    has_rules: bool
    partners: int | None
    can_resolve_names: bool
    labels: dict[str, str]


def read_kept(session: Session, space_name: str, items: list[str]) -> Kept | None:
    """None if there is no such space."""
    as_json, may_read_tables = _WORDS[session.dialect]
    for has_rules, partners, can_resolve_names, labels in session.rows(
        "SELECT min_confidence IS NOT NULL, partners,"
        f" {may_read_tables} AND EXISTS (SELECT 1 FROM fp_labels l WHERE l.space = s.space),"
        f" (SELECT CAST({as_json}(item, label) AS text) FROM fp_labels l"
        f"  WHERE l.space = s.space AND {is_among(session, 'item')})"
        " FROM fp_status s WHERE space = ?",
        *session.encoding.basket_literals([items]),
        space_name,
    ):
        return Kept(bool(has_rules), partners, bool(can_resolve_names), orjson.loads(labels or "{}"))
    return None


class Overview(NamedTuple):
    """What any reader can learn of a space, and whether this one may read more than the views."""

    pending: int
    min_confidence: float | None
    partners: int | None
    may_read_tables: bool


def read_overview(session: Session, space_name: str) -> Overview | None:
    query = f"SELECT pending, min_confidence, partners, {_WORDS[session.dialect][1]} FROM fp_status"
    return next(map(Overview._make, session.rows(f"{query} WHERE space = ?", space_name)), None)


@cache
def _documented_query() -> str:
    """The example in sql/reports, with parameters for its values."""
    return re.sub(
        r"\(VALUES \(.*\)\)", "(VALUES (?, ?, ?, ?))", sql_text("reports/sqlite/recommend.sql"), count=1
    )


def read_offers(
    session: Session, space_name: str, cart: list[str], top: int | None, min_confidence: float | None
) -> list[Row]:
    """The rows of `fp_recommend`, with each antecedent as a tuple."""
    query = _documented_query() if session.dialect == "sqlite" else "SELECT * FROM fp_offers(?, ?, ?, ?)"
    [literal] = session.encoding.basket_literals([cart])
    rows = session.rows(query, literal, min(top or _ALL, _ALL), space_name, min_confidence)
    antecedents = session.encoding.parse_items([row[1] for row in rows])
    return [(row[0], antecedent, *row[2:]) for row, antecedent in zip(rows, antecedents, strict=True)]


def read_partners(session: Session, space_name: str, item: str) -> Sequence[Row]:
    return session.rows(
        "SELECT item, partner, rank, support, item_support, partner_support, confidence, lift"
        " FROM fp_bought_together WHERE space = ? AND item = ? ORDER BY rank",
        space_name,
        item,
    )
