import pytest

from fpstore.engine import maintainer


@pytest.fixture(params=["full", "lean", "short"])
def tree_kind(request, monkeypatch):
    """Builds start with this kind of tree. A short one is lean, and the test gives it a `max_size`."""
    monkeypatch.setattr(maintainer, "is_young_and_wide", lambda _: request.param == "lean")
    return request.param
