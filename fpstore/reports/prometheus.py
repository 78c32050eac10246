"""The spaces' statuses in Prometheus's text format."""

from collections.abc import Callable, Iterator, Sequence
from typing import Any

from fpstore.model.times import parse_moment

_GAUGES: dict[str, tuple[str, Callable[[Any], float | None]]] = {
    "ok": ("1 unless status would exit with 1.", lambda status: int(status.ok)),
    "triggers_ok": ("1 if the triggers work.", lambda status: int(status.triggers == "ok")),
    "lag_seconds": ("How far the patterns are behind the source.", lambda status: status.lag),
    "queue_age_seconds": ("The age of the oldest queued change.", lambda status: status.queue_age or 0),
    "pending_changes": ("Queued changes.", lambda status: status.pending),
    "set_aside_baskets": ("Baskets that cannot be read.", lambda status: status.set_aside),
    "transactions": ("Baskets that are counted.", lambda status: status.transactions),
    "min_count": ("The threshold, in baskets.", lambda status: status.min_count),
    "classes": ("Closed patterns.", lambda status: status.classes),
    "version": ("How many syncs have changed the space.", lambda status: status.version),
    "last_sync_timestamp_seconds": (
        "When a sync last had something to do.",
        lambda status: parse_moment(status.synced_at).timestamp() if status.synced_at else None,
    ),
}


def prometheus_lines(statuses: Sequence[Any]) -> Iterator[str]:
    for name, (meaning, value_of) in _GAUGES.items():
        yield f"# HELP fpstore_{name} {meaning}\n# TYPE fpstore_{name} gauge\n"
        for status in statuses:
            # A space's name is printable, and so has no line break.
            space = status.space.replace("\\", "\\\\").replace('"', '\\"')
            if (value := value_of(status)) is not None:
                yield f'fpstore_{name}{{space="{space}"}} {value}\n'
