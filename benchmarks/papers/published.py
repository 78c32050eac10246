"""The thesis's average speed-ups for batches of up to 10%, on the data sets that we have.

One of its two thresholds is taken for each data set: that of `WORKLOADS` where the table has it.
The thesis calls bms2 BMS-WEBVIEW-2 and connect connect-4.
"""

from dataclasses import dataclass
from typing import Literal

Direction = Literal["insert", "delete"]


@dataclass(frozen=True)
class PublishedRow:
    workload: str
    threshold: int | str  # a count or a share
    over_fpgrowth: float
    over_gc_growth: float


@dataclass(frozen=True)
class PublishedTable:
    number: str
    algorithm: str
    direction: Direction
    rows: tuple[PublishedRow, ...]


TRUM_TABLE = PublishedTable(
    "5.2",
    "TRUM",
    "delete",
    (
        PublishedRow("retail", 100, 58, 306),
        PublishedRow("T10I4D100K", 100, 80, 400),
        PublishedRow("bms2", 100, 17, 32),
        PublishedRow("mushroom", 500, 1240, 31),
        PublishedRow("chess", 2000, 43, 11),
        PublishedRow("connect", 40000, 130, 3),
    ),
)
PSM_INSERT_TABLE = PublishedTable(
    "6.2",
    "PSM+",
    "insert",
    (
        PublishedRow("retail", "0.1%", 640, 247),
        PublishedRow("T10I4D100K", "0.05%", 41, 64),
        PublishedRow("bms2", "0.05%", 35, 96),
        PublishedRow("mushroom", "0.1%", 3085, 380),
        PublishedRow("chess", "50%", 590, 96),
        PublishedRow("connect", "50%", 2280, 8.2),
    ),
)
PSM_DELETE_TABLE = PublishedTable(
    "6.3",
    "PSM-",
    "delete",
    (
        PublishedRow("retail", "0.1%", 42, 143),
        PublishedRow("T10I4D100K", "0.1%", 60, 320),
        PublishedRow("bms2", "0.05%", 11.8, 24),
        PublishedRow("mushroom", "0.5%", 135, 44),
        PublishedRow("chess", "50%", 37, 7.6),
        PublishedRow("connect", "50%", 110, 2.1),
    ),
)
TABLES = (TRUM_TABLE, PSM_INSERT_TABLE, PSM_DELETE_TABLE)

# The least speed-ups that the text claims: for a 10% batch (sections 6.1.4 and 6.2.4; section 5.3.1
# claims only a gain for TRUM), and for a threshold lowered by up to 20% (section 6.3).
LEAST_AT_TEN_PERCENT = {"TRUM": 1, "PSM+": 2, "PSM-": 5}
LEAST_FOR_LOWERED_THRESHOLD = 2
