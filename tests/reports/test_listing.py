import math
import sys

import polars as pl
import pytest

from fpstore.analysis.rule_query import Rule
from fpstore.model.errors import FpstoreError
from fpstore.model.listing import ItemsetListing, Listing
from fpstore.model.patterns import EquivalenceClass, Itemset
from tests.analysis.examples import index_of, rules_of

ROWS = [Itemset(("a", "b"), 2), Itemset((), 4)]


def test_a_listing_is_a_read_only_sequence_equal_to_a_list():
    listing = ItemsetListing(Itemset, iter(ROWS), 4)
    assert listing == ROWS
    assert listing != ROWS[::-1]
    assert listing[-1] is ROWS[-1]
    assert listing[:1].to_mlxtend().values.tolist() == [[0.5, frozenset("ab")]]
    with pytest.raises(TypeError):
        listing[0] = ROWS[1]


def test_an_empty_listing_keeps_its_columns_and_their_types():
    rules = rules_of(index_of("a b c", 2))
    assert rules == []
    assert tuple(rules.to_pandas()) == tuple(rules.to_polars().columns) == Rule._fields
    assert (rules.to_pandas().dtypes["support"], rules.to_polars().schema["lift"]) == ("int64", pl.Float64)
    assert rules.to_mlxtend().shape == (0, 14)
    assert repr(rules).startswith("antecedent  consequent")


def test_frames_keep_itemsets_and_infinite_values():
    rules = rules_of(index_of("ab ab a c", 2), consequent=["a"])
    columns = ["antecedent", "consequent", "conviction"]
    assert rules.to_pandas()[columns].values.tolist() == [[("b",), "a", math.inf]]
    assert rules.to_polars()[columns].rows() == [(["b"], "a", math.inf)]


def test_polars_takes_nested_and_empty_itemsets():
    classes = [EquivalenceClass(("u",), ((),), 4), EquivalenceClass(("a", "u"), (("a",),), 2)]
    assert Listing(EquivalenceClass, classes).to_polars().rows() == [
        (["u"], [[]], 4),
        (["a", "u"], [["a"]], 2),
    ]
    assert Listing(Itemset, ROWS[::-1]).to_polars()["items"].to_list() == [[], ["a", "b"]]


def test_a_one_item_consequent_is_not_split_into_letters_for_mlxtend():
    frame = rules_of(index_of([["tea", "jam"], ["tea"]], 1), antecedent=["jam"]).to_mlxtend()
    assert frame["consequents"].tolist() == [frozenset(["tea"])]


def test_a_missing_frame_library_is_named(monkeypatch):
    monkeypatch.setitem(sys.modules, "polars", None)
    with pytest.raises(FpstoreError, match="pip install polars"):
        Listing(Itemset).to_polars()


def test_repr_is_a_short_table():
    assert repr(Listing(Itemset, ROWS)).splitlines() == [
        "items  support",
        "-----  -------",
        "a, b         2",
        "{}           4",
        "(2 rows)",
    ]
    assert repr(Listing(Itemset, ROWS * 600)).splitlines()[22:] == ["(first 20 of 1,200 rows)"]


def test_html_is_escaped():
    page = Listing(Itemset, [Itemset(("<b>&",), 1)])._repr_html_()
    assert "<td>&lt;b&gt;&amp;</td><td>1</td>" in page
