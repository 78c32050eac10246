"""Splitting SQL into tokens, to learn which columns and functions it names."""

import re
from collections.abc import Sequence

from fpstore.storage.source.tables import Column, Table

_COMMON = r"""--[^\n]*|/\*.*?(?:\*/|\Z)|(?:'[^']*')+|(?:"[^"]*")+|[\w$]+|."""
_TOKEN = {
    "sqlite": re.compile(rf"(?:`[^`]*`)+|\[[^]]*]|{_COMMON}", re.S),
    "postgresql": re.compile(rf"(\$(?:[^\W\d]\w*)?\$).*?\1|[Ee]'(?:[^'\\]|\\.|'')*'|{_COMMON}", re.S),
}
# SQLite's other names for a column.
_ROW_IDS = {"rowid", "_rowid_", "oid"}


def tokens_of(sql: str, dialect: str) -> list[str]:
    """Joined, they are the same SQL with a space for each comment."""
    found = (token[0] for token in _TOKEN[dialect].finditer(sql))
    return [" " if token.startswith(("--", "/*")) else token for token in found]


def words_of(sql: str, dialect: str) -> list[str]:
    """The tokens that are not spaces, in lower case, with names out of their quotes."""
    return [_bare(token.lower()) for token in tokens_of(sql, dialect) if not token.isspace()]


def _bare(token: str) -> str:
    mark = token[0]
    return token[1:-1].replace(mark * 2, mark) if len(token) > 1 and mark in '"`[' else token


def columns_in(sql: str, dialect: str, tables: Sequence[Table]) -> list[Column] | None:
    """Every column that the SQL may read, and perhaps more. None if it may read whole rows."""
    words = ["", "", *words_of(sql, dialect), "", ""]
    names = {table.alias.lower(): {name.lower() for name in table.columns} for table in tables}
    mentions = set()
    for at in range(2, len(words) - 2):
        word, owner = words[at], words[at - 2] if words[at - 1] == "." else None
        if (
            word in names
            and owner not in names
            and not (words[at + 1] == "." and words[at + 2] in names[word])
        ):
            return None
        # U&"..." spells a name in escapes.
        if word in _ROW_IDS or (word, words[at + 1]) == ("u", "&"):
            return None
        mentions |= {(alias, word) for alias in ([owner] if owner in names else names)}
    return [
        column
        for table in tables
        for column in table.columns.values()
        if (table.alias.lower(), column.name.lower()) in mentions
    ]


def functions_in(sql: str, dialect: str, tables: Sequence[Table]) -> set[str]:
    """The names of the functions and operators that the SQL may call, and perhaps more."""
    words = ["", *words_of(sql, dialect), ""]
    known = {name.lower() for table in tables for name in (table.alias, *table.columns)}
    # To PostgreSQL, `lines.total` can be the call `total(lines)`.
    calls = {
        word
        for before, word, after in zip(words, words[1:], words[2:], strict=False)
        if re.match(r"\w", word) and (after == "(" or (before == "." and word not in known))
    }
    signs = "".join(token if len(token) == 1 else " " for token in tokens_of(sql, dialect))
    return calls | set(re.findall(r"[-+*/<>=~!@#%^&|?]*[~!@#%^&|?][-+*/<>=~!@#%^&|?]*|[-+*/<>=]{3,}", signs))
