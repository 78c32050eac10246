"""Users' files and data frames, read as baskets. Importing this package loads no array library."""

from fpstore.files.account import Account
from fpstore.files.options import DATE_ORDERS, LAYOUTS, ReadOptions
from fpstore.files.reading import Reading, is_frame

__all__ = ["DATE_ORDERS", "LAYOUTS", "Account", "ReadOptions", "Reading", "is_frame"]
