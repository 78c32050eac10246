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
    """At `min_count` there are more generators or stored rules than `setting`, which is `limit`, allows."""

    def __init__(self, setting: str, limit: int, min_count: int) -> None:
        super().__init__(setting, limit, min_count)
        self.setting, self.limit, self.min_count = setting, limit, min_count

    def __str__(self) -> str:
        return (
            f"a minimum count of {self.min_count:,} needs more than {self.setting}={self.limit:,} allows;"
            f" target_patterns=N would choose a count that fits, or raise {self.setting}"
        )
