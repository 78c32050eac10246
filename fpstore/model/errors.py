"""The errors that users meet. Each message is one line that names the cause."""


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
    """The threshold admits more patterns than `max_patterns` allows."""

    def __init__(self, max_patterns: int, min_count: int) -> None:
        super().__init__(max_patterns, min_count)
        self.max_patterns = max_patterns
        self.min_count = min_count

    def __str__(self) -> str:
        return (
            f"a minimum count of {self.min_count:,} needs more than max_patterns={self.max_patterns:,} "
            "allows, so nothing was changed; raise min_support or min_count, or raise max_patterns"
        )
