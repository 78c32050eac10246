"""How large a tree may grow, and when a full tree should give way to a lean one."""

from dataclasses import dataclass, field

import numpy as np

from fpstore.engine.kernels.layout import DEAD, MAX_DEPTH, UNCOUNTED, Array, Tree
from fpstore.engine.kernels.lookup import count_minimal

_NODES_FOR_A_GENERATOR, _PERFECTS_FOR_A_GENERATOR = 4, 8
_ENTRIES_FOR_A_GENERATOR, _LEAN_ENTRIES_FOR_A_GENERATOR = 12, 24
_FEW_NODES, _FEW_ENTRIES, _SAMPLE = 100_000, 4_000_000, 512


class TreeTooLarge(Exception):
    """The tree outgrew its allowance. It had at least `generators`."""

    def __init__(self, generators: int = 0, only_entries: bool = False) -> None:
        super().__init__(generators, only_entries)
        self.generators, self.only_entries = generators, only_entries


@dataclass
class Allowance:
    """The most that the partitions of one tree may hold together.

    Up to `tolerated` nodes, a full tree is kept however few generators it has, since a lean one would need
    all the baskets in memory.
    """

    nodes: int
    entries: int
    tolerated: int
    _used: dict[int, tuple[Array, int]] = field(default_factory=dict)

    @classmethod
    def to_build(cls, generators: int, transactions: int, item_count: int, lean: bool) -> "Allowance":
        entries = _FEW_ENTRIES + 64 * item_count + min(8 * transactions, 4 * _FEW_ENTRIES)
        if lean:
            # The items that are in every basket are nodes but no generators.
            return cls(generators + item_count + 1, entries + _LEAN_ENTRIES_FOR_A_GENERATOR * generators, 0)
        nodes = 3 * generators + _FEW_NODES + min(transactions, 10 * _FEW_NODES)
        return cls(nodes, entries + _ENTRIES_FOR_A_GENERATOR * generators, _FEW_NODES + transactions)

    def to_maintain(self, nodes: int, entries: int) -> "Allowance":
        """For a tree of this size. One that grows much is better built anew, in a fresh order."""
        return Allowance(
            min(self.nodes + nodes // 2, 3 * nodes + _FEW_NODES),
            min(self.entries + entries // 2, 4 * entries + 10 * _FEW_NODES),
            self.tolerated,
        )

    def check(self, partition: int, nodes: Array, entries: int) -> bool:
        """Raises TreeTooLarge. Returns whether the partitions together are past being tolerated."""
        self._used[partition] = nodes, entries
        used = list(self._used.values())
        all_nodes, all_entries = sum(len(nodes) for nodes, _ in used), sum(entries for _, entries in used)
        if all_nodes > self.nodes or all_entries > self.entries:
            signed = [nodes["low"][nodes["flags"] & (UNCOUNTED | DEAD) == 0][1:] for nodes, _ in used]
            # Each signature is a class, and so has a generator.
            classes = int(np.count_nonzero(np.diff(np.sort(np.concatenate(signed)))))
            raise TreeTooLarge(classes, only_entries=all_nodes <= self.nodes)
        return all_nodes + all_entries // _PERFECTS_FOR_A_GENERATOR > self.tolerated

    def forget(self) -> None:
        """Let go of the partitions' arrays."""
        self._used.clear()

    def check_tree(self, partition: int, tree: Tree) -> None:
        """Also gives up a full tree that, by a sample of its nodes, is mostly waste."""
        state = tree.state[0]
        nodes = tree.nodes[: state["nodes"]]
        if self.check(partition, nodes, int(state["entries"])) and not state["lean"]:
            sample = np.linspace(0, len(nodes) - 1, _SAMPLE).astype(np.int64)
            sample = sample[nodes["flags"][sample] & DEAD == 0]
            share = count_minimal(tree, sample, np.empty(MAX_DEPTH + 1, np.uint32)) / len(sample)
            if is_wasteful(tree, share * len(nodes), 0):
                raise TreeTooLarge


def is_wasteful(tree: Tree, generators: float, tolerated: int) -> bool:
    """Whether a full tree has far more nodes, or perfect entries, than generators."""
    state, perfects = tree.state[0], _PERFECTS_FOR_A_GENERATOR * (generators + tolerated)
    if state["nodes"] > _NODES_FOR_A_GENERATOR * generators + tolerated:
        return True
    return bool(state["entries"] > perfects and tree.nodes["perfects"][: state["nodes"]].sum() > perfects)
