"""`Timeline.report`'s way to the report, until `Store` has `Reporting`."""

from fractions import Fraction

from fpstore.reports.report_data import ReportData
from fpstore.services.report import gather as report
from fpstore.services.state.context import Context
from fpstore.storage.session import Session
from fpstore.storage.tables.spaces import Space


def gather(
    context: Context, session: Session, space: Space, unit: str | None, min_confidence: Fraction | None
) -> ReportData:
    return report.gather(session, space, unit, min_confidence or Fraction(0))
