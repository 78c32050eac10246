"""An SQLite source table: its fitness, its triggers and the query for its baskets."""

import hashlib
import re
from dataclasses import replace
from functools import lru_cache

from fpstore.model.errors import InputError, StoreError
from fpstore.model.source import Source
from fpstore.storage.session import Session, SourceHealth, quoted
from fpstore.storage.source_checks import matching_columns, missing_source
from fpstore.storage.templates import statements

_INDEX_PARTS = re.compile(r"""(?:"[^"]*"|`[^`]*`|\[[^]]*]|[^(])*\((.*?)\)\s*(?:WHERE\b(.*))?""", re.I | re.S)


def resolve(session: Session, source: Source) -> Source:
    found = session.rows("SELECT name, sql FROM sqlite_master WHERE name = ? COLLATE NOCASE", source.table)
    if not found:
        raise InputError(f"there is no table {source.table!r}")
    if not found[0][1].upper().startswith("CREATE TABLE"):
        raise InputError(f"{source.table!r} is not an ordinary table, so it cannot have fpstore's triggers")
    if session.value("PRAGMA encoding") != "UTF-8":
        raise InputError("fpstore needs an SQLite database in the UTF-8 encoding")
    return matching_columns(replace(source, table=found[0][0]), session.columns_of(source.table))


def inspect(session: Session, source: Source) -> SourceHealth:
    """Any change of the schema counts, since triggers may have been dropped and made again."""
    objects = session.rows(
        "SELECT name, sql FROM sqlite_master WHERE tbl_name = ? ORDER BY name", source.table
    )
    state = (session.value("PRAGMA schema_version"), objects)
    if session.memo.get("schema") != state:
        if not set(source.columns) <= set(session.columns_of(source.table)):
            raise StoreError(missing_source(source))
        installed = {sql for name, sql in objects if name.startswith("fpstore_")}
        session.memo["health"] = SourceHealth(
            fingerprint=hashlib.sha256(repr(state).encode()).hexdigest()[:32],
            triggers_work=installed == set(triggers(session, source)),
            indexed=_is_indexed(session, source),
        )
        session.memo["schema"] = state
    return session.memo["health"]


def _is_indexed(session: Session, source: Source) -> bool:
    plan = session.rows(
        f"EXPLAIN QUERY PLAN SELECT * FROM {quoted(source.table)} WHERE {quoted(source.basket)} = 1"
    )
    return "SEARCH" in plan[0][3]


def trigger_drops(session: Session) -> list[str]:
    names = session.rows("SELECT name FROM sqlite_master WHERE type = 'trigger' AND name GLOB 'fpstore_*'")
    return [f"DROP TRIGGER {quoted(name)}" for (name,) in names]


def triggers(session: Session, source: Source) -> list[str]:
    names = {"table": quoted(source.table), "key": quoted(source.basket)}
    return statements("sqlite/triggers.sql", conflicts=_conflicts(session, source), **names)


def _conflicts(session: Session, source: Source) -> list[str]:
    """For each unique key that does not hold the basket's key, the condition that finds NEW's rival."""
    indexes = session.rows(
        "SELECT i.name, i.origin, m.sql FROM pragma_index_list(?) i LEFT JOIN sqlite_master m"
        ' USING (name) WHERE "unique"'
        " ORDER BY 1",
        source.table,
    )
    conflicts = []
    if not any(origin == "pk" for _, origin, _ in indexes):
        row_id = session.value("SELECT name FROM pragma_table_info(?) WHERE pk", source.table)
        if row_id not in (None, source.basket):
            conflicts.append(f"{quoted(row_id)} = NEW.{quoted(row_id)}")
        elif row_id is None:
            conflicts.append("_rowid_ = NEW._rowid_")
    for name, _, sql in indexes:
        terms = session.rows("SELECT name, coll FROM pragma_index_xinfo(?) WHERE key", name)
        if (source.basket, "BINARY") in terms:
            continue
        parts = _INDEX_PARTS.fullmatch(sql or "()")
        assert parts is not None
        if all(column for column, _ in terms):
            conflict = " AND ".join(
                f"{quoted(c)} = NEW.{quoted(c)} COLLATE {quoted(order)}" for c, order in terms
            )
        else:
            expressions = re.sub(r"\s(ASC|DESC)\s*(?=,|$)", "", parts[1], flags=re.I)
            used = [quoted(c) for c in session.columns_of(source.table) if c.lower() in expressions.lower()]
            new_row = ", ".join(f"NEW.{column} AS {column}" for column in used)
            conflict = f"({expressions}) = (SELECT {expressions} FROM (SELECT {new_row}))"
        conflicts.append(f"{conflict} AND ({parts[2].strip()}\n)" if parts[2] else conflict)
    return conflicts


def _micros(column: str) -> str:
    """Text and Julian days as SQLite's date functions read them; larger numbers as Unix time."""
    return (
        f"CAST(CASE WHEN typeof({column}) = 'text' OR {column} < 5373484.5"
        f" THEN round((julianday({column}) - 2440587.5) * 86400000) * 1000"
        f" WHEN {column} < 1e11 THEN {column} * 1000000 WHEN {column} < 1e14 THEN {column} * 1000"
        " END AS INTEGER)"
    )


@lru_cache(maxsize=32)
def basket_query(source: Source, filters: tuple[str | None, ...], condition: str | None) -> str:
    """Items come as bytes, so that one row of bad UTF-8 cannot fail the query."""
    table = quoted(source.table)
    # Unqualified, a quoted name that is no column would be read as a string.
    key, item = f"{table}.{quoted(source.basket)}", f"{table}.{quoted(source.item or 'items')}"
    time = _micros(f"{table}.{quoted(source.time)}") if source.time else "NULL"
    columns = [key]
    for passes in filters:
        if source.is_attached:
            only = f" FILTER (WHERE ({passes}\n))" if passes else ""
            items = f"nullif(json_group_array(CAST({item} AS TEXT)){only}, '[]')"
            columns += [f"CAST({items} AS BLOB)", f"min({time}){only}"]
        else:
            columns += [f"CASE WHEN ({passes or 1}\n) THEN CAST({item} AS BLOB) END", time]
    query = f"SELECT {', '.join(columns)} FROM {table} WHERE {key} {condition or 'IS NOT NULL'}"
    query += f" AND ({source.where}\n)" if source.where else ""
    return query + (f" GROUP BY {key} COLLATE BINARY" if source.is_attached else "")
