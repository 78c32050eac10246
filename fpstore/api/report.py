"""The part of `Store` that writes the HTML report."""

import os
from dataclasses import replace
from fractions import Fraction
from typing import Literal

from fpstore.api.base import StoreBase
from fpstore.model.errors import InputError
from fpstore.model.periods import check_unit
from fpstore.model.threshold import Share, parse_share


class Reporting(StoreBase):
    def report(
        self,
        path: str | os.PathLike[str],
        title: str | None = None,
        by: Literal["day", "week", "month"] | None = None,
        min_confidence: Share | None = None,
    ) -> None:
        """Write what sells together, each item's partners and what is rising or falling, as one HTML file.

        `by` is the period of the comparison and the trends; by default, what suits the data.
        `min_confidence` leaves out the combinations that have no rule so confident.
        """
        from fpstore.reports.html_report import write_report
        from fpstore.services.report.gather import gather

        unit, database = check_unit(by), self._context.database.path
        if database and os.path.exists(path) and database.samefile(path):
            raise InputError("the report would overwrite the database; name another file")
        confidence = Fraction(0)
        if min_confidence is not None:
            confidence = parse_share(min_confidence, "min_confidence", allow_zero=True)
        data = self._context.compute(lambda session, space: gather(session, space, unit, confidence))
        write_report(path, replace(data, title=title or data.title))
