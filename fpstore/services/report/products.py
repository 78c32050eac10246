"""Every product with its partners, whether or not the space stores any."""

from collections import defaultdict
from collections.abc import Mapping

import numpy as np

from fpstore.engine.arrays import Itemsets, offsets_of
from fpstore.engine.partners import best_partners
from fpstore.reports.report_data import Product
from fpstore.services.report.sales import Sales
from fpstore.services.state.serving import Relatives

PARTNERS = 10


def products(sales: Sales, labels: Mapping[str, str]) -> list[Product]:
    """Groups are paired only with groups: they are so common that they would fill every product's list."""
    groups = sales.groups & sales.ids.keys()
    partners = _partners_among(sales, sales.ids.keys() - groups) | _partners_among(sales, groups)
    return [
        Product(name, labels.get(name), sales.supports[item], partners.get(name, ()), name in groups)
        for name, item in sales.ids.items()
    ]


def _partners_among(sales: Sales, names: set[str]) -> dict[str, list[tuple[str, int]]]:
    if not names:
        return {}
    relatives = Relatives((name, group) for name in names for group in sales.groups_of.get(name, ()))
    found = best_partners(_only(sales, names), PARTNERS, relatives.among(sales.ids))
    partners: defaultdict[str, list[tuple[str, int]]] = defaultdict(list)
    for item, other, shared in zip(*(column.tolist() for column in found), strict=True):
        partners[sales.names[item]].append((sales.names[other], shared))
    return partners


def _only(sales: Sales, names: set[str]) -> Itemsets:
    """The baskets without their other items."""
    if len(names) == len(sales.ids):
        return sales.baskets
    kept = np.isin(sales.baskets.items, [sales.ids[name] for name in names])
    return Itemsets(sales.baskets.items[kept], offsets_of(kept)[sales.baskets.offsets])
