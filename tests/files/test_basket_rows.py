import pytest

from fpstore.model.baskets import MAX_BASKET_ITEMS, MAX_ITEM_LENGTH


@pytest.mark.parametrize(
    ("text", "baskets"),
    [
        ("a,b,\na,,\nb ,a,\n", [["a", "b"], ["a"], ["a", "b"]]),
        ("milk,bread\nmilk,tea", [["bread", "milk"], ["milk", "tea"]]),
        ("milk,bread\negg,tea\n", [["bread", "milk"], ["egg", "tea"]]),
        ("whole milk,rye bread\nwhole milk\n", [["rye bread", "whole milk"], ["whole milk"]]),
        ("whole milk\nrye bread\n", [["whole milk"], ["rye bread"]]),
        ("007,NA\n7,NA\n007,null\n", [["007", "NA"], ["7", "NA"], ["007", "null"]]),
        ("a,a,b\n", [["a", "b"]]),
        ("1 2 3 \n 2\t3\n", [["1", "2", "3"], ["2", "3"]]),
        ("2 3\n0 1\n0 1\n", [["2", "3"], ["0", "1"], ["0", "1"]]),
        ("\ufeffa;b\r\n\r\n;\r\n\0a\xa0;c\r", [["a", "b"], ["a", "c"]]),
        ("a, b\tc\nc\td\n", [["a, b", "c"], ["c", "d"]]),
        ('"a,b", "say ""c"""\n12" pizza\n', [["a,b", 'say "c"'], ['12" pizza']]),
        ("caf\xe9 noir,cafe\u0301\xa0noir\n", [["caf\xe9 noir"]]),
        ("#sale,@shop\n#sale\n", [["#sale", "@shop"], ["#sale"]]),
        ("sep=;\na,b;c\n", [["a,b", "c"]]),
        ("Item 1,Item 2\nmilk,tea\nmilk,\n", [["milk", "tea"], ["milk"]]),
        ("item1,item2\nitem3\n", [["item1", "item2"], ["item3"]]),
        ("@ITEM=1=red apple\n@ITEM=2=a=b\n1 2\n% note\n1 3\n", [["a=b", "red apple"], ["3", "red apple"]]),
        ("", []),
    ],
)
def test_loads_with_no_options(read, text, baskets):
    assert read(text).baskets == baskets


def test_words_are_split_at_spaces_outside_csv_files_and_the_account_says_so(read):
    result = read("milk tea\nmilk\n", name="data.txt")
    assert result.baskets == [["milk", "tea"], ["milk"]]
    assert "--separator comma" in result.account[-1]


@pytest.mark.parametrize(
    ("text", "advice"),
    [
        ("Order,Product\n1,milk\n", "--basket Order --item Product"),
        ("Bon;Ware\n1;Milch\n1;Tee\n", "the header: Bon, Ware"),
        ("Sales\n\nBon,Ware\n1,Milch\n1,Tee\n", "the header: Bon, Ware"),
        ("who,what\nann,milk\nann,tea\nbob,milk\n", "the header: who, what"),
        ("colour,size\nred,S\nblue,M\nred,M\n", "--layout table"),
        ("milk,tea\nyes,no\nno,no\n", "--layout onehot"),
        ("nr,milk,tea\n7,1,0\n8,0,1\n", "--layout onehot --ignore nr"),
        ("1,milk\n1,tea\n2,milk\n", "--basket 1 --item 2"),
        ("T1,milk,tea\nT2,milk\nT3,tea,egg\n", "--layout baskets --ignore 1"),
        ("".join(f"{line // 3} {line % 7 + 50}\n" for line in range(30)), "--basket 1 --item 2"),
        ("0,1,1\n1,0,0\n1,1,0\n", "--layout onehot --no-header"),
        ("March sales\n\na,b\na,c\n", "--skip-rows 1"),
        ('"a,b"\n"a,c"\n', "--item-separator comma"),
    ],
)
def test_what_is_not_baskets_is_refused_unless_the_user_insists(read, refusal, text, advice):
    assert advice in refusal(text)
    assert read(text, layout="baskets").baskets


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("a,b;c\nd;e,f\n", "--separator"),
        ("1 2\n3 4\nTotal 2\n", "line 3: 'Total'"),
        ('a,b\n"c,d\ne,f\n', "line 2: a quote is never closed"),
        ('a,b\nc,"d\ne,"f"\n', "line 2: a quote is never closed"),
        ('a,b\nc,"d', "line 2: a quote is never closed"),
        ("a\n\n" + "x" * (MAX_ITEM_LENGTH + 1), "line 3: the item"),
        ("abc\nd\0e\n", "line 2: the item"),
        ("a,b\n" + ",".join(map(str, range(MAX_BASKET_ITEMS + 1))), "line 2: a basket has 10,001 items"),
        ("a\n" + "x" * 8_000_000, "line 2: the line is longer"),
    ],
    ids=lambda value: value[:20],
)
def test_faults_name_their_place(refusal, text, cause):
    assert cause in refusal(text)


def test_sequences_are_not_mined_as_baskets(refusal):
    assert "'-1'" in refusal("1 2 -1 3 -1 -2\n", name="data.txt")


def test_the_account_lists_what_was_skipped(read):
    result = read("Title\na,b\n\nbag\na,bag\n", skip_rows=1, exclude=["bag", "Box"])
    assert result.baskets == [["a", "b"], ["a"]]
    assert result.account == [
        "read 5 lines",
        "skipped 1 line: --skip-rows (line 1)",
        "skipped 1 line: empty (line 3)",
        "skipped 1 line: only excluded items (line 4)",
        "--exclude 'Box' matched no item",
    ]
