"""Random baskets and thresholds for the property tests."""


def random_baskets(rng, sizes=(2, 7)):
    """A source of baskets with skewed, drifting and tied items, so that classes split and merge."""
    names = rng.sample("abcdefghijklmnop"[: sizes[1] + 1], rng.randint(*sizes))
    chances = {name: rng.choice([0.05, 0.2, 0.5, 0.8, 0.95, 1]) for name in names}
    implied = {rng.choice(names): rng.choice(names) for _ in range(rng.randint(0, 3))}

    def draw(count):
        if rng.random() < 0.3:
            chances[rng.choice(names)] = rng.random()
        baskets = [[name for name in names if rng.random() < chances[name]] for _ in range(count)]
        return [
            basket + [implied[x] for x in basket if x in implied and rng.random() < 0.95]
            for basket in baskets
        ]

    return draw


def wide_baskets(rng, count, items=60):
    """As in a young shop: a few baskets hold most of the items, and the others a handful."""
    chances = rng.choices([0.02, 0.1, 0.5, 0.85], [3, 5, 1, 2], k=count)
    return [[item for item in range(items) if rng.random() < chance] for chance in chances]


def random_threshold(rng, scale):
    if rng.random() < 0.5:
        return {"min_count": rng.randint(1, max(2, scale // 3))}
    return {"min_support": f"{rng.choice([1, 7, 10, 20, 33, 50, 75, 100])}%"}
