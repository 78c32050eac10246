"""Checks on a source table that both databases share."""

import re
from dataclasses import replace

from fpstore.model.errors import InputError
from fpstore.model.source import Source


def matching_columns(source: Source, columns: list[str]) -> Source:
    """The source with its columns in the table's own letter case."""

    def spelled(name: str | None) -> str | None:
        alike = [column for column in columns if name and column.lower() == name.lower()]
        if name is None or name in columns:
            return name
        if len(alike) != 1:
            raise InputError(f"{source.table} has no column {name!r}; its columns are {', '.join(columns)}")
        return alike[0]

    return replace(
        source, basket=spelled(source.basket) or "", item=spelled(source.item), time=spelled(source.time)
    )


def missing_source(source: Source) -> str:
    return (
        f"the table {source.table} with the columns {', '.join(source.columns)} is gone or renamed;"
        " restore those names, or uninstall and attach again"
    )


def remedy(error: BaseException) -> str:
    """What to add to a sync's error if one row of the source can cause it."""
    state = getattr(error, "sqlstate", None) or ""
    if state == "54000" and "index" in str(error):
        return "; a basket's key is too long to index: shorten it or delete its rows, then sync"
    # SQLite has no class of data errors; these are the ones that its functions raise.
    if state.startswith("22") or (not state and re.search("JSON|integer overflow", str(error))):
        return (
            "; a where condition may fail on some row: correct or delete that row,"
            " or change the condition, then sync"
        )
    return ""
