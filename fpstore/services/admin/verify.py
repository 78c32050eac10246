"""`verify`: audit the spaces, and mend what is wrong."""

from datetime import UTC, datetime
from typing import Any, NamedTuple

from fpstore.model.verification import Verification
from fpstore.services.admin.verify_checks import Checks
from fpstore.services.state.context import Context
from fpstore.services.state.item_ids import ItemIds
from fpstore.services.state.live_space import LiveSpace
from fpstore.services.sync.pending import Pending
from fpstore.services.sync.run import sync
from fpstore.storage import migrate
from fpstore.storage.session import Session
from fpstore.storage.source import queue
from fpstore.storage.tables import spaces
from fpstore.storage.tables.spaces import Space


class _Findings(NamedTuple):
    problems: tuple[str, ...]
    damaged_spaces: list[str]


def verify(context: Context, repair: bool = False, every_space: bool = False) -> Verification:
    def examine() -> _Findings:
        return context.database.run("read", lambda session: _examine(context, session, every_space))

    found = examine()
    if not (found.problems and repair):
        return Verification(found.problems)
    if context.database.run("read", migrate.missing_views):
        # A missing view makes sound tables look damaged.
        context.database.run("install", lambda session: migrate.install_views(session, only_missing=True))
        _repair(context, examine().damaged_spaces)
    else:
        _repair(context, found.damaged_spaces)
    return Verification(examine().problems, repaired=found.problems)


def _examine(context: Context, session: Session, every_space: bool) -> _Findings:
    head = context.head(session)
    pending, damaged = Pending.read(session, head), []
    problems = [f"the view {name} is missing" for name in migrate.missing_views(session)]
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
            labels = LiveSpace(head.seed, space.settings).row_keys(session, space, item_ids, "classes")
            # A wild id would need pages of supports all the way up to it.
            old_row_keys[space.space_id] = labels[
                labels["id"] < 4 * len(labels) + space.settings.max_patterns
            ]
            spaces.clear_tables(session, space)
            emptied = Space(space.space_id, space.name, space.settings, space.version)
            spaces.save_space(session, emptied, datetime.now(UTC), with_settings=True)
        # The labels hold the ids that were just given to any lost items.
        item_ids.save(session)
        spaces.swap_token(session, head.token, head.fingerprint)
        queue.add_marker(session)

    sync(context, edit=clear, old_row_keys=old_row_keys)
