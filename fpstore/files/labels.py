"""Choosing one display name for each item."""

from collections.abc import Mapping


def commonest_labels(counts: Mapping[tuple[str, str], int]) -> dict[str, str]:
    """From counts of (item, label). Of equally common labels, the first by code point."""
    labels: dict[str, str] = {}
    for (item, label), _ in sorted(counts.items(), key=lambda entry: (-entry[1], entry[0])):
        labels.setdefault(item, label)
    return labels
