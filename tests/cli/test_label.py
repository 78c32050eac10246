import fpstore


def attached(db):
    db.sql('CREATE TABLE lines (basket integer, sku integer, "Name" text)')
    db.sql(
        "INSERT INTO lines VALUES (1, 7, 'Tea '), (2, 7, 'Tea'), (3, 7, 'damaged'), (1, 8, ''), (2, 8, NULL),"
        " (3, NULL, 'Postage')"
    )
    return fpstore.attach(db.target, "lines", "basket", "sku", min_count=2)


def test_an_item_gets_its_commonest_name_from_the_attached_table(db, command):
    with attached(db) as store:
        assert command("label", db.target, "name")[:2] == (0, "named 1 item\n")
        assert store.labels() == {"7": "Tea"}
        assert "Tea (7)" in command("patterns", db.target).out
        assert store.verify()


def test_names_come_from_another_table_and_replace_older_ones(db):
    with attached(db) as store:
        store.label("Name")
        db.sql("CREATE TABLE products AS SELECT 7 AS sku, 'Green tea' AS title")
        assert store.label("title", table="products") == 1
        assert store.labels() == {"7": "Green tea"}


def test_a_wrong_column_is_refused_with_the_right_ones(db, command):
    attached(db).close()
    status, _, err = command("label", db.target, "title")
    assert status == 2 and "basket, sku, Name" in err


def test_a_store_that_is_not_attached_needs_the_table(sqlite, command):
    fpstore.create(sqlite.target, min_count=1).close()
    status, _, err = command("label", sqlite.target, "name")
    assert status == 2 and "not attached" in err
