"""The items' display names and groups, which follow the source like the baskets.

A changed basket shows what its lines say now, but not what they said before. So each stored name or
membership has a *witness*, a basket that says so. Only when its witness stops saying so is the source
searched for the item. A name is also counted again once other names have used up its `margin`.
"""

from collections.abc import Iterator, Sequence

from fpstore.model.source import ItemColumns, Key
from fpstore.storage.session import Session
from fpstore.storage.source.catalogue import Catalogue, CatalogueReader, Evidence, Pair, witness_of
from fpstore.storage.source.reader import SourceReader
from fpstore.storage.tables import groups, labels
from fpstore.storage.tables.labels import Label
from fpstore.storage.tables.spaces import Space
from fpstore.storage.writes import Writer

# Looking for more items than this is no quicker than reading all.
_MOST_SOUGHT = 1000


def update_catalogue(
    reader: SourceReader, writes: Writer, whole: Sequence[Space], queued: Sequence[Space], keys: Sequence[Key]
) -> dict[int, set[Pair]]:
    """The sync read the `whole` source for some spaces, and the baskets with these keys for the `queued`.

    Returns, by hierarchy, the memberships that came or went.
    """
    regrouped: dict[int, set[Pair]] = {}
    if not reader.source.is_attached:
        # fpstore's own table has no lines to learn them from: `load` stores them.
        return regrouped
    session, current = reader.session, _by_items(queued)
    for items, hierarchies in current.items() if keys else ():
        catalogue = CatalogueReader(reader, items)
        if catalogue.has_labels or catalogue.has_groups:
            seen, witnesses = catalogue.of_baskets(keys), list(set(map(witness_of, keys)))
            for hierarchy in hierarchies:
                regrouped[hierarchy] = _follow(session, writes, catalogue, hierarchy, seen, witnesses)
    followed = {hierarchy for hierarchies in current.values() for hierarchy in hierarchies}
    behind = [space for space in whole if space.hierarchy not in followed]
    for items, hierarchies in _by_items(behind).items():
        catalogue = CatalogueReader(reader, items)
        found = _everything(catalogue)
        for hierarchy in hierarchies:
            regrouped[hierarchy] = _replace(session, writes, catalogue, hierarchy, found)
    return regrouped


def catalogue_problems(reader: SourceReader, space: Space) -> Iterator[str]:
    """For `verify`, when nothing is queued. A name need not be the commonest, as long as a line has it."""
    if not reader.source.is_attached:
        return
    session, catalogue = reader.session, CatalogueReader(reader, space.settings.items)
    found = _everything(catalogue)
    if wrong := found.groups.keys() ^ groups.witnesses(session, space.hierarchy).keys():
        yield f"{len(wrong):,} of the items' groups differ from the source, such as {min(wrong)}"
    if catalogue.has_labels:
        stored = labels.read_rows(session, space.hierarchy)
        unnamed = {item for item, _ in found.labels} - stored.keys()
        if items := unnamed | {
            item for item, label in stored.items() if (item, label.name) not in found.labels
        }:
            yield f"{len(items):,} of the items' names differ from the source, such as that of {min(items)!r}"


def _by_items(spaces: Sequence[Space]) -> dict[ItemColumns | None, set[int]]:
    hierarchies: dict[ItemColumns | None, set[int]] = {}
    for space in spaces:
        hierarchies.setdefault(space.settings.items, set()).add(space.hierarchy)
    return hierarchies


def _everything(catalogue: CatalogueReader) -> Catalogue:
    return catalogue.of_everything() if catalogue.has_labels or catalogue.has_groups else Catalogue({}, {})


def _replace(
    session: Session, writes: Writer, catalogue: CatalogueReader, hierarchy: int, found: Catalogue
) -> set[Pair]:
    stored = labels.read_rows(session, hierarchy)
    if not catalogue.has_labels:
        # Those that `label` copied have no witness, and stay.
        stored = {item: label for item, label in stored.items() if label.witness is not None}
    labels.replace(writes, hierarchy, stored, _commonest(found.labels))
    return groups.replace(writes, hierarchy, groups.witnesses(session, hierarchy), _witnesses(found.groups))


def _follow(
    session: Session,
    writes: Writer,
    catalogue: CatalogueReader,
    hierarchy: int,
    seen: Catalogue,
    witnesses: list[int],
) -> set[Pair]:
    """`seen` is what the changed baskets say, and `witnesses` are those baskets."""
    old_groups, old_labels, changed = dict[Pair, int | None](), dict[str, Label](), set(witnesses)
    if catalogue.has_groups:
        old_groups = groups.witnesses(session, hierarchy, list({item for item, _ in seen.groups}), witnesses)
    if catalogue.has_labels:
        old_labels = labels.read_rows(session, hierarchy, list({item for item, _ in seen.labels}), witnesses)

    new_groups = _witnesses(seen.groups) | {pair: by for pair, by in old_groups.items() if by not in changed}
    doubted = {item for item, _ in old_groups.keys() - new_groups.keys()}
    new_labels = _commonest(seen.labels) | old_labels
    for (item, name), evidence in seen.labels.items():
        if item in old_labels and name != (label := new_labels[item]).name:
            new_labels[item] = label._replace(margin=(label.margin or 0) - evidence.lines)
    for item, old in old_labels.items():
        again, label = seen.labels.get((item, old.name)), new_labels[item]
        if old.witness is None or (label.margin or 0) < 0 or (old.witness in changed and not again):
            doubted.add(item)
        elif again and old.witness in changed:
            new_labels[item] = label._replace(witness=again.witness)

    if len(doubted) > _MOST_SOUGHT:
        return _replace(session, writes, catalogue, hierarchy, catalogue.of_everything())
    if doubted:
        found = catalogue.of_items(doubted)
        old_groups |= groups.witnesses(session, hierarchy, list(doubted))
        old_labels |= labels.read_rows(session, hierarchy, list(doubted)) if catalogue.has_labels else {}
        new_groups = {pair: by for pair, by in new_groups.items() if pair[0] not in doubted}
        new_groups |= _witnesses(found.groups)
        new_labels = {item: label for item, label in new_labels.items() if item not in doubted}
        new_labels |= _commonest(found.labels)
    labels.replace(writes, hierarchy, old_labels, new_labels)
    return groups.replace(writes, hierarchy, old_groups, new_groups)


def _witnesses(found: dict[Pair, Evidence]) -> dict[Pair, int | None]:
    return {pair: evidence.witness for pair, evidence in found.items()}


def _commonest(found: dict[Pair, Evidence]) -> dict[str, Label]:
    """Of equally common names, the first by code point."""
    ranked: dict[str, list[tuple[str, Evidence]]] = {}
    for (item, name), evidence in sorted(found.items(), key=lambda entry: (-entry[1].lines, entry[0])):
        ranked.setdefault(item, []).append((name, evidence))
    chosen = {}
    for item, ((name, best), *others) in ranked.items():
        lead = best.lines - (others[0][1].lines if others else 0)
        # At least a tenth, or two names that are about as common would be counted at every sync.
        chosen[item] = Label(name, best.witness, max(lead - 1, best.lines // 10))
    return chosen
