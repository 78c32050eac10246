"""What all parts of `Store` share."""

from collections.abc import Iterable
from datetime import datetime
from types import FunctionType
from typing import Self

from fpstore.model.options import refusing_unknown_options
from fpstore.model.source import Source
from fpstore.model.times import Moment, parse_moment
from fpstore.services.query.cache import Cache
from fpstore.services.state.context import Context

Basket = Iterable[str | int | None]


class StoreBase:
    def __init_subclass__(cls) -> None:
        for name, member in list(vars(cls).items()):
            if isinstance(member, FunctionType) and not name.startswith("_"):
                setattr(cls, name, refusing_unknown_options(member))

    def __init__(self, context: Context) -> None:
        self._context = context
        self._cache = Cache()

    def close(self) -> None:
        self._context.keep(None)
        self._cache = Cache()
        self._context.database.close()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def __repr__(self) -> str:
        return f"<Store: space {self.space!r} in {self._context.database.name}>"

    @property
    def space(self) -> str:
        return self._context.space_name

    @property
    def _source(self) -> Source:
        return self._context.source

    def _moment(self, value: Moment | None, name: str = "as_of") -> datetime | None:
        """A time without an offset is in the store's zone."""
        return None if value is None else parse_moment(value, name, self._source.time_zone)
