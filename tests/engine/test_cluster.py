"""A cluster grows what a local build does, whatever the threshold's kind."""

from functools import partial

import numpy as np
import pytest
from distributed import Client, LocalCluster

from fpstore.engine.arrays import Batch
from fpstore.engine.cluster import grow_on_cluster
from fpstore.engine.maintainer import Maintainer
from fpstore.engine.numbering import Numbering
from fpstore.engine.order import new_seed
from fpstore.files.quest import generate_baskets
from fpstore.model.settings import Settings
from tests.store.test_cluster import LOOPBACK


@pytest.fixture(scope="module")
def client():
    with (
        LocalCluster(n_workers=1, threads_per_worker=2, **LOOPBACK) as cluster,
        Client(cluster, set_as_default=False) as client,
    ):
        yield client


def classes_of(engine):
    listed = engine.classes.listed()
    closed = map(frozenset, engine.classes.itemsets(listed).tolist())
    return engine.min_count, set(
        zip(closed, engine.classes.supports[listed], engine.generator_counts(listed), strict=True)
    )


@pytest.mark.parametrize("given", [{"target_patterns": 300}, {"min_count": 5, "max_size": 2}])
def test_targets_and_sizes(client, given):
    numbering, settings = Numbering(), Settings().replaced(given)
    baskets = numbering.encode(
        [set(basket) for basket in next(generate_baskets(900, 8, 3, items=80, seed=1))]
    )
    whole, item_count = Batch(baskets, np.arange(900)), len(numbering.names)
    parts = [
        client.submit(partial(Batch, *whole.taken(slice(n, n + 300))), pure=False) for n in (0, 300, 600)
    ]
    local, remote = (Maintainer(new_seed(), settings, keep_border=True) for _ in range(2))
    local.build(whole, item_count, settings)
    remote.build_with(
        partial(grow_on_cluster, client, parts, item_count, remote.seed), 900, item_count, settings
    )
    assert len(local.classes) > 100
    assert (classes_of(remote), len(remote.border)) == (classes_of(local), len(local.border))
