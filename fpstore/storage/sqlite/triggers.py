"""The triggers on an SQLite table.

REPLACE evicts rows without firing a delete trigger, so besides the three plain ones, each unique key
gets triggers that queue the row in the new one's way.
"""

import re
from itertools import accumulate
from typing import NamedTuple

from fpstore.storage.session import Session, quoted
from fpstore.storage.source.layout import Layout, Watch
from fpstore.storage.source.queue import KEY_COLUMNS
from fpstore.storage.source.tables import Table
from fpstore.storage.source.tokens import tokens_of, words_of
from fpstore.storage.sqlite.inspection import definition, row_id_alias
from fpstore.storage.sqlite.queries import literal
from fpstore.storage.templates import statements


class _UniqueKey(NamedTuple):
    """`conflict` finds the row that NEW would evict, from `columns`. `guard` is true while the key exists."""

    conflict: str
    columns: list[str]
    # Those that are equal in both rows, byte for byte.
    equal: set[str]
    is_plain: bool = True
    guard: str | None = None


def installed(session: Session) -> dict[str, str]:
    return dict(
        session.rows("SELECT name, sql FROM sqlite_master WHERE type = 'trigger' AND name GLOB 'fpstore_*'")
    )


def drops(session: Session) -> list[str]:
    return [f"DROP TRIGGER {quoted(name)}" for name in installed(session)]


def wanted(session: Session, layout: Layout) -> list[tuple[str, str, str]]:
    """The rows of fpstore_triggers: (table, name, SQL) for each trigger and unique index."""
    rows = []
    for watch in layout.watches:
        table = session.value(
            "SELECT name FROM sqlite_master WHERE name = ? COLLATE NOCASE", watch.table.name
        )
        rows += [(table, sql.split()[2], sql) for sql in _triggers(session, watch)]
        rows += session.rows(
            "SELECT tbl_name, name, sql FROM sqlite_master WHERE tbl_name = ? AND sql LIKE 'CREATE UNIQUE%'",
            table,
        )
    return list(dict.fromkeys(rows))


def comparable(sql: str) -> str:
    """A trigger still works when VACUUM has moved its index's row in sqlite_master."""
    return re.sub(r"(?<=sqlite_master WHERE rowid = )\d+", "", sql)


def _triggers(session: Session, watch: Watch) -> list[str]:
    table, queued = watch.table, [column.name for column in watch.queued]
    watched = set(table.columns if watch.columns is None else (column.name for column in watch.columns))
    keys = [*_row_id_keys(session, table), *_index_keys(session, table)]
    # An evicted row needs no queueing where the new one is sure to queue the same.
    on_insert = [key for key in keys if not set(queued) <= key.equal]
    # REPLACE turns these columns' NULL into their default only after the BEFORE triggers have run.
    defaulted = session.rows(
        'SELECT name FROM pragma_table_xinfo(?) WHERE "notnull" AND dflt_value IS NOT NULL', table.name
    )
    generated = {
        name for (name,) in session.rows("SELECT name FROM pragma_table_xinfo(?) WHERE hidden", table.name)
    }
    inputs = _generators_inputs(session, table) if any(generated & set(key.columns) for key in keys) else []
    # For the other keys it is enough to queue the updated row, and that needs no column named in SQL.
    on_update = [key for key in keys if key in on_insert or not key.is_plain or generated & set(key.columns)]
    evicting = {name for key in keys if key not in on_update for name in key.columns} - watched
    return statements(
        "sqlite/triggers.sql",
        evicting=sorted(map(quoted, evicting)),
        prefix=f"fpstore_join{watch.number}" if watch.number else "fpstore",
        table=quoted(table.name),
        queued=list(map(quoted, queued)),
        queue_columns=KEY_COLUMNS[: len(queued)],
        link=watch.link,
        watched=watch.columns,
        identity=_identity(session, table),
        conflicts={"INSERT": on_insert, "UPDATE": on_update},
        defaulted=[name for (name,) in defaulted],
        inputs=inputs,
        quoted=quoted,
    )


