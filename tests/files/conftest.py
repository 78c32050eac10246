from dataclasses import dataclass

import pytest

from fpstore.files import Reading, ReadOptions
from fpstore.model.errors import InputError
from fpstore.model.wording import as_flags


@dataclass
class Result:
    """A whole reading. Messages are in the command line's spelling."""

    baskets: list
    keys: list
    times: list
    reading: Reading

    @property
    def account(self):
        return list(map(as_flags, self.reading.account.describe()))

    @property
    def items(self):
        return {item for basket in self.baskets for item in basket}


@pytest.fixture
def read(tmp_path):
    """Read sources; text and bytes are written to files first."""

    def read(*contents, name="data.csv", **options):
        sources = list(contents)
        for number, content in enumerate(contents):
            if isinstance(content, str | bytes) and content != "-":
                sources[number] = tmp_path / f"{number or ''}{name}"
                sources[number].write_bytes(content.encode() if isinstance(content, str) else content)
        reading = Reading(sources, ReadOptions(**options))
        baskets, keys, times = [], [], []
        for chunk in reading:
            baskets += chunk.items
            keys += chunk.keys or range(len(keys), len(baskets))
            times += chunk.times or [None] * len(chunk)
        assert len(set(keys)) == len(baskets)
        return Result(baskets, keys, times, reading)

    return read


@pytest.fixture
def refusal(read):
    def refusal(*contents, **options):
        with pytest.raises(InputError) as caught:
            read(*contents, **options)
        assert "\n" not in str(caught.value)
        return as_flags(str(caught.value))

    return refusal


@pytest.fixture(params=[2_000_000, 1], ids=["one block", "a block a line"])
def any_block_size(request, monkeypatch):
    """Past the first lines, from which the layout is judged, blocks may end anywhere."""
    monkeypatch.setattr("fpstore.files.text.BLOCK_CHARACTERS", request.param)
