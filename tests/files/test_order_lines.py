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
    result = read(text, **LINES, empty_key="skip")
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
    assert result.account[-1].startswith("netted 4 returns, 4 of them with no sale")


def test_the_commonest_label_over_all_files_names_a_code(read):
    header = "order,item,name\n"
    result = read(header + "1,7,damaged\n1,8,\n", header + "2,7,Mug\n3,7,Mug\n", **LINES, label="name")
    assert result.reading.labels == {"7": "Mug"}


@pytest.mark.parametrize(
    ("text", "options", "cause"),
    [
        ("order,name\n1,a\n", LINES, "no column matches --item 'item'; the header is: order, name"),
        ("order,item,item\n1,a,b\n", LINES, "several columns match --item"),
        (CLEAN, {"item": "item"}, "Give --basket Order --item Item"),
        (CLEAN, {"layout": "lines"}, "the header: Order, Item"),
        (CLEAN + "3,salt, fine\n", LINES, "line 6: 'fine' is beyond the header"),
        (CLEAN + "3,5.41E+12\n", LINES, "line 6: 5.41E+12 is a code that a spreadsheet has rounded"),
        ("order,item,n\n1,a,two\n", {**LINES, "quantity": "n"}, "line 2: the --quantity 'two'"),
        ("order,item,t\n1,a,10:05\n", {**LINES, "time": "t"}, "line 2: the --time '10:05'"),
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
        "1706709900.0",
        "1/31/2024 2:05\u202fPM",
        "202401311405",
    ],
)
def test_spellings_of_one_time(read, stamp):
    assert read(dated(stamp), **LINES, time="at").times == [datetime(2024, 1, 31, 14, 5)]


def test_old_and_fractional_unix_times(read):
    assert read(dated("999999999", "999999999500", "1706709900.25"), **LINES, time="at").times == [
        datetime(2001, 9, 9, 1, 46, 39),
        datetime(2001, 9, 9, 1, 46, 39, 500_000),
        datetime(2024, 1, 31, 14, 5, 0, 250_000),
    ]


def test_a_zone_holds_for_times_with_no_offset(read):
    text = dated(
        "2024-01-31 12:00", "2024-07-31 12:00", "2024-01-31T12:00Z", "31.01.2024 12:00 UTC", "1706702400"
    )
    times = read(text, **LINES, time="at", time_zone="Europe/Paris").times
    assert [time.hour for time in times] == [11, 10, 12, 12, 12]


@pytest.mark.parametrize(
    ("cells", "options", "amounts"),
    [
        (["1.234", "0,5"], {}, [1234, 0.5]),
        (["1.234", "0.5"], {}, [1.234, 0.5]),
        (["1,234"], {"decimal": "point"}, [1234]),
        (["1.234,50 €", "(2)", "3-", "1 000"], {}, [1234.5, -2, -3, 1000]),
        (["$1,234.50", "-$2", "1'000.5", ""], {}, [1234.5, -2, 1000.5, 0]),
    ],
)
def test_amounts_as_people_write_them(read, any_block_size, cells, options, amounts):
    text = "order;item;sum\n" + "".join(f"{order};a;{cell}\n" for order, cell in enumerate(cells))
    reading = read(text, **LINES, value="sum", **options).reading
    assert [values["a"] for chunk in reading for values in chunk.values] == amounts


def test_a_value_can_be_a_product_of_columns(read, refusal, any_block_size):
    text = "order;item;n;unit price;sum*\n1;a;3;1,50;7\n1;a;-1;1,50;1\n1;b;2;1.000;2\n"
    for value, expected in {"n * unit price": {"a": 3, "b": 2000}, "sum*": {"a": 8, "b": 2}}.items():
        [chunk] = read(text, **LINES, quantity="n", value=value).reading
        assert chunk.values == [expected]
    assert "no column matches --value 'cost'" in refusal(text, **LINES, value="n * cost")


def test_a_hint_has_the_quantities_and_names(refusal):
    text = (
        "Invoice,StockCode,Description,Qty\n1,85A,Green tea,2\n1,71,Jam,1\n2,71,Jam,4\nC3,85A,Green tea,-2\n"
    )
    assert "--basket Invoice --item StockCode --quantity Qty --label Description for" in refusal(text)
    assert "--quantity" not in refusal(text + "4,71,Jam,\n")


def test_a_decimal_mark_is_asked_for_only_where_it_matters(read, refusal):
    text = "order;item;n\n1;a;1.234\n"
    assert "'1.234' can be read two ways; give --decimal" in refusal(text, **LINES, value="n")
    assert read(text, **LINES, quantity="n").baskets == [["a"]]
    assert "--decimal" in refusal(text + "1;a;-2\n", **LINES, quantity="n")
    assert read(text.replace(";", ",") + "1,a,-2\n", **LINES, quantity="n").baskets == []


def test_labels_from_a_second_file(read, refusal, tmp_path):
    (products := tmp_path / "products.csv").write_text('code;name\nmilk;"Milk; whole"\ntea;\n')
    options = {**LINES, "label": "name", "label_file": products}
    assert "no column matches --label-key 'item'" in refusal(CLEAN, **options)
    result = read(CLEAN, **options, label_key="code")
    assert result.reading.labels == {"milk": "Milk; whole"}
    assert result.account[-1].endswith("names 1 of the items")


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
        ({"layout": "table", "quantity": "n"}, "--quantity"),
        ({"layout": "baskets", "item": "x"}, "--item"),
        ({"skip_rows": -1}, "--skip-rows"),
    ],
)
def test_wrong_options_are_refused(options, named):
    with pytest.raises(InputError, match=f"`{named[2:].replace('-', '_')}`"):
        ReadOptions(**options)
