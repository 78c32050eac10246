"""Kinds of file that people really have, each with three baskets and with hundreds.

A file either loads rightly with the options given, or asks, and then its first hint loads it rightly.
"""

import ast
import io
import json
import random
import re
import zipfile

import pytest

from fpstore.model.errors import InputError

NAMES = ["tea", "jam", "egg", "rye bread", "ham", "oats", "figs"]
FEW = [["tea", "jam"], ["tea"], ["tea", "jam", "egg"], ["jam"]]
MANY = FEW + [random.Random(seed).sample(NAMES, 1 + seed * 7 % 11 % 4) for seed in range(400)]
LINES = {"basket": "order", "item": "product"}


def rows(row, top=None):
    """`row` is given a basket's number and its items."""
    return lambda baskets: "\n".join([*filter(None, [top]), *map(row, range(1, 999), baskets)]) + "\n"


def lines(line, top=None):
    """`line` is given a basket's number, the line's position in it, and the item."""
    return rows(lambda n, basket: "\n".join(line(n, *pair) for pair in enumerate(basket)), top)


def marks(basket, yes, no):
    return ",".join(yes if name in basket else no for name in NAMES)


def padded(basket):
    return ",".join([*basket, "", "", ""][:4])


def arff(kind, row):
    attributes = "".join(f"@ATTRIBUTE\t'{name}' {kind}\n" for name in NAMES)
    return rows(
        lambda n, basket: row(basket) + "\n% a remark" * (n == 2), f"%%a,b\n@relation r\n\n{attributes}@data"
    )


def sparse(mark):
    return lambda basket: (
        "{" + ", ".join(f"{i} {mark}" for i, name in enumerate(NAMES) if name in basket) + "}"
    )


def records(baskets):
    return [{"order": n, "product": item} for n, basket in enumerate(baskets) for item in basket]


def orders(baskets):
    return [
        {"id": n, "lines": [{"sku": item, "n": 1} for item in basket]} for n, basket in enumerate(baskets)
    ]


def zipped(baskets):
    with zipfile.ZipFile(file := io.BytesIO(), "w", zipfile.ZIP_DEFLATED) as archive:
        archive.writestr("shop/", "")
        archive.writestr("shop/baskets.csv", "\n".join(map(",".join, baskets)))
        archive.writestr("__MACOSX/shop/._baskets.csv", "\0")
    return file.getvalue()


