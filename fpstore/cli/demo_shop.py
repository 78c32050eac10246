"""The demo's made-up orders. As spring comes, soup gives way to iced tea with lemon cake."""

import random
from collections.abc import Iterator
from datetime import datetime, timedelta

_OPENING = datetime(2025, 1, 6, 8)
_DAYS, _ORDERS_A_DAY = 175, 60

_PRODUCTS = {
    "coffee": 0.25, "tea": 0.12, "croissant": 0.05, "bread": 0.15, "butter": 0.04, "jam": 0.04,
    "sandwich": 0.08, "juice": 0.06, "muffin": 0.06, "scone": 0.03, "cookie": 0.09, "salad": 0.05,
    "soup": 0.03, "roll": 0.04, "iced tea": 0.02, "lemon cake": 0.04,
}  # fmt: skip
_HABITS = {
    ("coffee", "croissant"): 0.13,
    ("bread", "butter"): 0.07,
    ("jam", "scone", "tea"): 0.05,
    ("juice", "sandwich"): 0.06,
    ("coffee", "muffin"): 0.03,
}


def _seasonal(day: int) -> dict[tuple[str, ...], float]:
    return {
        ("iced tea", "lemon cake"): 0.004 + 0.26 * max(0, (day - 91) / 84),
        ("roll", "soup"): 0.004 + 0.2 * max(0, (91 - day) / 91),
    }


def orders() -> Iterator[tuple[list[str], datetime]]:
    """Half a year of them, the same every time."""
    rng = random.Random(1)
    for day in range(_DAYS):
        chances = {(product,): chance for product, chance in _PRODUCTS.items()} | _HABITS | _seasonal(day)
        for number in range(_ORDERS_A_DAY):
            basket = {item for items, chance in chances.items() if rng.random() < chance for item in items}
            if basket:
                yield sorted(basket), _OPENING + timedelta(days=day, minutes=10 * number)
