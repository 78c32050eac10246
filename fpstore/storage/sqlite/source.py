"""An SQLite source table: its fitness, its triggers and the query for its baskets."""

import hashlib
import re
from collections.abc import Sequence
from dataclasses import replace
from functools import lru_cache
from itertools import accumulate
from typing import NamedTuple

from fpstore.model.errors import InputError, StoreError
from fpstore.model.source import Key, Source
from fpstore.storage.session import Session, quoted
from fpstore.storage.source.checks import matching_columns, missing_source
from fpstore.storage.source.health import SourceHealth
from fpstore.storage.source.reader import Selection, SourceReader
from fpstore.storage.templates import statements
from fpstore.storage.writes import Row, Writer

_COMMENT = r"--[^\n]*|/\*.*?(?:\*/|\Z)"
_TOKEN = re.compile(rf"""{_COMMENT}|(?:'[^']*')+|(?:"[^"]*")+|(?:`[^`]*`)+|\[[^]]*]|[\w$]+|.""", re.S)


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
    if (last := session.known.inspection).schema != state:
        if not set(source.columns) <= set(session.columns_of(source.table)):
            raise StoreError(missing_source(source))
        installed = {sql for name, sql in objects if name.startswith("fpstore_")}
        last.health = SourceHealth(
            fingerprint=hashlib.sha256(repr(state).encode()).hexdigest()[:32],
            triggers_work=installed == set(triggers(session, source)),
            indexed=_is_indexed(session, source),
        )
        last.schema = state
    assert last.health is not None
    return last.health


def _is_indexed(session: Session, source: Source) -> bool:
    plan = session.rows(
        f"EXPLAIN QUERY PLAN SELECT * FROM {quoted(source.table)} WHERE {quoted(source.basket)} = 1"
    )
    return "SEARCH" in plan[0][3]


def trigger_drops(session: Session) -> list[str]:
    names = session.rows("SELECT name FROM sqlite_master WHERE type = 'trigger' AND name GLOB 'fpstore_*'")
    return [f"DROP TRIGGER {quoted(name)}" for (name,) in names]


def triggers(session: Session, source: Source) -> list[str]:
    keys = _unique_keys(session, source)
    # REPLACE turns these columns' NULL into their default only after the BEFORE triggers have run.
    defaulted = session.rows(
        'SELECT name FROM pragma_table_xinfo(?) WHERE "notnull" AND dflt_value IS NOT NULL', source.table
    )
    inputs = _generators_inputs(session, source) if keys else []
    named = {*inputs, *(column for key in keys for column in key.columns)}
    return statements(
        "sqlite/triggers.sql",
        table=quoted(source.table),
        key=quoted(source.basket),
        conflicts=[*_row_id_conflicts(session, source), *(key.conflict for key in keys)],
        defaulted=[quoted(column) for (column,) in defaulted if column in named],
        inputs=list(map(quoted, inputs)),
    )


def _tokens(sql: str) -> list[str]:
    return [" " if token.startswith(("--", "/*")) else token for token in _TOKEN.findall(sql)]


def _first_brackets(tokens: list[str]) -> tuple[list[str], list[str]]:
    """What is inside them, and what follows."""
    start = tokens.index("(") + 1
    depths = accumulate((token == "(") - (token == ")") for token in tokens[start:])
    end = start + list(depths).index(-1)
    return tokens[start:end], tokens[end + 1 :]


def _columns_in(session: Session, source: Source, tokens: list[str]) -> list[str]:
    words = {token.lower() for token in tokens}
    return [
        column
        for column in session.columns_of(source.table)
        if words & {name.lower() for name in (column, quoted(column), f"`{column}`", f"[{column}]")}
    ]


def _generators_inputs(session: Session, source: Source) -> list[str]:
    """The columns from which generated columns are computed."""
    sql = session.value("SELECT sql FROM sqlite_master WHERE type = 'table' AND name = ?", source.table)
    tokens = [token for token in _tokens(sql) if not token.isspace()]
    starts = [
        place for place, token in enumerate(tokens[:-1]) if (token + tokens[place + 1]).upper() == "AS("
    ]
    return _columns_in(session, source, [t for start in starts for t in _first_brackets(tokens[start:])[0]])


