"""What a warm process knows of a space's rules and partners."""

from dataclasses import dataclass

from fpstore.engine.kernels.layout import Array


@dataclass
class ServingState:
    # The frequent items' supports as last written, if known.
    item_counts: Array | None = None
