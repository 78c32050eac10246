"""TRUM and IM in plain Python, to be read beside the papers. The store never uses them.

They share no mining code with the engine, which makes them second opinions on its results.

- TRUM: Feng, PhD thesis on frequent pattern space maintenance (2009), chapter 5.
- IM: Ma, Tong, Tang and Yang, "Efficient Incremental Maintenance of Frequent Patterns with FP-Tree" (2004).

Comments that start with "Repair" mark where the printed text gives wrong results.
"""

from fpstore.reference.im import IM
from fpstore.reference.trum import TRUM

__all__ = ["IM", "TRUM"]
