"""Finding out whether a condition on the source can change its mind with no trigger firing."""

import re

from fpstore.model.source import Source
from fpstore.storage.session import Session, table_name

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
_SQLITE_READS = ("OpenRead", "ReopenIdx")


def reads_the_clock(condition: str) -> bool:
    return bool(_CLOCK_WORDS.search(_QUOTED.sub("''", condition)) or _CLOCK_LITERALS.search(condition))


def reads_other_rows(session: Session, source: Source, condition: str) -> bool:
    def tables_read(value: str) -> int:
        query = f"SELECT ({value}\n) FROM {table_name(source)}"
        if session.dialect == "sqlite":
            # The query plan would also call a pass over a list of constants a scan.
            return sum(opcode in _SQLITE_READS for _, opcode, *_ in session.rows(f"EXPLAIN {query}"))
        return str(session.value(f"EXPLAIN (FORMAT XML) {query}")).count("<Relation-Name>")

    return tables_read(condition) > tables_read("1")