HEADER = ",".join(NAMES)
SHOPIFY = lines(
    lambda n, at, item: f"#{n},{'' if at else '2024-01-31 10:00:00 +0100'},1,{item},{'' if at else 90 + n}",
    "Name,Paid at,Lineitem quantity,Lineitem name,Id",
)
LOADS = {
    "ARFF": (arff("{t}", lambda basket: marks(basket, "t", "?")), {}),
    "ARFF of 0 and 1": (arff("{0, 1}", lambda basket: marks(basket, "1", "0")), {}),
    "ARFF of numbers": (arff("numeric", lambda basket: marks(basket, "1", "0")), {}),
    "sparse ARFF": (arff("{t}", sparse("t")), {}),
    "sparse ARFF of 0 and 1": (arff("{0,1}", sparse("1")), {}),
    "JSON arrays": (json.dumps, {}),
    "indented JSON": (lambda baskets: "\ufeff" + json.dumps(baskets, indent=2), {}),
    "JSON in an object": (lambda baskets: json.dumps({"count": 1, "baskets": baskets}), {}),
    "an array a line": (rows(lambda n, basket: json.dumps(basket)), {}),
    "an object a line": (rows(lambda n, basket: json.dumps({"id": n, "items": basket})), {}),
    "JSON order lines": (lambda baskets: json.dumps(records(baskets)), LINES),
    "nested JSON": (lambda baskets: json.dumps(orders(baskets)), {"basket": "id", "item": "lines.sku"}),
    "a Python list a line": (rows(lambda n, basket: repr(basket)), {}),
    "one name above baskets": (rows(lambda n, basket: padded(basket), "itemList,,,"), {}),
    "R": (rows(lambda n, basket: f'"{n}","{{{",".join(basket)}}}"', '"","items"'), {}),
    "Python lists in cells": (rows(lambda n, basket: f'{n},"{basket}"', "order,product"), LINES),
    "numpy's in cells": (rows(lambda n, b: f"{n},{str(b).replace(',', '')}", "order,product"), LINES),
    "sets in cells": (rows(lambda n, basket: f'{n},"{frozenset(basket)}"', "order,product"), LINES),
    "item columns": (
        rows(lambda n, basket: f"{n},{padded(basket)}", "id,p1,p2,p3,p4"),
        {"basket": "id", "item": ["p1", "p2", "p3", "p4"]},
    ),
    "columns by number": (lines(lambda n, _, item: f"s{n};{item}"), {"basket": 1, "item": 2}),
    "numbers for a header's columns": (
        lines(lambda n, _, item: f"{n};{item}", "Order;Item"),
        {"basket": 1, "item": 2},
    ),
    "a pivot": (rows(lambda n, basket: marks(basket, str(2 + n % 2), "0"), HEADER), {}),
    "a pivot with an index": (rows(lambda n, b: f"{n}," + marks(b, "2.0", ""), "," + HEADER), {}),
    "pandas' rows": (rows(lambda n, basket: f"{n},{padded(basket)}", ",0,1,2,3"), {}),
    "names as marks": (rows(lambda n, b: ",".join(name * (name in b) for name in NAMES), HEADER), {}),
    "a zip": (zipped, {}),
    "keys as floats": (
        lines(lambda n, at, item: f"{1000 + n}{'.0' * (at % 2)},{item}", "order,product"),
        LINES,
    ),
}
ASKS = {
    "JSON order lines": (lambda baskets: json.dumps(records(baskets)), {}),
    "JSON with short keys": (
        lambda baskets: json.dumps(
            [{"o": str(line["order"]), "i": line["product"]} for line in records(baskets)]
        ),
        {},
    ),
    "row numbers": (rows(lambda n, basket: ", ".join([str(n), *basket])), {}),
    "a header above keyed rows": (rows(lambda n, basket: ",".join([f"T{n}", *basket]), "TID,items"), {}),
    "a count first": (rows(lambda n, basket: ",".join([str(len(basket)), *basket])), {}),
    "commas in cells": (rows(lambda n, basket: f'{n},"{",".join(basket)}"', "order,product"), LINES),
    "commas in cells, no options": (rows(lambda n, basket: f'{n},"{", ".join(basket)}"', "order,items"), {}),
    "semicolons in cells": (rows(lambda n, basket: f"{n},{';'.join(basket)}", "order,product"), LINES),
    "quoted rows": (rows(lambda n, basket: f'"{",".join(basket)}"'), {}),
    "quoted rows below a name": (rows(lambda n, basket: f'"{",".join(basket)}"', "Products"), {}),
    "Shopify": (SHOPIFY, {}),
    "Shopify by its Id": (SHOPIFY, {"basket": "Id", "item": "Lineitem name"}),
    "a key on first lines only": (
        lines(lambda n, at, item: f"{'' if at else n},{item}", "order,product"),
        {},
    ),
    "line ids": (lines(lambda n, at, item: f"{n * 9 + at},{n},{item}", "id,bon,ware"), {}),
    "item columns": (rows(lambda n, basket: f"{n},{padded(basket)}", "id,p1,p2,p3,p4"), {}),
    "no header": (lines(lambda n, _, item: f"s{n};{item}"), {}),
    "no header, the key last": (lines(lambda n, _, item: f"{item};{n}"), {}),
    "a first row named as a header": (
        lines(lambda n, _, item: f"s{n};{item}"),
        {"basket": "s1", "item": "tea"},
    ),
    "one-hot with a key": (rows(lambda n, basket: f"T{n}," + marks(basket, "1", "0"), "T," + HEADER), {}),
    "a pivot with a key": (rows(lambda n, basket: f"{n}," + marks(basket, "3", "0"), "bon," + HEADER), {}),
    "a count below names": (
        rows(lambda n, b: f"{len(b)},{padded(b)}", "Item(s),Item 1,Item 2,Item 3,Item 4"),
        {},
    ),
    "a key and a tab first": (rows(lambda n, basket: f"{n}\t{','.join(basket)}"), {}),
    "padding with NaN": (rows(lambda n, basket: ",".join([*basket, *["NaN"] * 3][:4])), {}),
    "order lines with tags": (lines(lambda n, _, item: f"{n},{item},['new']", "order,name,tags"), {}),
    "a title": (rows(lambda n, basket: ",".join(basket), "Sales of March\n"), {}),
}


