"""The triggers on PostgreSQL tables: a function for each table, and two triggers that call it.

The triggers themselves name no column, since PostgreSQL would then refuse to retype or drop it.
"""

import hashlib
import random
from collections.abc import Callable, Iterator, Sequence
from itertools import count
from typing import Any, NamedTuple

from fpstore.storage.postgresql.inspection import Member
from fpstore.storage.session import GIVE_WAY, Session, quoted
from fpstore.storage.source.installed import Record
from fpstore.storage.source.layout import Layout, Watch
from fpstore.storage.source.queue import KEY_COLUMNS
from fpstore.storage.source.tables import Column
from fpstore.storage.templates import sql_text, statements

_GIVE_WAY_MILLISECONDS = 500


class _Trigger(NamedTuple):
    table_id: int
    table: str
    name: str
    fires_always: bool
    is_inherited: bool
    version: str


class Function(NamedTuple):
    """A row of installed.sql."""

    oid: int
    name: str
    body: str
    owner: str
    is_ours: bool
    can_queue: bool
    grantees: list[str]
    state: str
    trigger_rows: list[Any]

    @property
    def triggers(self) -> list[_Trigger]:
        return list(map(_Trigger._make, self.trigger_rows))


class Repairs(NamedTuple):
    """The statements that would make the triggers right, and the tables whose writers they wait for."""

    statements: list[str]
    tables: list[str]
    records: list[Record]


def functions_of(session: Session) -> list[Function]:
    return list(map(Function._make, session.rows(sql_text("postgresql/installed.sql"), session.schema or "")))


def repairs(
    session: Session, layout: Layout, members: Sequence[Member], found: Sequence[Function]
) -> Repairs:
    """None are needed if the triggers work."""
    # Stores in several schemas can watch one table.
    suffix = hashlib.sha256((session.schema or "").encode()).hexdigest()[:6]
    left, result = {function.name: function for function in found}, Repairs([], [], [])
    for watch in layout.watches:
        number = f"_{watch.number}" if watch.number else ""
        name, body = f"fpstore_enqueue{number}", _body(session, watch)
        family = [member for member in members if member.number == watch.number]
        rows, truncate = f"fpstore_rows_{suffix}{number}", f"fpstore_truncate_{suffix}{number}"
        function = left.pop(name, None)
        needed = [
            *_function_repairs(session, name, body, function, watch.table.is_partitioned),
            *_trigger_repairs(session.qualified(name), rows, truncate, family, function),
        ]
        result.statements.extend(needed)
        result.tables.extend([watch.table.sql] if needed else [])
        result.records.extend(
            (watch.table.sql, each, f"{session.schema} {body}") for each in (rows, truncate)
        )
    result.statements.extend(
        statement for function in left.values() for statement in drops(session, function)
    )
    used = {(layout.tables[column.table].sql, column.name, "column") for column in layout.used_columns()}
    result.records.extend(sorted(used))
    return result


def _body(session: Session, watch: Watch) -> str:
    queue = session.qualified("fpstore_queue")
    found = f"to_regclass({session.literal(queue)})"
    is_open = f"has_table_privilege({found}, 'INSERT') AND NOT row_security_active({found})"
    if watch.table.is_partitioned:
        # Anyone may call this one, so it must not run its owner's casts on anyone's table.
        ours = f"to_regclass({session.literal(watch.table.sql)})"
        is_open += f" AND pg_partition_root(TG_RELID) = pg_partition_root({ours})"
    types = [column.type for column in (*watch.queued, *(watch.columns or ()))]
    (body,) = statements(
        "postgresql/enqueue.sql",
        queue=queue,
        queued=list(map(_text_of, watch.queued)),
        queue_columns=KEY_COLUMNS[: len(watch.queued)],
        link=watch.link,
        watched=[quoted(column.name) for column in watch.columns or ()],
        is_open=is_open,
        types=hashlib.sha256(repr(types).encode()).hexdigest()[:8],
    )
    return f"\n{body}\n"


