"""Users' files and data frames, read as baskets. Importing this package loads no array library.

A source is opened as a grid of text cells (`sources`). Its first rows settle how it is read, or what
to ask (`settle`). Its rows become parts of baskets (`rows`), which wait until all are read (`spool`).
"""

from fpstore.files.account import Account
from fpstore.files.options import CHOICES, LoadOptions, ReadingOptions, ReadOptions, Sources
from fpstore.files.reading import Reading

__all__ = ["CHOICES", "Account", "LoadOptions", "ReadOptions", "Reading", "ReadingOptions", "Sources"]
