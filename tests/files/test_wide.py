import pytest


@pytest.mark.parametrize(
    "text",
    [
        "milk,tea\n1,0\n0,0\n1,1\n",
        "milk;tea\nTRUE;False\nfalse;false\n1.0;1\n",
        ",milk,tea\n0,True,False\n1,False,False\n2,True,True\n",
        "Survey,\n,\nmilk,tea\n1,0\n0,0\n\n1,1\n",
    ],
)
def test_onehot_needs_no_options_and_a_row_of_zeros_is_an_empty_basket(read, text):
    assert read(text).baskets == [["milk"], [], ["milk", "tea"]]


def test_onehot_with_a_key_a_time_and_an_ignored_column(read):
    text = "id,day,shop,milk,tea\n7,2024-01-31,north,x,\n8,2024-02-01,south,no,yes\n"
    result = read(text, layout="onehot", basket="id", time="day", ignore="shop")
    assert (result.keys, result.baskets) == (["7", "8"], [["milk"], ["tea"]])
    assert [time.day for time in result.times] == [31, 1]


def test_a_table_gives_column_equals_value(read):
    result = read("colour,size\nred,007\n,NA\nblue,?\n", layout="table", exclude="size=?")
    assert result.baskets == [["colour=red", "size=007"], ["size=NA"], ["colour=blue"]]


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("id,milk\n1,1\n2,0\n", "line 3: the column 'id' holds '2'"),
        ("milk,milk\n1,0\n", "2 columns are named 'milk'"),
        ("milk,tea\n1,0\n1\n", "line 3: the row has 1 of the header's 2 columns"),
        ("milk,,tea\n1,1,\n1,,0\n", "line 2: '1' is in a column that has no name"),
    ],
)
def test_faults_name_their_cause(refusal, text, cause):
    assert cause in refusal(text, layout="onehot")
