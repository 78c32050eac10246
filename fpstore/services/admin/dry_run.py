"""`attach --dry-run`: the SQL that attaching would run, found without writing."""

from typing import Any

from fpstore.model.settings import Settings
from fpstore.model.source import Source
from fpstore.services.admin.attach import require_source
from fpstore.services.admin.new_store import check_new_space
from fpstore.services.state.context import Context
from fpstore.services.sync.triggers import index_advice
from fpstore.storage import migrate
from fpstore.storage.session import GIVE_WAY, Session, quoted
from fpstore.storage.source import queue
from fpstore.storage.source.reader import reader_of
from fpstore.storage.tables import spaces
from fpstore.storage.tables.spaces import Space


def attach_script(context: Context, source: Source, settings: Settings) -> str:
    return context.database.run("read", lambda session: _script(context, session, source, settings))


def _script(context: Context, session: Session, source: Source, settings: Settings) -> str:
    has_tables = migrate.stored_format(session)
    head, source = spaces.read_head(session) if has_tables else None, reader_of(session, source).resolved()
    if head:
        require_source(context, head, source)
    others = head.spaces if head else []
    check_new_space(context, session, source, others, settings)
    space = Space(max((other.space_id + 1 for other in others), default=0), context.space_name, settings)

    rows = {} if head else {"fpstore_store": spaces.head_row(source)}
    rows |= {"fpstore_spaces": spaces.space_row(space), "fpstore_queue": queue.marker_row()}
    sections = {
        "Run this as the role that will sync. Then `fpstore sync` reads the table.": _opening(session),
        "fpstore's own tables and views.": [] if has_tables else migrate.creation_statements(session),
        "The settings, and a request to read every basket.": [_insert(session, *row) for row in rows.items()],
        "The only change to your table: triggers that queue the key of each changed basket.": (
            [] if head else reader_of(session, source).trigger_statements()
        ),
    }
    parts = [
        f"-- {title}\n" + "".join(f"{sql};\n\n" for sql in body) for title, body in sections.items() if body
    ]
    # Names can hold line breaks, which would end the comment.
    advice = "".join(f"-- {line}\n" for line in (index_advice(session, source) or "").splitlines())
    return "".join(parts) + "COMMIT;\n" + advice


def _opening(session: Session) -> list[str]:
    if session.dialect == "sqlite":
        return ["PRAGMA journal_mode = WAL", "BEGIN IMMEDIATE"]
    path = f"SET LOCAL search_path = {quoted(session.schema or '')}"
    return ["BEGIN", GIVE_WAY, *session.schema_statements(), path]


def _insert(session: Session, table: str, row: dict[str, Any]) -> str:
    return f"INSERT INTO {table} ({', '.join(row)})\nVALUES ({', '.join(map(session.literal, row.values()))})"
