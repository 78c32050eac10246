"""One pass over a user's sources."""

import os
import stat
from collections import Counter
from collections.abc import Callable, Iterable, Iterator
from typing import TYPE_CHECKING, Any

from fpstore.files.account import Account
from fpstore.files.labels import commonest_labels
from fpstore.files.options import ReadOptions
from fpstore.model.baskets import BasketChunk
from fpstore.model.errors import InputError

if TYPE_CHECKING:
    from fpstore.files.dating import Dating, Draft

Progress = Callable[[int, int], None]


def is_frame(source: object) -> bool:
    """Whether this is a pandas, polars or Arrow table or series, told without importing any of them."""
    return any(hasattr(type(source), name) for name in ("iloc", "collect_schema", "__arrow_c_stream__"))


class Reading:
    """The baskets of paths, "-" (standard input) and frames, in chunks.

    `account` and `labels` are complete once the iteration ends. `progress` receives the bytes read
    and the bytes in all files; pipes and frames count as none.
    """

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
        self._label_counts: Counter[tuple[str, str]] = Counter()
        self.account = Account()

    @property
    def labels(self) -> dict[str, str]:
        return commonest_labels(self._label_counts)

    def __iter__(self) -> Iterator[BasketChunk]:
        # Imported here and below, so that commands which read no file start without Arrow and numpy.
        from fpstore.files.dating import Dating

        self.account = Account(sources=len(self._sources))
        self._label_counts.clear()
        dating = Dating(self._options.dates)
        return (chunk for chunk in dating.finished(self._drafts(dating)) if chunk.items)

    def _drafts(self, dating: "Dating") -> Iterator["Draft"]:
        from fpstore.files.basket_rows import read_basket_rows
        from fpstore.files.grid import Origin
        from fpstore.files.grouping import Exclusions
        from fpstore.files.layout import settle_layout
        from fpstore.files.order_lines import read_order_lines
        from fpstore.files.sources import open_grid
        from fpstore.files.wide import read_wide

        options = self._options
        exclusions = Exclusions.of(options.exclude)
        done, total = 0, sum(self._sizes)
        for source, size in zip(self._sources, self._sizes, strict=True):
            origin = Origin(_name(source), self.account, among_many=len(self._sources) > 1)
            with open_grid(source, origin, options) as (grid, bytes_read):
                layout = options.layout or settle_layout(grid)
                if layout == "baskets":
                    drafts = read_basket_rows(grid, exclusions)
                elif layout == "lines":
                    drafts = read_order_lines(grid, options, exclusions, dating, self._label_counts)
                else:
                    drafts = read_wide(grid, layout, options, exclusions, dating)
                    if options.layout is None:
                        self.account.note("read as one-hot: each column is an item")
                for draft in drafts:
                    position = done + min(size, bytes_read())
                    yield draft
                    self._progress(position, total)
            done += size
            self._progress(done, total)
        for item in sorted(exclusions.items - exclusions.met):
            self.account.note(f"--exclude {item!r} matched no item")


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
        raise InputError(f"{_name(source)}: cannot be read: {error.strerror}") from None
    if stat.S_ISDIR(status.st_mode):
        raise InputError(f"{_name(source)} is a folder; give the files in it")
    return status.st_size if stat.S_ISREG(status.st_mode) else 0
