"""SQLite: itemsets are JSON, and supports are digits of one width, which plain SQL can read."""

from collections.abc import Iterable, Iterator
from typing import Any

import orjson

from fpstore.model.patterns import Items
from fpstore.storage.encoding import Encoding


class SqliteEncoding(Encoding):
    brackets = "[]"

    def encode_counts(self, pages: Any) -> list[bytes]:
        import numpy as np

        width = len(str(pages.max()))
        digits = np.empty((*pages.shape, width), np.uint8)
        for place in range(width - 1, -1, -1):
            tens = pages // 10
            digits[..., place] = pages - tens * 10 + ord("0")
            pages = tens
        return digits.reshape(len(digits), -1).view(f"V{digits[0].size}").ravel().tolist()

    def quote_item(self, item: str) -> bytes:
        return orjson.dumps(item)

    def basket_literals(self, baskets: list[list[str]]) -> list[str]:
        return list(map(bytes.decode, map(orjson.dumps, baskets)))

    def parse_items(self, values: Iterable[Any]) -> Iterator[Items]:
        return map(tuple, map(orjson.loads, values))
