from datetime import datetime

import pytest

from fpstore.files import ReadOptions
from fpstore.model.errors import InputError

LINES = {"basket": "order", "item": "item"}
CLEAN = "Order,Item\n1,milk\n2,tea\n1,bread\n1,milk\n"


@pytest.mark.parametrize(
    "text",
    [
        CLEAN,
        CLEAN.replace(",", ";"),
        CLEAN.replace(",", "\t"),
        CLEAN.replace(",", " | "),
        CLEAN.replace("\n", ",\r\n"),
        CLEAN.replace("\n", "\n\n,\n"),
        CLEAN.replace("Order,Item", "\ufeff ORDER ,item"),
        "Sales, March\n\n" + CLEAN + "Total,\n",
        "# Exported: today, at noon\n" + CLEAN + CLEAN,
        '"Item","Order"\n"milk","1"\n"tea",2\n"bread",1\n',
        '"Order", "Item"\n1, "milk"\n2, "tea"\n1, "bread"\n',
        "Order;Item;Price, net\n1;milk;1,5\n2;tea;2,5\n1;bread;0,5\n",
    ],
)
def test_files_as_people_save_them(read, text):
    result = read(text, **LINES)
    assert (result.keys, result.baskets) == (["1", "2"], [["bread", "milk"], ["tea"]])


def test_line_numbers_hold_across_blocks_and_cells_of_several_lines(read, any_block_size):
    text = 'order,item,note\n1,a,"two\nlines, ""quoted""\n"\n\n,b,\n2,"c",\n3,\n1,d,"x"\n'
    result = read(text, **LINES)
    assert result.baskets == [["a", "d"], ["c"]]
    assert set(result.account[1:]) == {
        "skipped 1 line: empty (line 5)",
        "skipped 1 line: no order (line 6)",
        "skipped 1 line: no item (line 8)",
    }


def test_keys_of_several_columns_never_collide(read):
    text = "a,b,item\nx|y,z,1\nx,y|z,2\nx\\,|z,3\nx,y|z,4\n"
    assert sorted(read(text, basket=["a", "b"], item="item").baskets) == [["1"], ["2", "4"], ["3"]]


def test_quantities_drop_returns_however_they_are_written(read):
    quantities = ["2", "0.5", "1.234,5", "1\xa0000", "1e3", "-1", "\u22121", "(3)", "3-", "0,00", ""]
    text = "order;item;n\n" + "".join(f"1;{chr(97 + row)};{text}\n" for row, text in enumerate(quantities))
    result = read(text, **LINES, quantity="n")
    assert result.baskets == [list("abcde")]
    assert "skipped 5 lines: a quantity of 0 or less (line 7, line 8, line 9, ...)" in result.account


def test_the_commonest_label_over_all_files_names_a_code(read):
    header = "order,item,name\n"
    result = read(header + "1,7,damaged\n1,8,\n", header + "2,7,Mug\n3,7,Mug\n", **LINES, label="name")
    assert result.reading.labels == {"7": "Mug"}


@pytest.mark.parametrize(
    ("text", "options", "cause"),
    [
        ("order,name\n1,a\n", LINES, "no column matches --item 'item'; the header is: order, name"),
        ("order,item,item\n1,a,b\n", LINES, "several columns match --item"),
        (CLEAN, {"item": "item"}, "--basket COLUMN and --item COLUMN"),
        (CLEAN, {"layout": "lines"}, "the header is: Order, Item"),
        (CLEAN + "3,salt, fine\n", LINES, "line 6: 'fine' is beyond the header"),
        (CLEAN + "3,5.41E+12\n", LINES, "line 6: 5.41E+12 is a code that a spreadsheet has rounded"),
        ("order,item,n\n1,a,two\n", {**LINES, "quantity": "n"}, "line 2: the --quantity value 'two'"),
        ("order,item,t\n1,a,10:05\n", {**LINES, "time": "t"}, "line 2: the --time value '10:05'"),
        ("order,item,t\n1,a,2024-02-30\n", {**LINES, "time": "t"}, "is not a date"),
    ],
)
def test_faults_name_their_cause(refusal, text, options, cause):
    assert cause in refusal(text, **options)


def dated(*stamps):
    return "order,item,at\n" + "".join(f'{stamp.encode().hex()},a,"{stamp}"\n' for stamp in stamps)


@pytest.mark.parametrize(
    "stamp",
    [
        "2024-01-31 14:05",
        "2024-01-31T15:05:00+01:00",
        "2024-01-31 14:05:00 UTC",
        "2024/1/31 14:05",
        "31.01.2024 14:05",
        "31/01/24 09:05 -0500",
        "1/31/2024 2:05 PM",
        "31-Jan-24 14:05",
        "January 31, 2024, 2:05 pm",
        "2024年1月31日 14:05",
        "20240131140500",
        "1706709900",
        "1706709900000",
    ],
)
def test_spellings_of_one_time(read, stamp):
    assert read(dated(stamp), **LINES, time="at").times == [datetime(2024, 1, 31, 14, 5)]


def test_a_basket_has_its_earliest_time_from_a_date_and_a_time_column(read):
    text = "order,item,day,clock\n1,a,2024-01-31,10:00\n1,b,2024-01-31,9:30\n1,c,,\n2,a,,\n"
    assert read(text, **LINES, time=["day", "clock"]).times == [datetime(2024, 1, 31, 9, 30), None]


def test_a_later_file_settles_the_order_of_day_and_month(read, any_block_size):
    early = dated("01/02/2024", "03/02/2024")
    assert read(early, dated("13/02/2024"), **LINES, time="at").times[0] == datetime(2024, 2, 1)
    assert read(early, dated("02/13/2024"), **LINES, time="at").times[1] == datetime(2024, 3, 2)


def test_an_order_that_nothing_settles_is_asked_for(read, refusal):
    text = dated("01/01/2024", "01/02/2024")
    assert "line 3: '01/02/2024' can be read two ways; give --dates" in refusal(text, **LINES, time="at")
    assert read(text, **LINES, time="at", dates="month-first").times[1] == datetime(2024, 1, 2)


def test_mixed_orders_are_refused(refusal):
    assert "is month-first, but '13/01/2024'" in refusal(
        dated("13/01/2024", "01/13/2024"), **LINES, time="at"
    )
    assert "but --dates is month-first" in refusal(
        dated("13/01/2024"), **LINES, time="at", dates="month-first"
    )


@pytest.mark.parametrize(
    ("options", "named"),
    [
        ({"layout": "rows"}, "--layout"),
        ({"dates": "dmy"}, "--dates"),
        ({"encoding": "rot13"}, "--encoding"),
        ({"separator": "::"}, "--separator"),
        ({"quantity": "n"}, "--quantity"),
        ({"layout": "baskets", "item": "x"}, "--item"),
        ({"skip_rows": -1}, "--skip-rows"),
    ],
)
def test_wrong_options_are_refused(options, named):
    with pytest.raises(InputError, match=named):
        ReadOptions(**options)
