"""How a database spells itemsets and pages of supports."""

from abc import ABC, abstractmethod
from collections.abc import Iterable, Iterator
from typing import Any, ClassVar

from fpstore.model.patterns import Items


class Encoding(ABC):
    # What stands around an itemset's literal.
    brackets: ClassVar[str]

    @abstractmethod
    def quote_item(self, item: str) -> bytes: ...

    @abstractmethod
    def basket_literals(self, baskets: list[list[str]]) -> list[str]: ...

    @abstractmethod
    def parse_items(self, values: Iterable[Any]) -> Iterator[Items]:
        """The values of an itemset column as tuples."""

    @abstractmethod
    def encode_counts(self, pages: Any) -> list[bytes]:
        """Each row of an int32 array as the blob that the views' `count` macro reads."""
