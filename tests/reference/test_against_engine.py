"""The engine and the papers' algorithms must agree where brute force cannot reach."""

import random

import pytest

import fpstore
from fpstore.reference import IM, TRUM
from tests.oracle import as_classes
from tests.reference.inputs import as_changes


def sparse_baskets(rng, count):
    """Overlapping bundles of very unequal popularity, with noise. A few baskets are very long."""
    bundles = [rng.sample(range(120), rng.randint(2, 5)) for _ in range(40)]
    popularity = [1 / rank for rank in range(1, len(bundles) + 1)]
    baskets = []
    for _ in range(count):
        chosen = rng.choices(bundles, popularity, k=rng.randint(0, 2))
        noise = rng.sample(range(200), 40 if rng.random() < 0.01 else 2)
        baskets.append([item for bundle in chosen for item in bundle if rng.random() < 0.95] + noise)
    return baskets


def dense_baskets(rng, count):
    """Rows of a categorical table whose columns nearly follow a hidden kind, so that classes merge."""
    kinds = [[rng.randrange(4) for _ in range(10)] for _ in range(6)]
    return [
        ["everywhere"]
        + [
            f"{column}={value if rng.random() < 0.96 else rng.randrange(4)}"
            for column, value in enumerate(row)
        ]
        for row in rng.choices(kinds, k=count)
    ]


@pytest.mark.parametrize("seed", range(2))
@pytest.mark.parametrize(
    ("generate", "count", "threshold"),
    [
        (sparse_baskets, 1500, {"min_count": 6}),
        (sparse_baskets, 1500, {"min_support": "0.8%"}),
        (dense_baskets, 300, {"min_count": 12}),
        (dense_baskets, 300, {"min_support": "8%"}),
    ],
)
def test_trum_and_the_engine_keep_the_same_classes(generate, count, threshold, seed):
    rng = random.Random(seed)
    baskets = generate(rng, count)
    trum, space = TRUM(baskets, **threshold), fpstore.PatternSpace(baskets, **threshold)
    assert len(trum.classes()) > 200
    tids = rng.sample(range(count), count)
    for size in (0, 1, count // 100, count // 20, count // 4, 1):
        gone, tids = tids[:size], tids[size:]
        trum.update(delete=gone)
        space.update(delete=gone)
        assert as_classes(space.classes()) == as_classes(trum.classes())


@pytest.mark.parametrize("seed", range(2))
@pytest.mark.parametrize(
    ("generate", "count", "percent"), [(sparse_baskets, 2000, 1), (dense_baskets, 400, 16)]
)
def test_im_and_the_engine_report_the_same_changes(generate, count, percent, seed):
    baskets = generate(random.Random(seed), 2 * count)
    original, unseen = baskets[:count], baskets[count:]
    im = IM(original, min_support=f"{percent}%")
    space = fpstore.PatternSpace(original, min_support=f"{percent}%")
    kinds_seen = set()
    for size, threshold in [
        (1, {}),
        (count // 100, {}),
        (count // 10, {"min_support": f"{percent * 1.5}%"}),
        (0, {"min_count": count * percent // 100}),
        (count // 2, {"min_support": f"{percent}%"}),
    ]:
        increment, unseen = unseen[:size], unseen[size:]
        expected = as_changes(im.update(insert=increment, **threshold))
        assert as_changes(space.update(insert=increment, **threshold).itemsets()) == expected
        kinds_seen |= {kind for kind, patterns in expected.items() if patterns}
    assert kinds_seen == {"winners", "losers", "retainers"}
