"""Reading a space's public views, as any client would."""

from collections.abc import Collection, Iterable, Iterator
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

_BY_CODE_POINT = {"sqlite": "items", "postgresql": 'items COLLATE "C"'}
_LARGEST_INTEGER = 2**31 - 1
# For more items than this, parsing an itemset is quicker than searching its text for each.
_ITEMS_TO_SEARCH_AS_TEXT = 12


def holds_item(session: Session, column: str) -> str:
    """A condition on an itemset. Its parameters are `sought` for one item."""
    if session.dialect != "sqlite":
        return f"{column} @> ARRAY[CAST(? AS text)]"
    # Most rows fail the search for the quoted text, which is four times quicker than parsing them.
    return f"(instr({column}, ?) AND EXISTS (SELECT 1 FROM json_each({column}) WHERE value = ?))"


def sought(session: Session, items: Iterable[str]) -> list[str]:
    if session.dialect != "sqlite":
        return list(items)
    return [form for item in items for form in (session.encoding.quote_item(item).decode(), item)]


def is_among(session: Session, column: str) -> str:
    """A condition on an item. Its parameter is a basket's literal."""
    return (
        f"{column} IN (SELECT value FROM json_each(?))" if session.dialect == "sqlite" else f"{column} IN (?)"
    )


class Selection(NamedTuple):
    """The rows of one of the `STORED_KINDS` that hold some items and lie between two sizes."""

    kind: str
    containing: Collection[str]
    min_size: int | None
    max_size: int | None

    def condition(self, session: Session) -> str:
        """Its parameters are `sought` for `containing`."""
        bounds = {">=": self.min_size, "<=": self.max_size}
        terms = [f"size {sign} {min(n, _LARGEST_INTEGER):d}" for sign, n in bounds.items() if n is not None]
        terms += [holds_item(session, "items")] * len(self.containing)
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


class ClassPart(NamedTuple):
    """The classes that hold all of `containing`, and have at least this support.

    With a `cart`, only those that hold one of its items or that give a single item's support.
    """

    containing: Collection[str] = ()
    least_support: int = 0
    cart: Collection[str] | None = None

    def condition(self, session: Session, space: Space) -> tuple[str, list[str]]:
        condition = f" AND {holds_item(session, 'items')}" * len(self.containing)
        condition += f" AND support >= {self.least_support:d}" if self.least_support else ""
        parameters = sought(session, self.containing)
        if self.cart is None:
            return condition, parameters
        if session.dialect == "sqlite" and 0 < len(self.cart) <= _ITEMS_TO_SEARCH_AS_TEXT:
            overlaps, values = (
                " OR ".join(["instr(items, ?)"] * len(self.cart)),
                sought(session, self.cart)[::2],
            )
        else:
            unpacked = f"EXISTS (SELECT 1 FROM json_each(items) WHERE {is_among(session, 'value')})"
            overlaps = unpacked if session.dialect == "sqlite" else "items && CAST(? AS text[])"
            values = session.encoding.basket_literals([list(self.cart)])
        singles = "SELECT class_id FROM fpstore_generators WHERE size < 2 AND class_id BETWEEN {} AND {}"
        condition += f" AND (size = 1 OR {overlaps} OR class_id IN ({singles.format(*space.id_range)}))"
        return condition, parameters + values


EVERY_CLASS = ClassPart()


def read_classes(session: Session, space: Space, part: ClassPart = EVERY_CLASS) -> list[EquivalenceClass]:
    """Commonest first."""
    condition, parameters = part.condition(session, space)
    closed = list(read_view(session, space, "fp_classes", "items, class_id, support", condition, *parameters))
    query = "SELECT class_id, items FROM fpstore_generators WHERE class_id {} ORDER BY class_id"
    if condition:
        rows = session.among(query.format("IN (?)"), [row[1] for row in closed])
    else:
        rows = session.binary_rows(query.format("BETWEEN ? AND ?"), *space.id_range)
    owned = zip(map(itemgetter(0), rows), session.encoding.parse_items(map(itemgetter(1), rows)), strict=True)
    generators = {
        key: tuple(sorted(map(itemgetter(1), group))) for key, group in groupby(owned, itemgetter(0))
    }
    closed.sort(key=itemgetter(2), reverse=True)
    return [
        EquivalenceClass(items, generators.get(key) or (items,), support) for items, key, support in closed
    ]


def read_patterns(session: Session, space: Space, selection: Selection, top: int | None) -> Iterator[Row]:
    """(items, size, support), and the class's id where there is one. Commonest first, then shortest."""
    view, columns = _PATTERN_VIEWS[selection.kind]
    rest = f"{selection.condition(session)} ORDER BY support DESC, size, {_BY_CODE_POINT[session.dialect]}"
    limit = "" if top is None else f" LIMIT {min(top, _LARGEST_INTEGER):d}"
    return read_view(session, space, view, columns, rest + limit, *sought(session, selection.containing))


def commonest_supports(session: Session, space: Space, count: int) -> list[int]:
    """Of so many classes, descending."""
    query = f"SELECT support FROM fp_classes WHERE space = ? ORDER BY support DESC LIMIT {count:d}"
    return [support for (support,) in session.rows(query, space.name)]


def count_patterns(session: Session, space: Space, selection: Selection) -> int:
    condition = selection.condition(session)
    if selection.kind == "closed" and not condition:
        return space.classes
    query = f"SELECT count(*) FROM {_PATTERN_VIEWS[selection.kind][0]} WHERE space = ?{condition}"
    return int(session.value(query, space.name, *sought(session, selection.containing)))


def read_labels(session: Session, space: Space) -> dict[str, str]:
    return dict(session.rows("SELECT item, label FROM fp_labels WHERE space = ?", space.name))


def read_labels_like(session: Session, space_name: str, names: list[str]) -> dict[str, str]:
    """The labels that are one of these names, whatever the case. SQL may fold only ASCII letters."""
    spellings = list({spelling for name in names for spelling in (name, name.lower(), name.upper())})
    as_given = "lower(label) IN (SELECT lower(value) FROM {})".format(
        "json_each(?)" if session.dialect == "sqlite" else "unnest(CAST(? AS text[])) AS value"
    )
    query = f"SELECT item, label FROM fp_labels WHERE space = ? AND {as_given}"
    return dict(session.rows(query, space_name, *session.encoding.basket_literals([spellings])))


def has_labels(session: Session, space_name: str) -> bool:
    return bool(session.rows("SELECT 1 FROM fp_labels WHERE space = ? LIMIT 1", space_name))


def read_labels_of(session: Session, space_name: str, items: Iterable[str]) -> dict[str, str]:
    """`items` is read only if the space has labels."""
    query = "SELECT item, label FROM fp_labels WHERE space = ? AND item IN (?)"
    return dict(session.among(query, list(set(items)), space_name)) if has_labels(session, space_name) else {}


def count_rules(session: Session, space: Space) -> int:
    return int(session.value("SELECT count(*) FROM fp_rules WHERE space = ?", space.name))


def read_backlog(session: Session, space: Space) -> tuple[int, int]:
    """How many changes are queued, and how many baskets are set aside."""
    return session.rows("SELECT pending, set_aside FROM fp_status WHERE space = ?", space.name)[0]


def read_stamp(session: Session, space_name: str) -> list[Row]:
    """Differs whenever the space's patterns may differ."""
    query = "SELECT token, version FROM fpstore_store CROSS JOIN fpstore_spaces WHERE name = ?"
    return session.rows(query, space_name)
