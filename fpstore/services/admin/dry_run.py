"""`attach --dry-run`: the SQL that attaching would run, found without writing."""

from collections.abc import Mapping
from typing import Any

from fpstore.model.errors import InputError
from fpstore.model.settings import Settings
from fpstore.model.source import Source
from fpstore.services.admin.attach import checked_source, new_source
from fpstore.services.admin.new_store import check_new_space
from fpstore.services.state.context import Context
from fpstore.services.sync.triggers import index_advice
from fpstore.storage import migrate, neighbours
from fpstore.storage.session import Session
from fpstore.storage.source import queue, script
from fpstore.storage.source.reader import reader_of
from fpstore.storage.tables import spaces, store_row
from fpstore.storage.tables.spaces import Space
from fpstore.storage.tables.view_definitions import view_statements


def attach_script(context: Context, source: Source, given: Mapping[str, Any]) -> str:
    return context.database.run("read", lambda session: _script(context, session, source, given))


def _script(context: Context, session: Session, source: Source, given: Mapping[str, Any]) -> str:
    stored_format = migrate.stored_format(session)
    if 0 < stored_format < migrate.FORMAT:
        raise InputError("the store is from an older release; run upgrade first")
    head = store_row.read_head(session) if stored_format else None
    changed = new_source(context, session, source) if head else checked_source(session, source)
    stored = changed or context.source
    tables, rows = [], [script.insertion(session, "fpstore_queue", queue.marker_row())]
    if not stored_format:
        neighbours.require_unpublished(session)
        tables = migrate.creation_statements(session)
    if head and changed:
        if given:
            raise InputError(
                "a dry run shows only the change of the source; change the space's settings with set"
            )
        rows.append(script.source_change(session, store_row.head_row(changed)["source"]))
    else:
        others, settings = head.spaces if head else [], Settings().replaced(given)
        check_new_space(context, session, stored, others, settings)
        space = Space(max((other.space_id + 1 for other in others), default=0), context.space_name, settings)
        rows += [] if head else [script.insertion(session, "fpstore_store", store_row.head_row(stored))]
        rows.append(script.insertion(session, "fpstore_spaces", spaces.space_row(space)))
    views = [] if head else view_statements(session.dialect)
    sections = {
        "Run this as the role that will sync. Then `fpstore sync` reads the table.": script.opening(session),
        "fpstore's own tables and views.": tables,
        "Take back what default privileges gave on them.": (
            neighbours.closing_statements(session, changed, views) if changed else []
        ),
        "The settings, and a request to read every basket.": rows,
        "The only change to your tables: triggers that queue the key of each changed row.": (
            reader_of(session, changed).trigger_statements() if changed else []
        ),
    }
    return script.joined(sections, index_advice(session, stored))