def first_hint(message):
    call = ast.parse(f"f({re.search('Give `(.*?)`', message)[1]})", mode="eval").body
    return {keyword.arg: ast.literal_eval(keyword.value) for keyword in call.keywords}


@pytest.fixture(params=[FEW, MANY], ids=["few", "many"])
def baskets(request):
    return request.param


@pytest.mark.parametrize("kind", LOADS)
def test_loads(read, baskets, kind):
    write, options = LOADS[kind]
    assert read(write(baskets), **options).baskets == list(map(sorted, baskets))


@pytest.mark.parametrize("kind", ASKS)
def test_asks_and_its_first_hint_is_right(read, baskets, kind):
    write, options = ASKS[kind]
    with pytest.raises(InputError, match=r"for baskets like \{jam, tea\} \{tea\}") as asked:
        read(write(baskets), **options)
    assert read(write(baskets), **first_hint(str(asked.value))).baskets == list(map(sorted, baskets))


@pytest.mark.parametrize(
    ("text", "hint", "baskets"),
    [
        ("1, 7, 9\n2, 7\n3, 1, 7, 9\n4, 9\n", "--layout baskets --ignore 1", "79 7 179 9"),
        (
            "1 1 2 7 9\n2 2 1 7\n3 3 3 1 7 9\n",
            "--layout baskets --ignore 1 --ignore 2 --ignore 3",
            "79 7 179",
        ),
        ("Name,Lineitem name,Id\n#1,a,91\n#1,b,\n#2,a,92\n", "--basket Name --item 'Lineitem name'", "ab a"),
        ('order,items\n1,"a,b"\n2,a\n', "--basket order --item items --item-separator comma", "ab a"),
        ('"a,b"\n"a,c"\n', "--item-separator comma", "ab ac"),
        ("s1;1\ns1;2\ns2;1\n", "--basket 1 --item 2 --no-header", "12 1"),
        ('[{"o":"1","i":"a"},{"o":"1","i":"b"},{"o":"2","i":"a"}]', "--basket o --item i", "ab a"),
    ],
)
def test_hints_for_the_shell(read, refusal, text, hint, baskets):
    assert f"Give {hint} for" in refusal(text)
    with pytest.raises(InputError) as asked:
        read(text)
    assert read(text, **first_hint(str(asked.value))).baskets == list(map(list, baskets.split()))


def test_a_table_with_no_header_keeps_its_first_row(read, refusal):
    text = "p,x,s\ne,x,y\np,b,s\n" * 50
    assert "Give --layout table --no-header" in refusal(text, layout="table")
    assert read(text, layout="table", header=False).baskets[0] == ["1=p", "2=x", "3=s"]
    assert "--basket 1 --item 2" in refusal("s1;d1\ns1;d2\ns2;d1\n")
    assert read("1,2\n1,3\n2,2\n", basket=1, item=2).baskets == [["2", "3"], ["2"]]


