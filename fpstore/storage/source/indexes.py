"""Naming the indexes that syncs would use and the source lacks."""

from fpstore.storage.session import quoted
from fpstore.storage.source.layout import Columns, Layout


def advice(layout: Layout) -> list[str]:
    """A line for each, which ends in the statement that adds it."""
    return [_advice(layout, columns) for columns in layout.missing_indexes()]


def _advice(layout: Layout, columns: Columns) -> str:
    table, names = layout.tables[columns[0].table], [column.name for column in columns]
    # PostgreSQL can build it beside the writers, except on a partitioned table.
    manner = "CONCURRENTLY " if table.schema and not table.is_partitioned else ""
    index = quoted("_".join([table.name, *names, "idx"]))
    when = (
        "each sync" if set(columns) == set(layout.key) else "a sync after a change of the table joined by it"
    )
    return (
        f"{table.name} has no index on {', '.join(names)}, so {when} reads all of {table.name}."
        f" Add one: CREATE INDEX {manner}{index} ON {table.sql} ({', '.join(map(quoted, names))});"
    )
