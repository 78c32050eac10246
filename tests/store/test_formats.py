"""A store of each released format goes on working. `tests/fixtures/write.py` made them."""

import lzma
from fractions import Fraction
from pathlib import Path

import pytest

import fpstore
from tests import oracle
from tests.fixtures.write import FOLDER


@pytest.mark.parametrize("number", sorted(int(path.name[7]) for path in FOLDER.glob("*.sql.xz")))
def test_a_released_format_opens_syncs_and_verifies(db, number, caplog):
    data = lzma.decompress(
        (FOLDER / f"format-{number}.{'sqlite' if db.is_sqlite else 'sql'}.xz").read_bytes()
    )
    if db.is_sqlite:
        Path(db.target).write_bytes(data)
    else:
        db.sql(data.decode())
        db.close()  # The dump empties the search path.
    assert db.value("SELECT count(*) FROM fpstore_queue")
    assert db.value("SELECT min(version - snapshot_version) FROM fpstore_spaces") > 0
    old_ids = db.class_ids()

    with fpstore.open(db.target) as store:
        assert store.sync().inserted == 6
    assert "snapshot" not in caplog.text

    baskets = list(db.baskets().values())
    min_count = oracle.min_count_for(baskets, "5%")
    db.assert_exact(baskets, min_count)
    db.assert_exact(baskets[-50:], 4, "last")
    assert db.rules() == oracle.rules(baskets, min_count, Fraction(1, 2))
    kept = {items: class_id for items, class_id in db.class_ids().items() if items in old_ids}
    assert kept and kept.items() <= old_ids.items()
    for space in ("default", "last"):
        with fpstore.open(db.target, space) as store:
            assert store.verify().problems == ()
