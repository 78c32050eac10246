"""A PostgreSQL source table: its fitness, its triggers and the query for its baskets."""

import hashlib
import re
from collections.abc import Sequence
from dataclasses import replace
from typing import NamedTuple

from fpstore.model.errors import InputError, StoreError
from fpstore.model.source import Key, Source
from fpstore.storage.migrate import view_statements
from fpstore.storage.postgresql.encoding import array_literal
from fpstore.storage.postgresql.statements import columns_of
from fpstore.storage.session import Session, quoted, table_name
from fpstore.storage.source.checks import matching_columns, missing_source
from fpstore.storage.source.health import SourceHealth
from fpstore.storage.source.reader import Selection, SourceReader
from fpstore.storage.templates import sql_text, statements
from fpstore.storage.writes import Row

_INTEGERS = ("smallint", "integer", "bigint")
_TIMES = ("date", "timestamp without time zone", "timestamp with time zone")
# The text of these keys depends on the writer's settings, so it could name two baskets.
_UNSTABLE_KEYS = re.compile(r"(date|time|timestamp|interval|real|double|money|bytea)\b|.*]$")


class _Member(NamedTuple):
    """A row of inspect.sql."""

    name: str
    kind: str
    is_partition: bool
    state: str
    triggers_work: bool
    key_type: str
    time_type: str | None
    columns: list[str] | None
    indexed: bool


def stored_key_type(key_type: str) -> str:
    return "bigint" if key_type in _INTEGERS else 'text COLLATE "C"'


def _family(session: Session, source: Source) -> list[_Member]:
    function = f"{quoted(session.schema or '')}.fpstore_enqueue()"
    names = (table_name(source), function, source.basket, source.item or "items", source.time or "")
    family = list(map(_Member._make, session.rows(sql_text("postgresql/inspect.sql"), *names)))
    if not family or not set(source.columns) <= set(family[0].columns or ()):
        raise StoreError(missing_source(source))
    return family


def resolve(session: Session, source: Source) -> Source:
    if session.driver.info.server_version < 140000:
        raise InputError("fpstore needs PostgreSQL 14 or later")
    find = (
        "SELECT nspname, relname FROM pg_class c JOIN pg_namespace n ON n.oid = relnamespace"
        " WHERE c.oid = to_regclass(?)"
    )
    as_typed = ".".join(map(quoted, source.table.split(".", 1)))
    spellings = (
        [quoted(source.table), as_typed, as_typed.lower()] if source.schema is None else [table_name(source)]
    )
    found = next(filter(None, (session.rows(find, name) for name in spellings)), None)
    if not found:
        raise InputError(f"there is no table {source.table!r}")
    source = replace(source, schema=found[0][0], table=found[0][1])
    source = matching_columns(source, columns_of(session, table_name(source)))
    family = _family(session, source)
    if any(member.kind not in "rp" for member in family):
        raise InputError(f"{source.table!r} is not an ordinary or partitioned table of this database")
    if _UNSTABLE_KEYS.match(family[0].key_type):
        raise InputError(f"the basket column must hold integers or text, not {family[0].key_type}")
    if source.time and family[0].time_type not in _TIMES:
        raise InputError(f"the time column must be a date or a timestamp, not {family[0].time_type}")
    return source


def inspect(session: Session, source: Source) -> SourceHealth:
    family = _family(session, source)
    key_type = family[0].key_type
    fingerprint = hashlib.sha256(repr([member.state for member in family]).encode()).hexdigest()[:32]
    known = session.known.inspection.health
    keys_fit = (known and known.fingerprint == fingerprint and known.triggers_work) or _keys_fit(
        session, key_type
    )
    session.known.inspection.health = health = SourceHealth(
        fingerprint=fingerprint,
        triggers_work=keys_fit and all(member.triggers_work for member in family),
        indexed=all(member.indexed for member in family),
        key_type=key_type,
        partitioned=family[0].kind == "p",
    )
    return health


def _keys_fit(session: Session, key_type: str) -> bool:
    stored = session.value(
        "SELECT atttypid::regtype::text FROM pg_attribute WHERE attrelid = to_regclass(?) AND"
        " attname = 'basket'",
        f"{quoted(session.schema or '')}.fpstore_set_aside",
    )
    return stored_key_type(key_type).startswith(stored or "bigint")