def _row_id_conflicts(session: Session, source: Source) -> list[str]:
    index = session.value("SELECT name FROM pragma_index_list(?) WHERE origin = 'pk'", source.table)
    if index:
        has_row_id = session.value("SELECT 1 FROM pragma_index_xinfo(?) WHERE cid = -1", index)
        return ["_rowid_ = NEW._rowid_"] if has_row_id else []
    alias = session.value("SELECT name FROM pragma_table_info(?) WHERE pk", source.table)
    row_id = quoted(alias) if alias else "_rowid_"
    return [] if alias == source.basket else [f"{row_id} = NEW.{row_id}"]


class _UniqueKey(NamedTuple):
    """`conflict` finds the row that NEW would evict."""

    conflict: str
    columns: list[str]


def _unique_keys(session: Session, source: Source) -> list[_UniqueKey]:
    """Those that do not hold the basket's key."""
    indexes = session.rows(
        "SELECT name, sql FROM pragma_index_list(?) LEFT JOIN sqlite_master USING (name)"
        ' WHERE "unique" ORDER BY 1',
        source.table,
    )
    keys = []
    for name, sql in indexes:
        terms = session.rows("SELECT name, coll FROM pragma_index_xinfo(?) WHERE key", name)
        if (source.basket, "BINARY") in terms:
            continue
        inside, after = _first_brackets(_tokens(sql or "()"))
        where = "".join(after).strip()[len("WHERE") :].strip()
        columns = [column for column, _ in terms]
        if all(columns):
            conflict = " AND ".join(
                f"{quoted(c)} = NEW.{quoted(c)} COLLATE {quoted(order)}" for c, order in terms
            )
        else:
            expressions = re.sub(r"\s(ASC|DESC)\s*(?=,|$)", "", "".join(inside), flags=re.I)
            # JSON functions raise on rows that a partial index leaves out, which would fail the write.
            # Others go unguarded: NEW has no affinity, so it can fail a condition that its row meets.
            guarded = where and re.search("json|->", expressions, re.I)
            columns = _columns_in(session, source, inside + after if guarded else inside)
            new_row = ", ".join(f"NEW.{column} AS {column}" for column in map(quoted, columns))
            guard = f" AS {quoted(source.table)} WHERE {where}" if guarded else ""
            conflict = f"({expressions}) = (SELECT {expressions} FROM (SELECT {new_row or 1}){guard})"
        keys.append(_UniqueKey(f"({where}) AND {conflict}" if where else conflict, columns))
    return keys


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


class SqliteReader(SourceReader):
    _consumed: int | None = None

    def resolved(self) -> Source:
        return resolve(self.session, self.source)

    def health(self) -> SourceHealth:
        return inspect(self.session, self.source)

    def trigger_statements(self) -> list[str]:
        return [*trigger_drops(self.session), *triggers(self.session, self.source)]

    def drop_triggers(self) -> None:
        for statement in trigger_drops(self.session):
            self.session.execute(statement)

    def basket_query(self, selections: Sequence[Selection], condition: str | None = None) -> str:
        return basket_query(self.source, tuple(selection.where for selection in selections), condition)

    def with_keys(self, keys: Sequence[Key]) -> list[Row]:
        return self.session.among(self.basket_query([Selection()], "IN (?)"), keys)

    def queued(self, selections: Sequence[Selection], consume: bool) -> tuple[list[Key], list[list[Row]]]:
        if consume:
            self.consume_queue()
        queued = self.session.rows("SELECT DISTINCT basket FROM fpstore_queue WHERE basket IS NOT NULL")
        rows = self.session.rows(self.basket_query(selections, "IN (SELECT basket FROM fpstore_queue)"))
        # A column's own collation may match more keys than were queued.
        return list({row[0] for row in queued + rows}), self._by_selection(rows, len(selections))

    def consume_queue(self) -> None:
        # Writers take turns, so later commits have higher row ids.
        self._consumed = self.session.value("SELECT max(rowid) FROM fpstore_queue")

    def write_consumed(self, writer: Writer) -> None:
        if self._consumed is not None:
            writer.write("DELETE FROM fpstore_queue WHERE rowid <= ?", self._consumed)
