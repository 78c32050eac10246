"""`what_if`: the changes that a sync would make. The engine takes the batch, then its inverse."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field
from datetime import datetime
from typing import Any

import orjson

from fpstore.model.changes import Changes
from fpstore.model.errors import InputError
from fpstore.model.source import Key
from fpstore.model.times import to_micros
from fpstore.services.agenda import Agenda
from fpstore.services.handle import Handle
from fpstore.services.maintain import describe_update, read_plans, take_workspace
from fpstore.services.plan import Hypothetical
from fpstore.services.workspace import Workspace
from fpstore.storage.session import Row, Session


@dataclass
class Supposition:
    """Checked input. `period` deletes the baskets from its start up to, but not including, its end."""

    insert: list[list[str]] = field(default_factory=list)
    delete: list[Key] = field(default_factory=list)
    replace: Mapping[Key, list[str]] = field(default_factory=dict)
    period: tuple[datetime, datetime] | None = None
    as_of: datetime | None = None


def what_if(handle: Handle, supposed: Supposition, settings: Iterable[dict[str, Any]]) -> list[Changes]:
    """The outcome for each of these changes of settings, all on one snapshot."""

    def work(session: Session) -> list[Changes]:
        head = handle.head(session)
        space, agendas = head.space(handle.space_name), []
        for given in alternatives:
            agendas.append(Agenda.read(session, head, supposed.as_of))
            agendas[-1].change_settings(space, given)
        overrides = _overrides(session, agendas[0], supposed)
        workspace = take_workspace(handle, session, head)
        outcomes = [_try(handle, session, workspace, agenda, overrides, supposed) for agenda in agendas]
        handle.workspace = workspace
        return outcomes

    alternatives = list(settings)
    with handle.lock:
        return handle.database.run("read", work) if alternatives else []


def _overrides(session: Session, agenda: Agenda, supposed: Supposition) -> dict[Key, Row]:
    """The rows that the source would have for the deleted and replaced keys."""
    source, keys = agenda.head.source, [*supposed.delete, *supposed.replace]
    found = session.source_baskets(source, keys)
    # The command line gives every key as text.
    by_text = {str(key): (key, time) for key, _, time in found}
    if missing := [key for key in keys if str(key) not in by_text]:
        raise InputError(f"there is no transaction with tid {missing[0]!r}")
    overrides: dict[Key, Row] = {}
    for given, items in [*supposed.replace.items(), *((key, None) for key in supposed.delete)]:
        key, time = by_text[str(given)]
        overrides[key] = (key, None if items is None else orjson.dumps(items), time)
    if supposed.period:
        start, end = map(to_micros, supposed.period)
        for rows in session.stream(session.basket_query(source, [None])):
            overrides |= {
                key: (key, None, None) for key, _, time in rows if time is not None and start <= time < end
            }
    return overrides


def _try(
    handle: Handle,
    session: Session,
    workspace: Workspace,
    agenda: Agenda,
    overrides: dict[Key, Row],
    supposed: Supposition,
) -> Changes:
    space, dictionary = agenda.head.space(handle.space_name), workspace.dictionary
    live = workspace.live(session, space)
    (plan,) = read_plans(handle, session, agenda, dictionary, [space], consume=False, overrides=overrides)
    now = to_micros(agenda.as_of or agenda.now)
    plan.suppose(
        [(Hypothetical(number), orjson.dumps(items), now) for number, items in enumerate(supposed.insert)]
    )
    plan.finish()

    engine, ledger = live.engine, live.classes
    kept = engine.border, engine.wear, live.free_slots.copy(), live.slot_count
    # The border finds its own way back at the next sync.
    engine.border = None
    batch = live.place(plan.leaving, plan.arriving)
    live.update(session, space, plan.settings, batch, dictionary.size)
    difference = describe_update(handle, dictionary, live, batch, space, space.version)
    difference.hypothetical = True
    if space.is_built:
        labels = ledger.labels(engine.classes.removed)
        engine.configure(space.settings.border_floor, space.settings.max_patterns)
        engine.update(batch.inverse(), dictionary.size, space.min_count, live.fetcher(session, space))
        ledger.relabel(engine.classes.added, labels)
    engine.border, engine.wear, live.free_slots, live.slot_count = kept
    workspace.dictionary = dictionary.without_unsaved()
    return difference
