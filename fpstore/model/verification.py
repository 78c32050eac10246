"""The outcome of `verify`."""

from dataclasses import dataclass


@dataclass(frozen=True, slots=True)
class Verification:
    """True if there are no problems. `repaired` lists those that a repair found."""

    problems: tuple[str, ...]
    repaired: tuple[str, ...] = ()

    @property
    def ok(self) -> bool:
        return not self.problems

    def __bool__(self) -> bool:
        return self.ok
