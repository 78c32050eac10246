"""Reading a space's public views, as any client would."""

from collections.abc import Collection, Iterable, Iterator
from fractions import Fraction
from itertools import groupby
from operator import itemgetter
from typing import Any, NamedTuple

from fpstore.model.patterns import EquivalenceClass
from fpstore.storage.session import Session
from fpstore.storage.tables.spaces import Space
from fpstore.storage.writes import Row

_PATTERN_VIEWS = {
    "closed": ("fp_classes", "items, size, support, class_id"),
    "generators": ("fp_generators", "items, size, support, class_id"),
    "border": ("fp_border", "items, size, support"),
}
STORED_KINDS = tuple(_PATTERN_VIEWS)

_HOLDS_ITEM = {
    # Most rows fail the search for the quoted text, which is four times quicker than parsing them.
    "sqlite": "(instr({0}, ?) AND EXISTS (SELECT 1 FROM json_each({0}) WHERE value = ?))",
    "postgresql": "CAST(? AS text) = ANY ({})",
}
_BY_CODE_POINT = {"sqlite": "items", "postgresql": 'items COLLATE "C"'}
_LARGEST_INTEGER = 2**31 - 1


def _sought(session: Session, items: Iterable[str]) -> list[str]:
    """The parameters of one `_HOLDS_ITEM` for each item."""
    if session.dialect != "sqlite":
        return list(items)
    return [form for item in items for form in (session.encoding.quote_item(item).decode(), item)]


class Selection(NamedTuple):
    """The rows of one of the `STORED_KINDS` that hold some items and lie between two sizes."""

    kind: str
    containing: Collection[str]
    min_size: int | None
    max_size: int | None

    def condition(self, session: Session) -> str:
        """Its parameters are `_sought` for `containing`."""
        bounds = {">=": self.min_size, "<=": self.max_size}
        terms = [f"size {sign} {min(n, _LARGEST_INTEGER):d}" for sign, n in bounds.items() if n is not None]
        terms += [_HOLDS_ITEM[session.dialect].format("items")] * len(self.containing)
        return "".join(f" AND {term}" for term in terms)


def read_view(
    session: Session, space: Space, view: str, columns: str, rest: str = "", *parameters: Any
) -> Iterator[Row]:
    """Rows of a view whose first column is an itemset, which comes as a tuple. `rest` follows the WHERE."""
    for rows in session.stream(
        f"SELECT {columns} FROM {view} WHERE space = ? {rest}", space.name, *parameters
    ):
        itemsets, *others = zip(*rows, strict=True)
        yield from zip(session.encoding.parse_items(itemsets), *others, strict=True)


def read_classes(session: Session, space: Space) -> list[EquivalenceClass]:
    """Commonest first."""
    generators = {}
    query = "SELECT class_id, items FROM fpstore_generators WHERE class_id BETWEEN ? AND ? ORDER BY class_id"
    rows = session.binary_rows(query, *space.id_range)
    owned = zip(map(itemgetter(0), rows), session.encoding.parse_items(map(itemgetter(1), rows)), strict=True)
    for class_id, group in groupby(owned, itemgetter(0)):
        generators[class_id] = tuple(sorted(map(itemgetter(1), group)))
    classes = [
        EquivalenceClass(items, generators.get(class_id) or (items,), support)
        for items, class_id, support in read_view(session, space, "fp_classes", "items, class_id, support")
    ]
    return sorted(classes, key=lambda found: -found.support)


def read_patterns(session: Session, space: Space, selection: Selection, top: int | None) -> Iterator[Row]:
    """(items, size, support), and the class's id where there is one. Commonest first, then shortest."""
    view, columns = _PATTERN_VIEWS[selection.kind]
    rest = f"{selection.condition(session)} ORDER BY support DESC, size, {_BY_CODE_POINT[session.dialect]}"
    limit = "" if top is None else f" LIMIT {top:d}"
    return read_view(session, space, view, columns, rest + limit, *_sought(session, selection.containing))


def count_patterns(session: Session, space: Space, selection: Selection) -> int:
    condition = selection.condition(session)
    if selection.kind == "closed" and not condition:
        return space.classes
    query = f"SELECT count(*) FROM {_PATTERN_VIEWS[selection.kind][0]} WHERE space = ?{condition}"
    return int(session.value(query, space.name, *_sought(session, selection.containing)))


def read_rules(
    session: Session,
    space: Space,
    min_confidence: Fraction,
    left: Collection[str],
    right: Collection[str],
    anywhere: Collection[str],
) -> Iterator[Row]:
    """Both sides and the three supports, of the rules that have these items in these places.

    `min_confidence` must be a ratio of counts, to fit in 64 bits.
    """
    columns = "antecedent, consequent, support, antecedent_support, consequent_support"
    rest = f"AND support * {min_confidence.denominator} >= antecedent_support * {min_confidence.numerator}"
    on_left = _HOLDS_ITEM[session.dialect].format("antecedent")
    rest += f" AND {on_left}" * len(left) + " AND consequent = ?" * len(right)
    rest += f" AND (consequent = ? OR {on_left})" * len(anywhere)
    twice = (form for item in anywhere for form in (item, *_sought(session, [item])))
    return read_view(session, space, "fp_rules", columns, rest, *_sought(session, left), *right, *twice)


def count_rules(session: Session, space: Space) -> int:
    return int(session.value("SELECT count(*) FROM fp_rules WHERE space = ?", space.name))


def read_backlog(session: Session, space: Space) -> tuple[int, int]:
    """How many changes are queued, and how many baskets are set aside."""
    return session.rows("SELECT pending, set_aside FROM fp_status WHERE space = ?", space.name)[0]


def read_stamp(session: Session, space_name: str) -> list[Row]:
    """Differs whenever the space's patterns may differ."""
    query = "SELECT token, version FROM fpstore_store CROSS JOIN fpstore_spaces WHERE name = ?"
    return session.rows(query, space_name)