def _text_of(column: Column) -> Callable[[str], str]:
    """JSON spells a time in one way, whatever the writer's DateStyle."""
    name = quoted(column.name)
    return lambda row: f"to_json({row}.{name}) #>> '{{}}'" if column.kind == "time" else f"{row}.{name}::text"


def _function_repairs(
    session: Session, name: str, body: str, found: Function | None, is_public: bool
) -> Iterator[str]:
    """SECURITY DEFINER spares writers any grant. Whoever adds a partition needs EXECUTE, and nobody else."""
    function = f"{session.qualified(name)}()"
    if found is None or found.body != body:
        tag = next(tag for number in count() if (tag := f"$fpstore{number or ''}$") not in body)
        yield (
            f"CREATE OR REPLACE FUNCTION {function} RETURNS trigger\n"
            f"LANGUAGE plpgsql SECURITY DEFINER SET search_path = pg_catalog, pg_temp AS {tag}{body}{tag}"
        )
    if is_public and not (found and "PUBLIC" in found.grantees):
        yield f"GRANT EXECUTE ON FUNCTION {function} TO PUBLIC"
    if not is_public and (found is None or (found.body != body and found.grantees)):
        grantees = found.grantees if found else ["PUBLIC", *_default_grantees(session)]
        yield f"REVOKE ALL ON FUNCTION {function} FROM {', '.join(grantees)}"
    if found and not found.can_queue:
        yield f"GRANT USAGE ON SCHEMA {quoted(session.schema or '')} TO {found.owner}"
        yield f"GRANT INSERT ON {session.qualified('fpstore_queue')} TO {found.owner}"


def _default_grantees(session: Session) -> list[str]:
    return session.value(
        "SELECT ARRAY(SELECT DISTINCT grantee::regrole::text FROM pg_default_acl, aclexplode(defaclacl)"
        " WHERE defaclobjtype = 'f' AND pg_get_userbyid(defaclrole) = current_user"
        " AND grantee NOT IN (0, defaclrole))"
    )


def _trigger_repairs(
    function: str, rows: str, truncate: str, family: Sequence[Member], found: Function | None
) -> Iterator[str]:
    """Row triggers reach partitions, and ALWAYS makes them fire under logical replication too."""
    events = {rows: ("INSERT OR UPDATE OR DELETE", "ROW"), truncate: ("TRUNCATE", "STATEMENT")}
    wanted = [(member, name) for member in family for name in ([rows] if member.is_partition else events)]
    present = {(trigger.table_id, trigger.name): trigger for trigger in (found.triggers if found else ())}
    for place in present.keys() - {(member.oid, name) for member, name in wanted}:
        if not present[place].is_inherited:
            yield _drop(present[place])
    for member, name in wanted:
        trigger = present.get((member.oid, name))
        if not trigger and not member.is_partition:
            yield (
                f"CREATE OR REPLACE TRIGGER {name} AFTER {events[name][0]} ON {member.sql}\n"
                f"FOR EACH {events[name][1]} EXECUTE FUNCTION {function}()"
            )
        if not (trigger and trigger.fires_always):
            yield f"ALTER TABLE {member.sql} ENABLE ALWAYS TRIGGER {name}"


def _drop(trigger: _Trigger) -> str:
    return f"DROP TRIGGER {quoted(trigger.name)} ON {trigger.table}"


def drops(session: Session, function: Function) -> list[str]:
    """A function that stayed with the tables' former owner can only be left unused."""
    if function.is_ours:
        return [f"DROP FUNCTION {session.qualified(function.name)}() CASCADE"]
    return [_drop(trigger) for trigger in function.triggers if not trigger.is_inherited]


def locking(tables: Sequence[str], mode: str) -> list[str]:
    """Waits for the tables' open writes, and gives way before a deadlock could cost the application one.

    No order of tables suits every application, so each try takes another.
    """
    if not (distinct := list(set(tables))):
        return []
    random.SystemRandom().shuffle(distinct)
    return [
        f"SET LOCAL lock_timeout = '{_GIVE_WAY_MILLISECONDS // len(distinct)}ms'",
        f"LOCK TABLE {', '.join(distinct)} IN {mode} MODE",
        GIVE_WAY,
    ]
