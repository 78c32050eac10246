"""One HTML file that holds its own styles, scripts and data, and so works offline.

The first screen and the movers are plain HTML, since a mail app's preview runs no script. The catalogue
and the combinations can be long, so they go in as JSON, and the scripts draw the rows that are asked for.
"""

import math
import os
from collections.abc import Sequence
from datetime import date
from functools import partial
from pathlib import Path

import orjson

from fpstore.model.errors import InputError
from fpstore.model.text import visible_text
from fpstore.model.wording import counted, percent
from fpstore.reports.report_data import Combination, ReportData

_HIGHLIGHTS = 3


def write_report(path: str | os.PathLike[str], data: ReportData) -> None:
    page = _render(data)
    try:
        Path(path).write_text(page, encoding="utf-8")
    except OSError as error:
        raise InputError(f"cannot write the report to {visible_text(path)}: {error.strerror}") from error


def _render(data: ReportData) -> str:
    from jinja2 import Environment, PackageLoader, StrictUndefined

    environment = Environment(
        loader=PackageLoader("fpstore.reports"),
        autoescape=True,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    environment.filters |= {
        "count": "{:,}".format,
        "counted": counted,
        "day": _day,
        "period": partial(_period_name, unit=data.unit),
        "setting": percent,
        "share": partial(percent, rounded=True),
        "sureness": _sureness,
        "visible": visible_text,
        "whole": _whole,
    }
    names = {product.item: _name_and_code(product.item, product.label) for product in data.products}
    return environment.get_template("report.html").render(
        data=data,
        names=names,
        highlights=_highlights(data.combinations),
        has_value=any(row.value is not None for row in data.combinations),
        # In a script element only "<" can start markup.
        json=orjson.dumps(_script_data(data, names)).decode().replace("<", "\\u003c"),
    )


def _name_and_code(item: str, label: str | None) -> tuple[str, str]:
    """The code stays beside a label, since labels need not be unique."""
    if label and label.strip() and label != item:
        return visible_text(label), visible_text(item)
    return visible_text(item), ""


def _highlights(combinations: Sequence[Combination]) -> list[Combination]:
    """The first that have no product in common, so that one range does not fill the first screen."""
    chosen: list[Combination] = []
    for row in combinations:
        if len(chosen) < _HIGHLIGHTS and all(set(row.items).isdisjoint(other.items) for other in chosen):
            chosen.append(row)
    return chosen


def _script_data(data: ReportData, names: dict[str, tuple[str, str]]) -> dict[str, object]:
    """Rows as arrays, and products by their places, to keep the file small. `common.js` unpacks them."""
    place = {item: number for number, item in enumerate(names)}
    return {
        "baskets": data.transactions,
        "unit": data.unit,
        "periods": [
            (_period_name(period.first, data.unit), period.transactions, period.partial)
            for period in data.periods
        ],
        "products": [
            (
                *names[product.item],
                product.support,
                [place[partner] for partner, _ in product.partners],
                [shared for _, shared in product.partners],
                data.trends.get((product.item,), 0),
                int(product.is_group),
            )
            for product in data.products
        ],
        "combinations": [
            (
                [place[item] for item in row.items],
                row.support,
                row.antecedent_support,
                float(f"{row.expected:.7g}"),
                float(f"{row.q_value:.3g}"),
                _sureness(row.q_value),
                row.customers,
                None if row.value is None else round(row.value, 2),
            )
            for row in data.combinations
        ],
    }


def _whole(number: float) -> int:
    """Halves go up, as in the scripts."""
    return math.floor(number + 0.5)


def _sureness(q_value: float) -> str:
    return "Very sure" if q_value <= 0.001 else "Sure" if q_value <= 0.01 else "Fairly sure"


def _day(day: date) -> str:
    return f"{day.day} {day:%b} {day.year}"


def _period_name(first: date, unit: str) -> str:
    if unit == "month":
        return f"{first:%b} {first.year}"
    return f"week of {_day(first)}" if unit == "week" else _day(first)
