"""A sync that has something to do, in its three steps."""

from collections.abc import Mapping
from contextlib import ExitStack

from fpstore.engine.kernels.layout import Array
from fpstore.model.changes import Changes
from fpstore.model.errors import PatternLimitError
from fpstore.services.query.support import unchanged
from fpstore.services.state.context import Context
from fpstore.services.state.gc_tuning import seldom_collecting
from fpstore.services.sync import psm
from fpstore.services.sync.first_build import is_first_build
from fpstore.services.sync.item_gc import collect_items
from fpstore.services.sync.pending import Pending, Task
from fpstore.services.sync.read_source import SourceRead
from fpstore.services.sync.triggers import unreadable_spaces
from fpstore.services.sync.write import Outcome, write


def bring_up_to_date(
    context: Context,
    pending: Pending,
    tasks: list[Task],
    needed: str | None,
    old_row_keys: Mapping[int, Array],
) -> dict[str, Changes]:
    """A space that passes a limit or cannot be read stops alone, but the `needed` one fails the sync."""
    session, errors = pending.reader.session, unreadable_spaces(pending, tasks)
    for space, failure in errors.items():
        if space.name == needed:
            raise failure
    tasks = [task for task in tasks if task.space not in errors] if errors else tasks
    with seldom_collecting(), ExitStack() as stack:
        workspace, cluster = context.take_workspace(session, pending.head), None
        if context.scheduler is not None:
            from fpstore.services.sync.cluster import cluster_for

            cluster = stack.enter_context(cluster_for(context, pending))
        remote = [task for task in tasks if cluster and is_first_build(task)]
        local = [task for task in tasks if task not in remote] if remote else tasks

        # 1. Read the difference between the source and each space's copy.
        read = SourceRead(pending, workspace, context.progress, packs_first_builds=True)
        queued, diffs = read.changes(local, consume=True)
        if remote:
            context.progress("Finding patterns on the cluster", 0, None)
        diffs += (cluster.read(task, workspace.item_ids) for task in remote if cluster)

        # 2. Apply PSM.
        outcomes = []
        for diff in diffs:
            old = diff.task.space
            try:
                update = psm.apply(context, session, workspace, diff, cluster, old_row_keys.get(old.space_id))
            except PatternLimitError as error:
                if old.name == needed:
                    raise error.in_space(old.name) from None
                errors[old] = error.in_space(old.name)
                workspace.forget_engine(old)
            else:
                outcomes.append(Outcome(diff, update.space if update else psm.next_space(diff), update))

        # 3. Write what changed.
        stopped = {space: str(error) for space, error in errors.items()}
        workspace.token = write(pending, workspace, queued, outcomes, stopped, context.progress)

    spaces = {space.name: space for space in pending.head.spaces} | {o.space.name: o.space for o in outcomes}
    if workspace.item_ids.is_due_a_collection:
        workspace.item_ids = collect_items(session, list(spaces.values()), workspace.item_ids)
    context.keep(workspace)
    updated = {outcome.space.name: outcome.update.difference for outcome in outcomes if outcome.update}
    changes = {name: updated.get(name) or unchanged(context, space) for name, space in spaces.items()}
    for space, failure in errors.items():
        changes[space.name].error = failure
    return changes
