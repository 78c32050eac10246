"""Everything that a space's report shows, read in one transaction."""

from fractions import Fraction

from fpstore.model.findings import ShortlistQuery
from fpstore.model.settings import DEFAULT_SPACE
from fpstore.reports.report_data import Names, ReportData
from fpstore.services.findings.associations import FEWEST_BASKETS
from fpstore.services.findings.shortlist import shortlist
from fpstore.services.report.change import movers, period_total, trends
from fpstore.services.report.combinations import combinations
from fpstore.services.report.periods import suitable_unit, trend_periods, whole_periods, without_stamps
from fpstore.services.report.products import products
from fpstore.services.report.sales import Sales
from fpstore.services.state.gc_tuning import seldom_collecting
from fpstore.services.timeline.periods import Calendar
from fpstore.services.timeline.trends import Trend
from fpstore.storage.session import Session
from fpstore.storage.tables.chronology import UNDATED
from fpstore.storage.tables.labels import read_labels
from fpstore.storage.tables.spaces import Space


@seldom_collecting()
def gather(session: Session, space: Space, unit: str | None, min_confidence: Fraction) -> ReportData:
    name = None if space.name == DEFAULT_SPACE else space.name
    if not space.transactions:
        return ReportData(space=name)
    found = shortlist(session, space, ShortlistQuery(top=None, rows_per_item=None))
    sales = Sales(session, space)
    catalogue = products(sales, read_labels(session, space))
    listed = combinations(sales, found, min_confidence)

    is_attached = session.known.source and session.known.source.is_attached
    times = sales.stored.times if is_attached else without_stamps(sales.stored.times)
    calendar = Calendar(session, space, sales.stored._replace(times=times))
    unit = unit or suitable_unit(calendar)
    compared, moved = whole_periods(calendar, unit, 2), None
    if len(compared) == 2:
        kinds: dict[str, list[Names]] = {
            "products": [(each.item,) for each in catalogue if not each.is_group],
            "groups": [(each.item,) for each in catalogue if each.is_group],
            "combinations": [row.items for row in listed],
        }
        moved = movers(session, space, calendar, (compared[0], compared[1]), kinds)
    periods = trend_periods(calendar, unit, compared)
    any_trend = (
        Trend(session, space, calendar, [catalogue[0].item], space.settings.threshold) if catalogue else None
    )
    return ReportData(
        space=name,
        transactions=space.transactions,
        min_count=max(space.min_count, FEWEST_BASKETS),
        extent=calendar.extent,
        undated=calendar.counts[UNDATED],
        by_customer=found.has_customers,
        products=catalogue,
        combinations=listed,
        total_combinations=len(found),
        min_confidence=min_confidence,
        unit=unit,
        spanning_share=any_trend.spanning_share(unit) if any_trend and periods else 0,
        periods=[period_total(calendar, period) for period in periods],
        trends=trends(sales, calendar, periods, moved.itemsets if moved else ()),
        movers=moved,
    )
