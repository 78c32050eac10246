"""What all parts of `Store` share."""

from collections.abc import Iterable
from datetime import datetime
from typing import Self

from fpstore.model.source import Source
from fpstore.model.times import Moment, parse_moment
from fpstore.services.handle import Handle
from fpstore.services.warm import Warm

Basket = Iterable[str | int | None]


def optional_moment(value: Moment | None, name: str) -> datetime | None:
    return None if value is None else parse_moment(value, name)


class StoreBase:
    def __init__(self, handle: Handle) -> None:
        self._handle = handle
        self._warm = Warm()

    def close(self) -> None:
        self._handle.workspace = None
        self._warm = Warm()
        self._handle.database.close()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def __repr__(self) -> str:
        return f"<Store: space {self.space!r} in {self._handle.database.name}>"

    @property
    def space(self) -> str:
        return self._handle.space_name

    @property
    def _source(self) -> Source:
        return self._handle.database.memo["source"]
