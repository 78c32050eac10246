"""A user's type checker knows the options and the rows."""

import re
import subprocess
import sys
from pathlib import Path

import pytest

import fpstore

PROGRAM = """
import fpstore

store = fpstore.create("shop.db", min_support="1%", window="30d", partners=10)
store.set(target_patterns=500, max_size="off")
print(store.patterns("closed")[0].support, store.rules(min_lift=2)[0].lift, store.sync().winners[0].items)
fpstore.create("shop.db", min_suport="1%")  # wrong
fpstore.load("shop.db", "baskets.csv", baskett="order")  # wrong
fpstore.attach("shop.db", "lines", "order_id", "sku", joins=[])  # wrong
store.set(min_count="ten")  # wrong
store.patterns("closd")  # wrong
store.patterns()[0].suport  # wrong
store.rules(sort="lifft")  # wrong
store.recommend(["tea"])[0].iten  # wrong
store.shortlist()[0].q_valeu  # wrong
store.trend(["tea"], by="weak")  # wrong
store.sweep([10], inzert=[])  # wrong
fpstore.opn("shop.db")  # wrong
offers: fpstore.types.Listing[fpstore.types.Recommendation] = store.recommend(["tea"])
finding: fpstore.types.Finding = store.shortlist()[0]
partner: fpstore.types.Partner = store.shortlist()[0]  # wrong
"""


def test_mypy_flags_just_the_wrong_lines(tmp_path):
    (program := tmp_path / "program.py").write_text(PROGRAM)
    command = [sys.executable, "-m", "mypy", "--no-error-summary", "--follow-imports", "silent", program]
    told = subprocess.run(command, cwd=Path(__file__).parents[1], capture_output=True, text=True).stdout
    wrong = {number for number, line in enumerate(PROGRAM.splitlines(), 1) if line.endswith("# wrong")}
    assert set(map(int, re.findall(r"program\.py:(\d+): error", told))) == wrong, told


def test_a_wrong_option_is_an_input_error_in_pythons_spelling(sqlite):
    with fpstore.create(sqlite.target) as store:
        for call in (
            lambda: fpstore.create(sqlite.target, "other", min_suport="1%"),
            lambda: fpstore.load(sqlite.target, "baskets.csv", min_suport="1%"),
            lambda: fpstore.attach(sqlite.target, "lines", "order_id", "sku", min_suport="1%"),
            lambda: fpstore.PatternSpace(min_suport="1%"),
            lambda: store.set(min_suport="1%"),
            lambda: store.what_if(min_suport="1%"),
            lambda: store.trend(["a"], min_suport="1%"),
        ):
            with pytest.raises(fpstore.InputError, match="did you mean min_support"):
                call()
        for call in (lambda: store.sync(asof=1), lambda: store.patterns(topp=1), lambda: store.rules(topp=1)):
            with pytest.raises(fpstore.InputError, match="there is no option"):
                call()
