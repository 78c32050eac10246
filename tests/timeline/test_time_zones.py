"""Days, weeks and months are those of the store's time zone."""

import random
from collections import Counter
from datetime import UTC, datetime, timedelta
from zoneinfo import ZoneInfo

import numpy as np
import pandas
import pytest

import fpstore
from fpstore.model.times import to_micros
from fpstore.storage.tables.block_format import NO_TIME
from fpstore.storage.tables.chronology import UNDATED, days_of


@pytest.mark.parametrize(
    "name", ["America/Los_Angeles", "America/Sao_Paulo", "America/Havana", "Pacific/Apia", "Asia/Kathmandu"]
)
def test_days_agree_with_the_calendar_where_clocks_skip_or_repeat_midnight(name):
    zone, start = ZoneInfo(name), datetime(2011, 1, 1, tzinfo=UTC)
    moments = [start + timedelta(minutes=15 * n, microseconds=-(n % 3 == 0)) for n in range(40_000)]
    days = days_of(np.array([NO_TIME, *map(to_micros, moments)]), zone)
    assert days.tolist() == [UNDATED, *(moment.astimezone(zone).toordinal() for moment in moments)]


def test_periods_and_given_times_are_local(db):
    zone, rng = ZoneInfo("America/Los_Angeles"), random.Random(0)
    times = [datetime(2025, 3, 7, 8, tzinfo=UTC) + timedelta(hours=rng.randrange(119)) for _ in range(200)]
    frame = pandas.DataFrame({"id": range(200), "item": "tea", "at": [time.isoformat() for time in times]})
    by_day = Counter(time.astimezone(zone).date().isoformat() for time in times)
    options = {"basket": "id", "item": "item", "time": "at", "time_zone": zone.key, "min_count": 1}
    with fpstore.load(db.target, frame, **options) as store:
        assert {row.period: row.support for row in store.trend(["tea"], "day")} == by_day
        assert [step.period for step in store.walk("day")] == sorted(by_day, reverse=True)
        [row] = store.compare("2025-03-08", "2025-03-09")
        assert (row.old_support, row.new_support) == (by_day["2025-03-08"], by_day["2025-03-09"])
        assert store.what_if(delete_between=("2025-03-09", "2025-03-10")).deleted == by_day["2025-03-09"]
        # The 9th has 23 hours, so the first window starts at a local midnight and the second does not.
        for window, is_cut in (("95h", False), ("90h", True)):
            store.set(window=window, as_of="2025-03-12")
            first = store.trend(["tea"], "day")[0]
            assert (first.period, first.partial) == ("2025-03-08", is_cut)


def test_a_trend_says_when_baskets_span_periods(db, command):
    db.sql("CREATE TABLE lines (member integer, product text, day date)")
    db.sql("INSERT INTO lines VALUES (1, 'a', '2025-01-05'), (1, 'b', '2025-01-20'), (2, 'a', '2025-02-01')")
    fpstore.attach(db.target, "lines", "member", "product", "day", min_count=1).close()
    assert "about 50% of the baskets" in command("trend", db.target, "a", "--by", "week").err
    assert "first line" not in command("trend", db.target, "a", "--by", "month").err


def test_loaded_histories_span_periods_too(db, caplog):
    frame = pandas.DataFrame({"member": [1, 1], "item": ["a", "b"], "day": ["2025-01-05", "2025-03-20"]})
    with fpstore.load(db.target, frame, basket="member", item="item", time="day", min_count=1) as store:
        assert [(row.period, row.support) for row in store.trend(["b"], "month")] == [("2025-01", 1)]
    assert "dated by its first line" in caplog.text
