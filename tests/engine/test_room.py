"""Kernels check no bounds, so these fill their arrays to the brim."""

import json
import random

import numpy as np
import pytest

from fpstore import InputError, PatternSpace
from fpstore.engine.arrays import Batch
from fpstore.engine.data import Resident, _indexed
from fpstore.engine.numbering import Numbering
from fpstore.engine.order import Order, new_seed
from fpstore.engine.text import numbered_values
from tests import oracle


@pytest.mark.parametrize("width", [1, 300])
def test_growing_posting_lists_stay_inside_their_array(width):
    def batch(first, count):
        return Batch(Numbering().encode([range(width)] * count), np.arange(first, first + count))

    order = Order.commonest_first(np.ones(width, np.int64), new_seed())
    data = Resident(batch(0, 16), order)
    # Four more rows fill every list, and the fifth moves them all. The postings' end is tried at each size.
    arriving, table, used = _indexed(batch(16, 5), order, spare=0), data.table, data._state.postings
    room = np.full(used + 64 * width, 2**32 - 1, np.uint32)
    room[:used] = table.postings[:used]
    table = table._replace(cells=np.resize(table.cells, 21 * width))
    for size in range(used, len(room), width):
        data.table = table._replace(postings=room[:size])
        if data.absorb(arriving, 0):
            break
    assert table.state[0]["postings"] <= size
    assert (room[size:] == 2**32 - 1).all()
    assert all(data.slots_with(item).tolist() == list(range(21)) for item in range(width))


@pytest.mark.parametrize("seed", range(6))
def test_thousands_of_wide_and_drifting_baskets_match_a_new_build(seed):
    rng = random.Random(seed)

    def draw(count, drift):
        sizes = rng.choices([0, 4, 9, 200], [5, 50, 50, 1], k=count)
        return [[drift + int(40 * size * rng.random() ** 3) for _ in range(size)] for size in sizes]

    baskets = dict(enumerate(draw(4000, 0)))
    space, next_tid = PatternSpace(baskets.values(), min_count=20), len(baskets)
    for step in range(10):
        inserted = draw(rng.choice([1, 60, 600]), rng.choice([0, 3, 3000 * step]))
        deleted = rng.sample(sorted(baskets), rng.choice([0, 1, 300]))
        space.update(insert=inserted, delete=deleted, min_count=rng.randint(14, 28))
        for tid in deleted:
            del baskets[tid]
        baskets.update(enumerate(inserted, next_tid))
        next_tid += len(inserted)
    new = PatternSpace(baskets.values(), min_count=space.min_count)
    assert oracle.as_classes(space.classes()) == oracle.as_classes(new.classes())
    assert set(space.border()) == set(new.border())


def test_tids_that_would_overflow_are_refused():
    space = PatternSpace([["a"]], min_count=1)
    space._next_tid = 2**31
    with pytest.raises(InputError, match="start a new one"):
        space.update(insert=[["b"]])
    assert oracle.as_classes(space.classes()) == oracle.classes([["a"]], 1)


def test_the_tokenizer_reads_what_json_does_or_declines():
    rng, mangled = random.Random(0), 0
    values = ["", "a", "a,b", "]", '"', "\\", '\\"', "é", "\0", "😀", " ", 1, -2.5, None, True]
    for _ in range(5000):
        style = {"ensure_ascii": rng.random() < 0.5, "separators": (rng.choice([",", " , "]), ":")}
        texts = [json.dumps(rng.choices(values, k=rng.randint(0, 4)), **style) for _ in range(3)]
        if is_mangled := rng.random() < 0.8:
            which = rng.randrange(3)
            text, at = texts[which], rng.randrange(len(texts[which]) + 1)
            put = rng.choice(["", *'[],"\\ \0\n{1', "]\0["])
            texts[which] = text[:at] + put + text[at + rng.choice([0, 1, 99]) :]
        if numbered := numbered_values("\0".join(texts).encode(), len(texts)):
            itemsets, found = numbered
            assert [[found[n] for n in row] for row in itemsets.tolist()] == list(map(json.loads, texts))
            mangled += is_mangled
        else:
            assert is_mangled
    assert mangled > 100


def test_texts_get_the_ids_that_looking_each_up_gives():
    rng, fast, plain = random.Random(0), Numbering(), Numbering()
    odd = ["", ",", "é", "\ud83d\ude00", "😀", np.str_("7")]
    for step in range(12):
        names = [*odd, *rng.choice([[], [], ["a\0b"], [7, None]]), *map(str, range(4 ** (step % 9)))]
        baskets = [rng.choices(names, k=rng.randint(0, 40)) for _ in range(700)] + [["x" * 100_000 * step]]
        expected = [[plain[item] for item in basket if item is not None] for basket in baskets]
        assert fast.encode(baskets).tolist() == expected
    assert list(map(type, fast.names)) == list(map(type, plain.names))
