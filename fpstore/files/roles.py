"""Options give some columns a role: key, item, time and so on. The layout says what the others hold."""

from collections import Counter

from fpstore.files.header import Header
from fpstore.files.options import ReadOptions
from fpstore.model.options import as_names

INDEX_NAMES = ("", "Unnamed: 0")
_ROLES = ("basket", "item", "attribute", "level", "time", "keep", "ignore", "quantity", "customer")


class Roles(dict[str, list[int]]):
    """The positions of the columns that each option names."""

    def __init__(self, header: Header, options: ReadOptions, first_names: dict[str, str]) -> None:
        """Names that reach the store are those of the first source, whatever the case of a later header."""
        self.header, self.names = header, list(header.names)
        columns = {role: as_names(getattr(options, role)) for role in _ROLES}
        columns |= {"value": options.factors, "label": () if options.label_file else as_names(options.label)}
        for role, names in columns.items():
            self[role] = [header.index(name, role) for name in names]
            if role in ("attribute", "level", "keep"):
                for name, index in zip(names, self[role], strict=True):
                    self.names[index] = first_names.setdefault(name, header.names[index] or name)
        if both := set(self["basket"]) & set(self["item"]):
            raise header.origin.fault(f"`basket` and `item` both name the column {self.names[min(both)]!r}")
        self.read = {index for role, indexes in self.items() if role != "ignore" for index in indexes}
        self.named = self.read.union(self["ignore"])
        if options.row_layout != "lines" and 0 not in self.named and set(self.names[:1]) & set(INDEX_NAMES):
            header.origin.account.note("the first column has no name and was left out, as a row index")
            self.named.add(0)
        # Those that each give an item by their name.
        self.others = [] if options.row_layout in ("lines", "baskets") else self._other_columns()
        self.read.update(self.others)
        self.giving_items = [*self["item"], *self["attribute"], *self["level"], *self.others]

    def _other_columns(self) -> list[int]:
        indexes = [index for index in range(len(self.names)) if index not in self.named]
        names = Counter(self.names[index] for index in indexes if self.names[index])
        if not names:
            raise self.header.origin.fault("no column is left to give items")
        [(name, count)] = names.most_common(1)
        if count > 1:
            raise self.header.origin.fault(f"{count} columns are named {name!r}; give each its own name")
        return indexes
