"""Making the public views, from the files in sql/."""

import re

from fpstore.storage.session import Session
from fpstore.storage.templates import statements


def view_statements(dialect: str) -> dict[str, str]:
    """The views, and PostgreSQL's functions over them, by name. Each is after those that it reads."""
    found = [
        statement for name in ("views.sql", "serving.sql") for statement in statements(name, dialect=dialect)
    ]
    return {re.findall(r"\bfp_\w+", statement)[0]: statement for statement in found}


def missing_views(session: Session) -> dict[str, str]:
    present = {name for kind, name in session.own_objects() if kind != "TABLE"}
    return {name: sql for name, sql in view_statements(session.dialect).items() if name not in present}


def install_views(session: Session, only_missing: bool = False) -> None:
    """Those that are there are replaced in place, so that grants and the user's views over them stay."""
    missing = missing_views(session)
    for name, statement in view_statements(session.dialect).items():
        if name in missing:
            session.execute(statement)
        elif only_missing:
            continue
        elif session.dialect == "postgresql":
            session.execute(statement.replace("CREATE VIEW", "CREATE OR REPLACE VIEW", 1))
        else:
            session.execute(f"DROP VIEW {name}")
            session.execute(statement)
    if session.dialect == "postgresql":
        # A view reads with its owner's rights, and a member of the store's owner may be upgrading it.
        owner = session.value(
            "SELECT relowner::regrole::text FROM pg_class WHERE oid = 'fpstore_store'::regclass"
        )
        for kind, name in session.own_objects():
            if name in missing:
                session.execute(f"ALTER {kind} {name} OWNER TO {owner}")
