"""Whether the source's triggers can be trusted."""

from typing import TYPE_CHECKING, NamedTuple

if TYPE_CHECKING:
    from fpstore.storage.source.queries import Queries


class SourceHealth(NamedTuple):
    """`fingerprint` changes whenever rows may have come or gone without a trigger firing."""

    fingerprint: str
    triggers_work: bool


class Inspection(NamedTuple):
    """The last full look at the source. It holds for as long as `stamp_query` gives `stamp`."""

    queries: "Queries | None" = None
    health: SourceHealth | None = None
    stamp_query: str = ""
    stamp: object = None