def test_names_with_commas_or_brackets_stay_whole(read):
    names = ["nuts, salted", "nuts, roasted", "nuts", "[new] tea [large]", "tea"]
    text = "order,product\n" + "".join(f'{n // 2},"{names[n % 5]}"\n' for n in range(300))
    assert read(text, **LINES).items == set(names)
    assert read('order,product\n1,"nuts, salted"\n2,tea\n', **LINES).items == {"nuts, salted", "tea"}
    assert read("order,product\n1,\"['nuts, salted', 'o\\'k']\"\n", **LINES).items == {"nuts, salted", "o'k"}
    assert read("order,product\n1,[a]\n", **LINES, item_separator="none").items == {"[a]"}


def test_a_key_that_is_first_missing_far_down_stops_the_load(read, refusal, any_block_size):
    text = "order,product\n" + "".join(f"{n},tea\n{n},jam\n" for n in range(200)) + ",egg\n,ham\n"
    assert "line 402: this line has an item but no order" in refusal(text, **LINES)
    assert read(text, **LINES, empty_key="above").baskets[-1] == ["egg", "ham", "jam", "tea"]
    assert read(text, **LINES, empty_key="skip").items == {"jam", "tea"}


def test_arff_with_nominal_values_and_an_empty_row(read):
    top = "@relation 'a b'\n@attribute tea {t}\n@attribute size {S,'very big'}\n@data\n"
    assert read(top + "t,S\n?,'very big'\n?,?\n").baskets == [["size=S", "tea"], ["size=very big"], []]
    assert read(top + "{0 t}\n{1 'very big'}\n").baskets == [["size=S", "tea"], ["size=very big"]]


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        ("3 1:8:1 7\n", "SPMF's format for utilities"),
        ("1 2 -1 3 -1 -2\n", "SPMF's format for sequences"),
        ("order,product\n", "no rows"),
        ('// today\n{"items":["tea"]}\n', "line 2: JSON starts here, below other text; give --skip-rows 1"),
        ("tea,jam,egg\n" + "2,0,1\n0,1,0\n" * 9 + "n/a,0,0\n", "but 'tea' holds 'n/a'"),
        ('[["tea"],["jam"', "not valid JSON"),
        ('[["tea"],{"a":1}]', "record 2: records must all be arrays"),
        ('{"1":["tea"],"2":["jam"]}', "one object"),
        ("@relation r\n@attribute tea {t}\n@data\nt\n100%\n", "line 5: not valid ARFF: bad nominal value"),
        ("@relation r\n@attribute tea {t}\n", "not valid ARFF"),
    ],
)
def test_refusals_name_the_cause(refusal, content, cause):
    assert cause in refusal(content, name="data.txt" if "-1" in content else "data.csv")


def test_a_json_key_that_comes_late_is_not_lost_in_silence(read, refusal, monkeypatch):
    monkeypatch.setattr("fpstore.files.json_records.RECORDS_IN_A_BLOCK", 2)
    text = '{"a":1,"b":0}\n{"a":0,"b":1}\n{"a":1,"c":1}\n'
    assert "'c' comes too late" in refusal(text)
    assert read(text, attribute="a").items == {"a=0", "a=1"}


def test_json_on_one_line_may_be_longer_than_any_basket(read, monkeypatch):
    monkeypatch.setattr("fpstore.files.text._LONGEST_LINE", 100)
    monkeypatch.setattr("fpstore.files.text.BLOCK_CHARACTERS", 100)
    assert read(json.dumps(MANY)).baskets == list(map(sorted, MANY))


def test_a_zip_of_several_files_is_refused(refusal):
    with zipfile.ZipFile(file := io.BytesIO(), "w") as archive:
        archive.writestr("a.csv", "tea")
        archive.writestr("b.csv", "jam")
    assert "holds 2 files (a.csv, b.csv)" in refusal(file.getvalue())
