"""`verify`: audit the spaces, and mend what is wrong."""

from typing import Any, NamedTuple

from fpstore.model.verification import Verification
from fpstore.services.admin.verify_checks import Checks
from fpstore.services.state.context import Context
from fpstore.services.state.item_ids import ItemIds
from fpstore.services.state.live_space import LiveSpace
from fpstore.services.sync.pending import Pending
from fpstore.services.sync.run import Request, sync
from fpstore.storage import neighbours
from fpstore.storage.session import Session
from fpstore.storage.source import queue
from fpstore.storage.tables import spaces, store_row
from fpstore.storage.tables.spaces import Space
from fpstore.storage.tables.view_definitions import install_views, missing_views


class _Findings(NamedTuple):
    problems: tuple[str, ...]
    damaged_spaces: list[str]


def verify(context: Context, repair: bool = False, every_space: bool = False) -> Verification:
    def examine() -> _Findings:
        return context.database.run("read", lambda session: _examine(context, session, every_space))

    context.compile()
    found = examine()
    if not (found.problems and repair):
        return Verification(found.problems)
    if context.database.run("read", missing_views):
        # A missing view makes sound tables look damaged.
        context.database.run("install", lambda session: _install_missing_views(context, session))
        _repair(context, examine().damaged_spaces)
    else:
        _repair(context, found.damaged_spaces)
    return Verification(examine().problems, repaired=found.problems)


def _install_missing_views(context: Context, session: Session) -> None:
    missing = missing_views(session)
    install_views(session, only_missing=True)
    neighbours.close(session, context.source, missing)


def _examine(context: Context, session: Session, every_space: bool) -> _Findings:
    head = context.head(session)
    pending, damaged = Pending.read(session, head), []
    problems = [f"the view {name} is missing" for name in missing_views(session)]
    if not pending.health.triggers_work:
        problems.append(f"the triggers on {head.source.table} are missing or disabled")
    for space in head.spaces if every_space else [head.space(context.space_name)]:
        checks = Checks(context, session, pending, space)
        problems += (f"space {space.name}: {problem}" for problem in checks.problems())
        if checks.needs_rebuild:
            damaged.append(space.name)
    return _Findings(tuple(problems), damaged)


def _repair(context: Context, damaged: list[str]) -> None:
    """Compare the whole source, and build these spaces anew: classes keep their ids, history starts again."""
    old_row_keys: dict[int, Any] = {}

    def clear(session: Session) -> None:
        head, item_ids = context.head(session), ItemIds(session)
        for space in map(head.space, damaged):
            keys = LiveSpace(head.seed, space.settings).row_keys(session, space, item_ids, "classes")
            # A wild id would need pages of supports all the way up to it.
            old_row_keys[space.space_id] = keys[keys["id"] < 4 * len(keys) + space.settings.max_patterns]
            spaces.clear_tables(session, space)
            spaces.save_space(session, Space(space.space_id, space.name, space.settings, space.version), None)
        # The row keys hold the ids that were just given to any lost items.
        item_ids.save(session, session)
        store_row.renew_token(session)
        queue.add_marker(session)

    sync(context, Request(edit=clear, old_row_keys=old_row_keys))
