"""The tree as arrays to store. Classes and border are not stored: one pass over the tree finds them."""

import numpy as np

from fpstore.engine.arrays import resized
from fpstore.engine.growth import assemble_tree, forget_border
from fpstore.engine.kernels import layout
from fpstore.engine.kernels.layout import ROOT, Array
from fpstore.engine.live_tree import LiveTree
from fpstore.engine.maintainer import Maintainer, Wear
from fpstore.engine.order import Order

# Raise this with any change to these arrays' meaning. A snapshot in another format is ignored.
SNAPSHOT_FORMAT = 2
SNAPSHOT_PARTS = ("state", "nodes", "entries", "order", "wear")
_KEPT = layout.LASTING & ~layout.HEAD


def take_snapshot(engine: Maintainer) -> dict[str, Array]:
    tree, state = engine.tree, engine.tree.state[0]
    return {
        "state": tree.state,
        "nodes": tree.nodes[: state["nodes"]],
        "entries": tree.entries[: state["entries"]],
        "order": engine.order.ids,
        "wear": np.array([engine.item_count, *engine.wear], np.float64),
    }


def restore_snapshot(engine: Maintainer, parts: dict[str, bytearray]) -> None:
    """Give a new engine the stored tree. Its next update lists every class as added."""
    state = np.frombuffer(parts["state"], layout.TREE_STATE)
    nodes, entries = np.frombuffer(parts["nodes"], layout.NODE), np.frombuffer(parts["entries"], layout.ENTRY)
    ids = np.frombuffer(parts["order"], np.int32)
    item_count, baskets_left, nodes_for_a_generator = np.frombuffer(parts["wear"]).tolist()

    dead = nodes["flags"] & layout.DEAD != 0
    nodes["flags"], nodes["group"] = np.where(dead, layout.DEAD, nodes["flags"] & _KEPT | layout.LOOSE), -1
    forget_border(entries)
    spare = 2 * len(ids)
    tree = assemble_tree(
        state,
        resized(nodes, len(nodes) * 5 // 4 + spare),
        resized(entries, len(entries) * 3 // 2 + spare),
        len(ids),
    )
    for name, members in (("free", np.flatnonzero(dead)), ("loose", np.flatnonzero(~dead))):
        getattr(tree, name)[: len(members)], state[name] = members, len(members)

    engine.live = LiveTree(tree, Order(ids, engine.seed, len(ids)))
    engine.transactions, engine.min_count = int(nodes[ROOT]["support"]), int(state[0]["min_count"])
    engine.item_count, engine.wear = int(item_count), Wear(int(baskets_left), nodes_for_a_generator)