def _first_brackets(tokens: list[str]) -> tuple[list[str], list[str]]:
    """What is inside them, and what follows."""
    start = tokens.index("(") + 1
    depths = accumulate((token == "(") - (token == ")") for token in tokens[start:])
    end = start + list(depths).index(-1)
    return tokens[start:end], tokens[end + 1 :]


def _columns_in(table: Table, tokens: list[str]) -> list[str]:
    words = set(words_of(" ".join(tokens), "sqlite"))
    return [name for name in table.columns if name.lower() in words]


def _generators_inputs(session: Session, table: Table) -> list[str]:
    """The columns from which generated columns are computed."""
    tokens = [token for token in tokens_of(definition(session, table.name), "sqlite") if not token.isspace()]
    starts = [at for at, token in enumerate(tokens[:-1]) if (token + tokens[at + 1]).upper() == "AS("]
    return _columns_in(table, [token for start in starts for token in _first_brackets(tokens[start:])[0]])


def _identity(session: Session, table: Table) -> list[str]:
    """The columns that tell one row from another."""
    index = session.value("SELECT name FROM pragma_index_list(?) WHERE origin = 'pk'", table.name)
    if index and not session.value("SELECT 1 FROM pragma_index_xinfo(?) WHERE cid = -1", index):
        return [quoted(name) for (name,) in session.rows("SELECT name FROM pragma_index_info(?)", index)]
    return [quoted(alias)] if (alias := row_id_alias(session, table.name)) else ["_rowid_"]


def _row_id_keys(session: Session, table: Table) -> list[_UniqueKey]:
    if alias := row_id_alias(session, table.name):
        return [_UniqueKey(f"{quoted(alias)} = NEW.{quoted(alias)}", [alias], {alias})]
    return (
        [_UniqueKey("_rowid_ = NEW._rowid_", [], set())] if _identity(session, table) == ["_rowid_"] else []
    )


def _index_keys(session: Session, table: Table) -> list[_UniqueKey]:
    indexes = session.rows(
        "SELECT name, sql, sqlite_master.rowid FROM pragma_index_list(?) LEFT JOIN sqlite_master USING (name)"
        ' WHERE "unique" ORDER BY 1',
        table.name,
    )
    keys = []
    for name, sql, row_id in indexes:
        terms = session.rows("SELECT name, coll FROM pragma_index_xinfo(?) WHERE key", name)
        inside, after = _first_brackets(tokens_of(sql or "()", "sqlite"))
        where = "".join(after).strip()[len("WHERE") :].strip()
        columns = [column for column, _ in terms]
        is_plain = all(columns) and not where
        if all(columns):
            conflict = " AND ".join(
                f"{quoted(c)} = NEW.{quoted(c)} COLLATE {quoted(order)}" for c, order in terms
            )
        else:
            expressions = re.sub(r"\s(ASC|DESC)\s*(?=,|$)", "", "".join(inside), flags=re.I)
            # JSON functions raise on rows that a partial index leaves out, which would fail the write.
            # Others go unguarded: NEW has no affinity, so it can fail a condition that its row meets.
            guarded = where and re.search("json|->", expressions, re.I)
            columns = _columns_in(table, inside + after if guarded else inside)
            new_row = ", ".join(f"NEW.{column} AS {column}" for column in map(quoted, columns))
            only = f" AS {quoted(table.name)} WHERE {where}" if guarded else ""
            conflict = f"({expressions}) = (SELECT {expressions} FROM (SELECT {new_row or 1}){only})"
        keys.append(
            _UniqueKey(
                f"({where}) AND {conflict}" if where else conflict,
                columns,
                {column for column, order in terms if column and order == "BINARY"},
                is_plain,
                sql and _index_exists(sql, row_id),
            )
        )
    return keys


def _index_exists(sql: str, row_id: int) -> str:
    """Once the index is dropped, looking for a conflict would scan the table, and could raise."""
    among, same = "SELECT 1 FROM sqlite_master WHERE", f"sql = {literal(sql)}"
    return f"coalesce(({among} rowid = {row_id} AND {same}), ({among} {same}))"
