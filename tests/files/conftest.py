from dataclasses import dataclass

import pytest

from fpstore.files import Reading, ReadOptions
from fpstore.model.errors import InputError


@dataclass
class Result:
    """A whole reading, with the baskets of equal keys merged as a store merges them."""

    baskets: list
    keys: list
    times: list
    reading: Reading

    @property
    def account(self):
        return self.reading.account.describe()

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
        baskets, times = {}, {}
        for chunk in reading:
            assert chunk.keys is None or len(set(chunk.keys)) == len(chunk.items)
            for index, items in enumerate(chunk.items):
                key = chunk.keys[index] if chunk.keys else len(baskets)
                baskets[key] = sorted({*baskets[key], *items}) if key in baskets else items
                if chunk.times and (time := chunk.times[index]):
                    times[key] = min(time, times.get(key, time))
        return Result(list(baskets.values()), list(baskets), [times.get(key) for key in baskets], reading)

    return read


@pytest.fixture
def refusal(read):
    def refusal(*contents, **options):
        with pytest.raises(InputError) as caught:
            read(*contents, **options)
        assert "\n" not in str(caught.value)
        return str(caught.value)

    return refusal


@pytest.fixture(params=[2_000_000, 1], ids=["one block", "a block a line"])
def any_block_size(request, monkeypatch):
    """Past the first lines, from which the layout is judged, blocks may end anywhere."""
    monkeypatch.setattr("fpstore.files.text.BLOCK_CHARACTERS", request.param)
