"""The papers' algorithms cannot choose a threshold."""

from fpstore.model.errors import InputError
from fpstore.model.threshold import Share, Threshold


def required_threshold(min_support: Share | None, min_count: int | None) -> Threshold:
    if (min_support is None) == (min_count is None):
        raise InputError("give exactly one of min_support (a share such as 1%) and min_count (a count)")
    return Threshold.parse(min_support, min_count)
