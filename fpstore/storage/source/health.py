"""Whether the source's triggers can be trusted."""

from dataclasses import dataclass
from typing import NamedTuple


class SourceHealth(NamedTuple):
    """`fingerprint` changes whenever rows may have come or gone without a trigger firing."""

    fingerprint: str
    triggers_work: bool
    indexed: bool
    key_type: str = ""
    partitioned: bool = False


@dataclass
class Inspection:
    """The last look at the source, which holds for as long as its `schema` is the same."""

    schema: object = None
    health: SourceHealth | None = None
