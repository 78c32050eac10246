"""Display names from a second file, such as a list of products."""

from collections import Counter

from fpstore.files.account import Account
from fpstore.files.grid import Origin
from fpstore.files.header import take_header
from fpstore.files.options import ReadOptions
from fpstore.files.sources import open_grid


def count_labels(path: str, label: str, options: ReadOptions) -> Counter[tuple[str, str]]:
    """How often each (item, label) occurs. The items' column is named as in the baskets' file by default."""
    origin = Origin(path, Account(), among_many=False)
    key = options.label_key or next(iter(options.item), None)
    if key is None:
        raise origin.fault("name its column of items with `label_key`")
    columns = ReadOptions(item=(key, label), header=True, encoding=options.encoding)
    counts: Counter[tuple[str, str]] = Counter()
    with open_grid(path, origin, columns) as (grid, _):
        header = take_header(grid, columns)
        indexes = header.index(key, "label_key"), header.index(label, "label")
        for block in grid.data():
            header.refuse_wider(block)
            items, labels = (block.column(index).texts() for index in indexes)
            counts.update(zip(items, labels, strict=True))
    return counts
