"""Generated shops with heavy-tailed basket sizes, popularity and loyalty."""

from typing import NamedTuple

import numpy as np
import pandas

import fpstore


class Sale(NamedTuple):
    customer: int
    items: set[str]


def independent_sales(seed, count=4000, item_count=40, customers=400, typical_size=3.0, tastes=False):
    """Items are drawn by popularity alone; with `tastes`, each customer has a few of their own."""
    rng = np.random.default_rng(seed)
    loyalty = rng.lognormal(0, 1.2, customers)
    buyers = rng.choice(customers, count, p=loyalty / loyalty.sum())
    sizes = np.ceil(rng.lognormal(np.log(typical_size), 0.9, count)).astype(int)
    popularity = np.tile(1 / np.arange(2, item_count + 2), (customers, 1))
    if tastes:
        popularity *= np.where(rng.random(popularity.shape) < 0.05, 20, 1)
    # An exponential race draws without replacement.
    orders = np.argsort(rng.exponential(size=(count, item_count)) / popularity[buyers])
    return [
        Sale(buyer, {f"i{item}" for item in order[:size]})
        for buyer, order, size in zip(buyers.tolist(), orders.tolist(), sizes.tolist(), strict=True)
    ]


def plant(sales, items, share, seed):
    for sale, draw in zip(sales, np.random.default_rng(seed).random(len(sales)), strict=True):
        if draw < share:
            sale.items.update(items)


def loaded(target, sales, customers=True, columns=None, **options):
    """A store of the sales. `columns` has a function of (place, sale, item) for each further column."""
    columns = columns or {}
    lines = [
        (place, item, sale.customer, *(cell(place, sale, item) for cell in columns.values()))
        for place, sale in enumerate(sales)
        for item in sorted(sale.items)
    ]
    frame = pandas.DataFrame(lines, columns=["basket", "item", "buyer", *columns])
    chosen = {"customer": "buyer"} if customers else {}
    return fpstore.load(target, frame, basket="basket", item="item", **chosen, **options)
