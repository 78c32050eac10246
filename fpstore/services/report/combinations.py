"""The shortlist's rows, each with its most confident rule."""

import math
from collections.abc import Iterator, Sequence
from fractions import Fraction
from itertools import islice

from fpstore.model.findings import Finding
from fpstore.reports.report_data import Combination, Names
from fpstore.services.report.sales import Sales

MAX_COMBINATIONS = 20_000


def combinations(sales: Sales, findings: Sequence[Finding], min_confidence: Fraction) -> list[Combination]:
    rows = _with_rules(sales, findings)
    confident = (row for row in rows if row.support >= min_confidence * row.antecedent_support)
    return list(islice(confident, MAX_COMBINATIONS))


def _with_rules(sales: Sales, findings: Sequence[Finding]) -> Iterator[Combination]:
    for start in range(0, len(findings), MAX_COMBINATIONS):
        some = findings[start : start + MAX_COMBINATIONS]
        antecedents = list({_without(row.items, item) for row in some for item in row.items})
        supports = dict(zip(antecedents, sales.count(antecedents)[:, 0].tolist(), strict=True))
        for row in some:
            rules = [(_without(row.items, item), item) for item in row.items]
            support, antecedent, consequent = min((supports[left], left, right) for left, right in rules)
            value = row.value if row.value is not None and math.isfinite(row.value) else None
            measures = row.expected, row.q_value, row.customers, value
            yield Combination((*antecedent, consequent), row.support, support, *measures)


def _without(items: Names, item: str) -> Names:
    return tuple(other for other in items if other != item)
