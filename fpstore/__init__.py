"""Frequent patterns that live in your database and stay exact."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

from fpstore.model.errors import FpstoreError, InputError, PatternLimitError, StoreError

if TYPE_CHECKING:
    from fpstore import reference, types
    from fpstore.api.attach import attach
    from fpstore.api.space import PatternSpace
    from fpstore.api.store import Store, create, load, open, spaces
    from fpstore.storage.migrate import include_name

# Imported on first use, so that a command loads only the libraries that it needs.
_HOMES = {
    "PatternSpace": "fpstore.api.space",
    "Store": "fpstore.api.store",
    "attach": "fpstore.api.attach",
    "create": "fpstore.api.store",
    "load": "fpstore.api.store",
    "open": "fpstore.api.store",
    "spaces": "fpstore.api.store",
    "include_name": "fpstore.storage.migrate",
}

__all__ = [
    "FpstoreError",
    "InputError",
    "PatternLimitError",
    "PatternSpace",
    "Store",
    "StoreError",
    "attach",
    "create",
    "include_name",
    "load",
    "open",
    "reference",
    "spaces",
    "types",
]


def _imported(name: str) -> Any:
    if name in ("reference", "types"):
        return import_module(f"fpstore.{name}")
    if name not in _HOMES:
        raise AttributeError(f"module 'fpstore' has no attribute {name!r}")
    return getattr(import_module(_HOMES[name]), name)


# Hidden from type checkers, which would take any name for one of ours.
if not TYPE_CHECKING:
    __getattr__ = _imported
