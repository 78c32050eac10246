"""One pass over a user's sources."""

import os
import stat
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from typing import TYPE_CHECKING, Any

from fpstore.files.account import Account
from fpstore.files.labels import commonest_labels
from fpstore.files.options import ReadOptions
from fpstore.model.errors import InputError

if TYPE_CHECKING:
    from fpstore.files.baskets import Baskets, Finisher
    from fpstore.files.gathered import Gathered
    from fpstore.files.numbers import Numbers
    from fpstore.files.parts import Parts

Progress = Callable[[int, int], None]


def is_frame(source: object) -> bool:
    """Whether this is a pandas, polars or Arrow table or series, told without importing any of them."""
    return any(hasattr(type(source), name) for name in ("iloc", "collect_schema", "__arrow_c_stream__"))


class Reading:
    """The baskets of paths, "-" (standard input) and frames, in chunks. A basket is in one chunk only.

    The attributes are complete once the first chunk is there. `progress` receives the bytes read and
    the bytes in all files; pipes and frames count as none.
    """

    labels: dict[str, str]
    groups: set[tuple[str, str]]  # (item or group, a group that holds it)
    derived_prefixes: tuple[str, ...]  # how attributes and groups start
    kept_numbers: dict[str, "Numbers"]  # the kept columns that hold only numbers
    layout: str | None = None  # of the last source
    basket_count: int
    item_count: int
    has_last_times: bool
    single_items: list[str]  # those that are in one basket only

    def __init__(
        self, sources: Any, options: ReadOptions | None = None, progress: Progress | None = None
    ) -> None:
        single = (
            isinstance(sources, str | os.PathLike) or is_frame(sources) or not isinstance(sources, Iterable)
        )
        self._sources = [sources] if single else list(sources)
        self._sizes = list(map(_size, self._sources))
        self._options = options or ReadOptions()
        self._progress = progress or (lambda done, total: None)
        self.account = Account()

    def __iter__(self) -> Iterator["Baskets"]:
        with self.spooled() as chunks:
            yield from chunks()

    @contextmanager
    def spooled(self) -> Iterator[Callable[[], Iterator["Baskets"]]]:
        """Read all sources to their end, and give a function that goes through the baskets.

        So a bad last line costs no rollback, a slow pipe holds no lock, and a transaction that has to
        start again can go through standard input a second time.
        """
        # Imported here and below, so that commands which read no file start without Arrow and numpy.
        from fpstore.files.baskets import Baskets, Finisher
        from fpstore.files.gathered import Gathered
        from fpstore.files.label_file import count_labels
        from fpstore.files.spool import Spool, temporary_shelf

        options = self._options
        self.account = Account(sources=len(self._sources))
        gathered = Gathered(options)
        if options.label_file and options.label:
            gathered.label_counts = count_labels(options.label_file, options.label, options)
        with temporary_shelf() as finished:
            with temporary_shelf() as unfinished:
                spool = Spool(unfinished)
                for parts in self._parts(gathered):
                    spool.add(parts)
                finisher = Finisher(gathered)
                places = [finished.put(whole) for whole in map(finisher.finished, spool) if whole.count]
            self._sum_up(gathered, finisher)
            yield lambda: (Baskets(finished.get(place), finisher.names) for place in places)

    def _parts(self, gathered: "Gathered") -> Iterator["Parts"]:
        from fpstore.files.grid import Origin
        from fpstore.files.rows import RowReader
        from fpstore.files.settle import settle
        from fpstore.files.sources import open_grid

        done, total = 0, sum(self._sizes)
        for source, size in zip(self._sources, self._sizes, strict=True):
            origin = Origin(_name(source), self.account, among_many=len(self._sources) > 1)
            with open_grid(source, origin, self._options) as (grid, bytes_read):
                options = settle(grid, self._options)
                self.layout = options.row_layout if options else self.layout
                for parts in RowReader(grid, options, gathered) if options else ():
                    yield parts
                    self._progress(done + min(size, bytes_read()), total)
            done += size
            self._progress(done, total)

    def _sum_up(self, gathered: "Gathered", finisher: "Finisher") -> None:
        options, account = self._options, self.account
        finisher.report(account)
        items = set(finisher.names[finisher.supports > 0])
        self.basket_count, self.item_count = finisher.count, len(items)
        self.has_last_times = finisher.spanning > 0
        self.single_items = finisher.names[finisher.supports == 1].tolist()
        named = {pair: count for pair, count in gathered.label_counts.items() if pair[1]}
        self.labels = {item: text.replace("\0", " ") for item, text in commonest_labels(named).items()}
        self.groups = {pair for pair in gathered.groups if items.issuperset(pair)}
        self.derived_prefixes = tuple(
            f"{gathered.names.get(name, name)}=" for name in (*options.attribute, *options.level)
        )
        self.kept_numbers = gathered.kept_numbers
        for numbers in self.kept_numbers.values():
            numbers.mark()
        for item in sorted(gathered.excluded - gathered.excluded_met):
            account.note(f"`exclude` {item!r} matched no item")
        if options.label_file:
            account.note(f"{options.label_file} names {len(items & self.labels.keys()):,} of the items")
        spellings: dict[str, str] = {}
        for item in sorted(items):
            if (twin := spellings.setdefault(item.casefold().removesuffix(".0"), item)) != item:
                account.note(f"items are compared as text, so {twin!r} and {item!r} are two")
                break


def _name(source: Any) -> str:
    if is_frame(source):
        return "the frame"
    return "standard input" if source == "-" else os.fsdecode(source)


def _size(source: Any) -> int:
    """A file's bytes. Asking early refuses a wrong path before any file is read."""
    if is_frame(source):
        return 0
    if not isinstance(source, str | os.PathLike):
        raise InputError(f"a source must be a path, '-' or a data frame, not a {type(source).__name__}")
    if source == "-":
        return 0
    try:
        status = os.stat(source)
    except OSError as error:
        raise InputError(f"{_name(source)}: cannot be read: {error.strerror}") from error
    if stat.S_ISDIR(status.st_mode):
        raise InputError(f"{_name(source)} is a folder; give the files in it")
    return status.st_size if stat.S_ISREG(status.st_mode) else 0
