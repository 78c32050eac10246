"""A space's row of fp_status."""

from collections.abc import Sequence
from typing import Any

from sqlalchemy import column, select, table

from fpstore.storage.session import Session
from fpstore.storage.tables import schema
from fpstore.storage.tables.spaces import Space


def read(session: Session, space: Space, columns: Sequence[str]) -> tuple[dict[str, Any], Any]:
    """These columns, and when the store's last error happened."""
    failed_at = select(schema.store.c.last_error_at).scalar_subquery()
    query: Any = select(*map(column, columns), failed_at).select_from(table("fp_status"))
    *values, moment = session.run(query.where(column("space") == space.name)).one()
    return dict(zip(columns, values, strict=True)), moment


def names(session: Session) -> list[str]:
    return list(session.run(select(column("space")).select_from(table("fp_status"))).scalars())
