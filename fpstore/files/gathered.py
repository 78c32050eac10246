"""What the sources of one reading share."""

from collections import Counter

from fpstore.files.cells import clean
from fpstore.files.dating import Dating
from fpstore.files.numbers import Numbers
from fpstore.files.options import ReadOptions
from fpstore.files.parts import Vocabulary


class Gathered:
    def __init__(self, options: ReadOptions) -> None:
        self.vocabulary = Vocabulary()
        self.dating = Dating(options.dates, options.time_zone)
        self.quantities = Numbers("quantity", options.decimal)
        self.values = Numbers("value", options.decimal)
        self.excluded = frozenset(map(clean, options.exclude))
        self.excluded_met: set[str] = set()
        self.label_counts: Counter[tuple[str, str]] = Counter()
        self.groups: set[tuple[str, str]] = set()  # (item or group, a group that holds it)
        self.names: dict[str, str] = {}  # what the options call a column, to what the first header does
        self.kept_numbers: dict[str, Numbers] = {}  # kept columns that have held only numbers
        self.kept_texts: set[str] = set()
