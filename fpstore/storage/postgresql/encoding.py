"""PostgreSQL: itemsets are text arrays, and supports are 32-bit little-endian integers."""

from collections.abc import Iterable, Iterator
from typing import Any

from fpstore.model.patterns import Items
from fpstore.storage.encoding import Encoding


def array_literal(values: Iterable[Any]) -> str:
    """An array literal, whose type the server infers. The driver's own takes ten times as long."""
    return "{" + ",".join(str(v) if isinstance(v, int) else _quote(v) for v in values) + "}"


def _quote(text: str) -> str:
    return '"' + text.replace("\\", "\\\\").replace('"', '\\"') + '"'


class PostgresqlEncoding(Encoding):
    brackets = "{}"

    def encode_counts(self, pages: Any) -> list[bytes]:
        return pages.astype("<i4").view(f"V{4 * pages.shape[1]}").ravel().tolist()

    def quote_item(self, item: str) -> bytes:
        return _quote(item).encode()

    def basket_literals(self, baskets: list[list[str]]) -> list[str]:
        escaped = (
            "\0".join(basket).replace("\\", "\\\\").replace('"', '\\"').replace("\0", '","')
            for basket in baskets
        )
        return [f'{{"{items}"}}' if basket else "{}" for basket, items in zip(baskets, escaped, strict=True)]

    def parse_items(self, values: Iterable[Any]) -> Iterator[Items]:
        return map(tuple, values)
