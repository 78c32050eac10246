"""Seeded baskets, and results in a shape that compares."""


def tiny_baskets(rng, most):
    """Few enough items for brute force."""
    items, density = "abcdef"[: rng.randint(1, 6)], rng.choice([0.3, 0.6, 0.9])
    return [[item for item in items if rng.random() < density] for _ in range(rng.randint(0, most))]


def tiny_threshold(rng):
    if rng.random() < 0.5:
        return {"min_count": rng.randint(1, 4)}
    return {"min_support": f"{rng.choice([10, 25, 34, 50, 60, 100])}%"}


def as_changes(changes):
    """{kind: {items: (old support, new support)}}."""
    found = {}
    for kind in ("winners", "losers", "retainers"):
        listed = getattr(changes, kind)
        found[kind] = {change.items: (change.old_support, change.new_support) for change in listed}
        assert len(found[kind]) == len(listed), f"one of the {kind} is listed twice"
    return found
