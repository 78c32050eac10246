import tarfile
from collections import defaultdict
from datetime import timedelta
from fractions import Fraction

import fpstore
from fpstore.files import Reading, ReadOptions


def rules_of(supports, min_count):
    """(antecedent, consequent) at a confidence of 20%."""
    return {
        (antecedent, item)
        for items, support in supports.items()
        for item in items
        if (antecedent := tuple(other for other in items if other != item))
        and support >= min_count
        and Fraction(support, supports[antecedent]) >= Fraction(1, 5)
    }


def test_the_bakery_in_february_and_march(db, data_folder):
    columns = {"basket": "Transaction", "item": "Item", "exclude": "NONE", "time": ["Date", "Time"]}
    path = data_folder / "real/BreadBasket_DMS.csv"
    with fpstore.load(db.target, path, min_support="1%", **columns) as store:
        found = store.compare("2017-02", "2017-03")
        assert store.compare("2017-03", "2017-04").new.partial
    assert (found.old.transactions, found.new.transactions, found.warnings) == (1630, 1764, [])
    rows = {row.items: row for row in found}
    alfajores, muffin = rows["Alfajores", "Coffee"], rows["Coffee", "Muffin"]
    assert (alfajores.old_support, alfajores.new_support, alfajores.verdict) == (56, 7, "fading")
    assert (muffin.old_support, muffin.new_support, muffin.verdict) == (8, 36, "emerging")
    february = rules_of({row.items: row.old_support for row in found}, found.old.min_count)
    march = rules_of({row.items: row.new_support for row in found}, found.new.min_count)
    p_values = [rows[tuple(sorted((*antecedent, item)))].p_value for antecedent, item in february ^ march]
    assert (len(p_values), sum(p > 0.05 for p in p_values)) == (23, 18)


def test_online_retail_day_by_day_in_a_window_of_30_days(db, data_folder, tmp_path):
    with tarfile.open(data_folder / "real/online_retail_by_day.tar.xz") as archive:
        archive.extractall(tmp_path, filter="data")
    options = ReadOptions(basket="InvoiceNo", item="StockCode", time="InvoiceDate")
    invoices, times, days = defaultdict(list), {}, defaultdict(list)
    for chunk in Reading(sorted(tmp_path.glob("*/*.csv")), options):
        for key, items, time in zip(chunk.keys, chunk.items, chunk.times, strict=True):
            invoices[key] += items
            times.setdefault(key, time)
    for key, time in times.items():
        days[time.date()].append(key)

    with fpstore.create(db.target, min_count=40, window="30d") as store:
        for day, keys in sorted(days.items()):
            store.insert([invoices[key] for key in keys], occurred_at=[times[key] for key in keys])
            changes = store.sync(as_of=day + timedelta(days=1))
            in_window = sum(len(days.get(day - timedelta(days=back), ())) for back in range(30))
            assert changes.transactions == in_window
        assert changes.classes > 100
        assert store.verify().problems == ()
    assert db.value("SELECT count(*) FROM transactions") == 25_900