def triggers(session: Session, source: Source) -> list[str]:
    family, schema = _family(session, source), session.schema or ""
    retyping = []
    if not _keys_fit(session, family[0].key_type):
        changes = statements("postgresql/retype_keys.sql", key_type=stored_key_type(family[0].key_type))
        retyping = ["DROP VIEW fp_set_aside", *changes, view_statements("postgresql")["fp_set_aside"]]
    # Stores in several schemas can watch one table.
    suffix = hashlib.sha256(schema.encode()).hexdigest()[:6]
    return retyping + statements(
        "postgresql/triggers.sql",
        schema=quoted(schema),
        key=quoted(source.basket),
        tables=[member.name for member in family if not member.is_partition],
        partitions=[member.name for member in family if member.is_partition],
        rows_trigger=f"fpstore_rows_{suffix}",
        truncate_trigger=f"fpstore_truncate_{suffix}",
    )


def basket_query(source: Source, key_type: str, filters: Sequence[str | None], condition: str | None) -> str:
    key, item, time = quoted(source.basket), quoted(source.item or "items"), "NULL::bigint"
    if source.time:
        column = quoted(source.time)
        # Microseconds of a far date would overflow, and fail every sync.
        is_usual = f"{column} >= '0001-01-01' AND {column} < '10000-01-01'"
        time = f"CASE WHEN {is_usual} THEN (date_part('epoch', {column}) * 1e6)::bigint END"
    columns = [f"{key}::{stored_key_type(key_type)}"]
    for passes in filters:
        if source.is_attached:
            only = f" FILTER (WHERE ({passes}\n))" if passes else ""
            columns += [f"(json_agg({item}::text){only})::text", f"min({time}){only}"]
        else:
            columns += [f"CASE WHEN ({passes or 'true'}\n) THEN array_to_json({item})::text END", time]
    query = f"SELECT {', '.join(columns)} FROM {table_name(source)} WHERE {key} {condition or 'IS NOT NULL'}"
    query += f" AND ({source.where}\n)" if source.where else ""
    return query + (" GROUP BY 1" if source.is_attached else "")


def lock_source(source: Source) -> str:
    """Runs before a sync takes its snapshot, to which TRUNCATE would show an empty table."""
    return f"LOCK TABLE {table_name(source)} IN ACCESS SHARE MODE"


class PostgresqlReader(SourceReader):
    def resolved(self) -> Source:
        return resolve(self.session, self.source)

    def health(self) -> SourceHealth:
        return inspect(self.session, self.source)

    @property
    def _last_health(self) -> SourceHealth:
        return self.session.known.inspection.health or self.health()

    def trigger_statements(self) -> list[str]:
        return triggers(self.session, self.source)

    def drop_triggers(self) -> None:
        self.session.execute(
            f"DROP FUNCTION IF EXISTS {quoted(self.session.schema or '')}.fpstore_enqueue() CASCADE"
        )

    def basket_query(self, selections: Sequence[Selection], condition: str | None = None) -> str:
        filters = [selection.where for selection in selections]
        return basket_query(self.source, self._last_health.key_type, filters, condition)

    def with_keys(self, keys: Sequence[Key]) -> list[Row]:
        # No parameter, because the user's filter may hold a question mark.
        listed = self.session.literal(array_literal(keys))
        return self.session.rows(self.basket_query([Selection()], f"= ANY ({listed})")) if keys else []

    def queued(self, selections: Sequence[Selection], consume: bool) -> tuple[list[Key], list[list[Row]]]:
        # One statement has one snapshot, even in a caller's READ COMMITTED transaction.
        queued, health = "FROM fpstore_queue WHERE basket IS NOT NULL", self._last_health
        keys = f"SELECT CAST(basket AS {health.key_type}) FROM fpstore_keys"
        baskets = self.basket_query(
            selections, f"= ANY (ARRAY({keys}))" if health.indexed else f"IN ({keys})"
        )
        taken = f"DELETE {queued} RETURNING basket" if consume else f"SELECT basket {queued}"
        key, blanks = f"basket::{stored_key_type(health.key_type)}", ", NULL" * 2 * len(selections)
        rows = self.session.rows(
            f"WITH fpstore_keys AS ({taken}) SELECT * FROM ({baskets}) AS baskets"
            f" UNION ALL SELECT {key}{blanks} FROM fpstore_keys GROUP BY basket"
        )
        return list({row[0] for row in rows}), self._by_selection(rows, len(selections))

    def consume_queue(self) -> None:
        self.session.execute("DELETE FROM fpstore_queue")
