"""Checks on a source table that both databases share."""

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
