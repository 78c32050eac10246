"""Finding out whether a condition on the source can change its mind with no trigger firing."""

import re
from collections.abc import Collection

from fpstore.model.errors import InputError
from fpstore.storage.session import Session
from fpstore.storage.source.layout import Layout
from fpstore.storage.source.queries import Queries, Scope
from fpstore.storage.source.tokens import functions_in

# Brackets are left alone, because PostgreSQL's hold expressions.
_QUOTED = re.compile(r"""'[^']*'|"[^"]*"|`[^`]*`|(\$\w*\$).*?\1|--[^\n]*|/\*.*?\*/""", re.S)
_CLOCK_WORDS = re.compile(
    r"\b(current_(date|time|timestamp)\b|localtime(stamp)?\b"
    r"|(now|random(blob|_normal)?|gen_random_uuid|timeofday|(clock|statement|transaction)_timestamp)\s*\("
    r"|(date|time|datetime|julianday|unixepoch)\s*\(\s*\)"
    # Given no time, these two take the present one.
    r"|strftime\s*\(\s*''\s*\)|age\s*\(([^(),]|\([^()]*\))*\))",
    re.I,
)
_RELATIVE_TIME = r"'(now|today|tomorrow|yesterday)'"
_CLOCK_LITERALS = re.compile(
    r"\b(date|time|datetime|julianday|unixepoch|strftime|timediff)\s*\([^()]*('now'|\"now\")"
    rf"|{_RELATIVE_TIME}\s*(::|AS\s)\s*(date|time)"
    rf"|(\b(date|time|timestamp(tz)?|zone)|(?<![<>-])[<>]=?)\s*{_RELATIVE_TIME}",
    re.I,
)
_MACHINES_ZONE = re.compile(r",\s*'(localtime|utc)'\s*[,)]", re.I)
_SESSION_WORDS = re.compile(r"\b(current_(user|role|schema|catalog)|session_user|system_user)\b", re.I)
_READS_THE_SERVER = re.compile(
    r"current_|pg_(?!typeof)|has_|txid_|to_reg|inet_(client|server)|.*_to_xml|version$"
)
_SQLITE_READS, _SQLITE_DETERMINISTIC = ("OpenRead", "ReopenIdx"), 0x800
# PostgreSQL's own objects have lower ids.
_FIRST_USER_ID = 16384


def reads_the_clock(condition: str) -> bool:
    return bool(_CLOCK_WORDS.search(_QUOTED.sub("''", condition)) or _CLOCK_LITERALS.search(condition))


def check_runs(session: Session, queries: Queries, columns: str, condition: str | None, option: str) -> None:
    """Refuse the user's SQL if the database cannot run it."""
    try:
        session.rows(f"SELECT {columns} {queries.lines(Scope('1 = 0'), condition)}")
    except session.driver_error as error:
        if session.is_busy(error):
            raise
        raise InputError(f"{option} does not work: {str(error).splitlines()[0]}") from error


def check_condition(session: Session, queries: Queries, condition: str) -> None:
    check_runs(session, queries, "1", condition, "the where condition")
    if reads_the_clock(condition):
        raise _stale("reads the clock or chance; for recent baskets, use a window")
    if session.dialect == "sqlite" and _MACHINES_ZONE.search(condition):
        raise _stale("takes the time zone of whichever process syncs; give an offset such as '-8 hours'")
    if _reads_other_rows(session, queries, condition):
        raise _stale("reads other rows; `join` their table, or list their values in the condition")
    if word := _SESSION_WORDS.search(_QUOTED.sub("''", condition)):
        raise _stale(f"reads {word[0]}, which depends on who syncs")
    _require_immutable(session, called_by(queries.layout, condition))


def _stale(fault: str) -> InputError:
    return InputError(f"the where condition would go stale, because it {fault}")


def _reads_other_rows(session: Session, queries: Queries, condition: str) -> bool:
    def tables_read(value: str) -> int:
        tables = " CROSS JOIN ".join(table.aliased for table in queries.layout.tables.values())
        query = f"SELECT ({value}\n) FROM {tables}"
        if session.dialect == "postgresql":
            return str(session.value(f"EXPLAIN (FORMAT XML) {query}")).count("<Relation-Name>")
        # The query plan would also call a pass over a list of constants a scan.
        return sum(opcode in _SQLITE_READS for _, opcode, *_ in session.rows(f"EXPLAIN {query}"))

    return tables_read(condition) > tables_read("1")


def called_by(layout: Layout, condition: str) -> set[str]:
    return functions_in(condition, layout.dialect, list(layout.tables.values()))


def users_functions(session: Session, layout: Layout) -> dict[int, str]:
    """The version of each PostgreSQL function that a condition may call and that a user can replace."""
    return _require_immutable(
        session, {*layout.source.functions, *called_by(layout, layout.source.where or "")}
    )


def users_among(session: Session, names: Collection[str]) -> set[str]:
    """Those of the names that such a function or its operator has."""
    return (
        {row[0] for row in _functions(session, names) if not row[2]} if session.dialect != "sqlite" else set()
    )


def _functions(session: Session, names: Collection[str]) -> list[tuple[str, str, bool, int, str]]:
    """(name, volatility, whether it is built in, id, version)."""
    if not names:
        return []
    if session.dialect == "sqlite":
        query = (
            "SELECT name, 'v', 0, 0, '' FROM pragma_function_list"
            f" WHERE NOT builtin AND NOT flags & {_SQLITE_DETERMINISTIC} AND name IN (?)"
        )
        return session.among(query, list(names))
    # An extension's operator in C may share its sign with a built-in one, so it proves nothing.
    return session.among(
        f"SELECT * FROM (SELECT lower(proname) AS name, provolatile::text, oid < {_FIRST_USER_ID},"
        " oid::bigint, xmin::text FROM pg_proc UNION ALL"
        " SELECT oprname, provolatile::text, false, p.oid::bigint, p.xmin::text"
        " FROM pg_operator o JOIN pg_proc p ON p.oid = oprcode JOIN pg_language l ON l.oid = prolang"
        f" WHERE o.oid >= {_FIRST_USER_ID} AND lanname NOT IN ('c', 'internal')) AS known WHERE name IN (?)",
        list(names),
    )


def _require_immutable(session: Session, names: Collection[str]) -> dict[int, str]:
    """Built-in STABLE functions mostly depend on settings that every sync sets alike."""
    found = _functions(session, names)
    for name, volatility, is_built_in, _, _ in found:
        if (volatility == "v" or _READS_THE_SERVER.match(name)) if is_built_in else volatility != "i":
            promise = "deterministic" if session.dialect == "sqlite" else "IMMUTABLE"
            raise _stale(f"calls {name}, which is not {promise}")
    return dict(sorted((oid, version) for _, _, is_built_in, oid, version in found if not is_built_in))
