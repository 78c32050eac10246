"""The errors that users meet. Each message is one line that names the cause."""

# A target that a message can suggest.
_USUAL_TARGET = 10_000


class FpstoreError(Exception):
    """The work failed and changed nothing."""


class InputError(FpstoreError, ValueError):
    """A setting, basket, file or argument is wrong."""


class TooManyItemsets(InputError):
    """There are too many frequent itemsets to list; the closed patterns can still be."""


class StoreError(FpstoreError):
    """The database cannot be reached or used as a store."""


class OutdatedError(FpstoreError):
    def __str__(self) -> str:
        return "the patterns have changed since; call itemsets() before the next update"


class PatternLimitError(FpstoreError):
    """At `min_count` there is more than `setting`, which is `limit`, allows.

    That is its generators or stored rules, unless `overflow` names something else that it leaves room for.
    """

    def __init__(
        self, setting: str, limit: int, min_count: int, space: str | None = None, overflow: str | None = None
    ) -> None:
        super().__init__(setting, limit, min_count, space, overflow)
        self.setting, self.limit, self.min_count, self.space = setting, limit, min_count, space
        self.overflow = overflow

    def in_space(self, name: str) -> "PatternLimitError":
        """A new error, which keeps no traceback and so no engine in memory."""
        return PatternLimitError(self.setting, self.limit, self.min_count, name, self.overflow)

    @property
    def excess(self) -> str:
        """What there is too much of, to follow "gives"."""
        limit = f"{self.setting}={self.limit:,}"
        if self.overflow:
            return f"more {self.overflow} than {limit} leaves memory for"
        return f"more {'rules' if self.setting == 'max_rules' else 'generators'} than {limit} allows"

    def __str__(self) -> str:
        which = "nothing was changed" if self.space is None else f"the space {self.space!r} stays as it was"
        target = min(_USUAL_TARGET, self.limit) if self.setting == "max_patterns" else _USUAL_TARGET
        return (
            f"a minimum count of {self.min_count:,} gives {self.excess},"
            f" so {which}; set `target_patterns={target}` for a count that always fits,"
            f" or raise the threshold or `{self.setting}`"
        )
