"""`verify`: audit the spaces, and mend what is wrong."""

from datetime import UTC, datetime
from typing import Any, NamedTuple

from fpstore.model.verification import Verification
from fpstore.services.agenda import Agenda
from fpstore.services.audit import Audit
from fpstore.services.dictionary import Dictionary
from fpstore.services.handle import Handle
from fpstore.services.sync import sync
from fpstore.services.workspace import LiveSpace
from fpstore.storage import migrate, queue, spaces
from fpstore.storage.session import Session
from fpstore.storage.spaces import Space


class _Findings(NamedTuple):
    problems: tuple[str, ...]
    damaged_spaces: list[str]


def verify(handle: Handle, repair: bool = False, every_space: bool = False) -> Verification:
    def examine() -> _Findings:
        return handle.database.run("read", lambda session: _examine(handle, session, every_space))

    found = examine()
    if not (found.problems and repair):
        return Verification(found.problems)
    if handle.database.run("read", migrate.missing_views):
        # A missing view makes sound tables look damaged.
        handle.database.run("install", lambda session: migrate.install_views(session, only_missing=True))
        _repair(handle, examine().damaged_spaces)
    else:
        _repair(handle, found.damaged_spaces)
    return Verification(examine().problems, repaired=found.problems)


def _examine(handle: Handle, session: Session, every_space: bool) -> _Findings:
    head = handle.head(session)
    agenda, damaged = Agenda.read(session, head), []
    problems = [f"the view {name} is missing" for name in migrate.missing_views(session)]
    if not agenda.health.triggers_work:
        problems.append(f"the triggers on {head.source.table} are missing or disabled")
    for space in head.spaces if every_space else [head.space(handle.space_name)]:
        audit = Audit(handle, session, agenda, space)
        problems += (f"space {space.name}: {problem}" for problem in audit.problems())
        if audit.needs_rebuild:
            damaged.append(space.name)
    return _Findings(tuple(problems), damaged)


def _repair(handle: Handle, damaged: list[str]) -> None:
    """Compare the whole source, and build these spaces anew: classes keep their ids, history starts again."""
    old_labels: dict[int, Any] = {}

    def clear(session: Session) -> None:
        head, dictionary = handle.head(session), Dictionary(session)
        for space in map(head.space, damaged):
            labels = LiveSpace(head.seed, space.settings).row_labels(session, space, dictionary, "classes")
            # A wild id would need pages of supports all the way up to it.
            old_labels[space.space_id] = labels[labels["id"] < 4 * len(labels) + space.settings.max_patterns]
            spaces.clear_tables(session, space)
            emptied = Space(space.space_id, space.name, space.settings, space.version)
            spaces.save_space(session, emptied, datetime.now(UTC), with_settings=True)
        # The labels hold the ids that were just given to any lost items.
        dictionary.save(session)
        spaces.swap_token(session, head.token, head.fingerprint)
        queue.add_marker(session)

    sync(handle, edit=clear, old_labels=old_labels)
