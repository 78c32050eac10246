"""What a reading met: how many lines, and which of them it left out."""

from collections.abc import Iterable
from dataclasses import dataclass, field
from itertools import islice

from fpstore.model.wording import counted

PLACES_SHOWN = 3


@dataclass(slots=True)
class Skipped:
    count: int = 0
    places: list[str] = field(default_factory=list)  # the first few, such as "line 7"


@dataclass(slots=True)
class Account:
    """Baskets are not counted here: only the store knows which keys are new."""

    sources: int = 0
    lines: int = 0  # rows of data, skipped ones included; not the header
    skipped: dict[str, Skipped] = field(default_factory=dict)  # by reason
    notes: list[str] = field(default_factory=list)

    def skip(self, reason: str, count: int, places: Iterable[str]) -> None:
        if count:
            skipped = self.skipped.setdefault(reason, Skipped())
            skipped.count += count
            skipped.places.extend(islice(places, PLACES_SHOWN - len(skipped.places)))

    def note(self, text: str) -> None:
        if text not in self.notes:
            self.notes.append(text)

    def describe(self) -> list[str]:
        sources = f" from {self.sources:,} sources" if self.sources > 1 else ""
        sentences = [f"read {counted(self.lines, 'line')}{sources}"]
        for reason, skipped in self.skipped.items():
            more = ", ..." if skipped.count > len(skipped.places) else ""
            places = ", ".join(skipped.places) + more
            sentences.append(f"skipped {counted(skipped.count, 'line')}: {reason} ({places})")
        return sentences + self.notes
