"""The damped window, against a plain recount."""

import random
from datetime import UTC, datetime, timedelta

import pytest

import fpstore
from fpstore import InputError
from tests import oracle

START = datetime(2025, 1, 1, tzinfo=UTC)


@pytest.mark.parametrize("seed", range(4))
def test_damped_supports_equal_a_plain_recount(db, seed):
    rng = random.Random(seed)
    baskets = [["bag"] * (seed % 2) + rng.sample("abcdefg", rng.randint(1, 5)) for _ in range(90)]
    times = [START + timedelta(days=rng.randrange(40)) for _ in baskets]
    with fpstore.create(db.target, min_count=4) as store:
        store.insert(baskets, sync=True, occurred_at=times)
        for days, as_of in ((14, None), (5, START + timedelta(days=20)), (30, START + timedelta(days=60))):
            end = as_of or max(times)
            weights = [0.5 ** ((end - time).days / days) if time <= end else 0 for time in times]
            damped = {
                items: sum(w for w, basket in zip(weights, baskets, strict=True) if items <= set(basket))
                for items in oracle.frequent(baskets, 1)
            }
            heavy = {items for items, weight in damped.items() if weight >= 4}
            kinds = {
                "all": heavy,
                "closed": heavy & oracle.classes(baskets, 4).keys(),
                "maximal": {items for items in heavy if not any(items < other for other in heavy)},
            }
            for kind, expected in kinds.items():
                rows = store.patterns(kind, half_life=f"{days}d", as_of=as_of)
                assert rows and list(rows) == sorted(rows, key=lambda row: -row.damped_support)
                assert {frozenset(row.items): row.damped_support for row in rows} == pytest.approx(
                    {items: damped[items] for items in expected}
                )
                assert all(row.support == oracle.support(baskets, row.items) for row in rows)


def test_the_border_and_baskets_without_times_are_refused(sqlite):
    sqlite.sql("CREATE TABLE lines (receipt integer, product text)")
    sqlite.sql("INSERT INTO lines VALUES (1, 'a')")
    with fpstore.attach(sqlite.target, "lines", "receipt", "product", min_count=1) as store:
        for kind, message in (("closed", "needs baskets with times"), ("border", "kind must be")):
            with pytest.raises(InputError, match=message):
                store.patterns(kind, half_life="1d")
