"""Isolation trees, stored as complete binary trees so that walking them takes no branches."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from sensorbench.adapters.arrays import Floats, Ints
from sensorbench.adapters.kernels.compiling import across_cores, kernel, subroutine

_CUT_BITS = 8
"""A cut falls on one of 256 to 512 evenly spaced places between a node's extremes."""


@dataclass(frozen=True)
class Trees:
    """(tree, node) arrays. The root is node 1, and node n has the children 2n and 2n + 1.

    A row goes to the second child if its entry in `columns` exceeds `cuts`. Below a leaf the cuts
    are infinite, so every walk ends on the last level, whose `cuts` hold the path lengths, as
    shares of the forest's expected total.
    """

    columns: NDArray[np.uint32]
    cuts: Floats

    @classmethod
    def grow(cls, rows: Floats, count: int, samples: int, seed: int) -> "Trees":
        """Grow each tree on its own sample of the rows."""
        samples = min(samples, len(rows))
        leaves = 1 << (samples - 1).bit_length()
        generator = np.random.default_rng(seed)
        members = np.array([generator.choice(len(rows), samples, False) for _ in range(count)])
        trees = cls(np.zeros((count, leaves), np.uint32), np.full((count, 2 * leaves), np.inf))
        _grow(rows, members, generator.random((count, leaves, 2)), trees.columns, trees.cuts)
        return trees

    def scores(self, rows: Floats) -> Floats:
        """Return each row's anomaly score."""
        scores = np.empty(len(rows))
        across_cores(
            lambda a, b: _walk(rows[a:b], self.columns, self.cuts, scores[a:b]), len(rows), 512
        )
        return scores


@subroutine
def _expected_path(size: int) -> float:
    """Return the mean depth at which a full tree would isolate one of this many rows."""
    if size <= 2:
        return max(size - 1.0, 0.0)
    return float(2 * (np.log(size - 1) + np.euler_gamma) - 2 * (size - 1) / size)


@subroutine
def _cut(low: float, high: float, share: float) -> float:
    """Return a place between the two. It has few significant bits, so that it compresses well."""
    step = 2.0 ** (np.floor(np.log2(high - low)) - _CUT_BITS)
    exact = low + share * (high - low)
    short = float((np.floor(exact / step) + 0.5) * step)
    return short if low < short < high else exact


@kernel
def _grow(
    rows: Floats, members: Ints, draws: Floats, columns: NDArray[np.uint32], cuts: Floats
) -> None:
    leaves, width = columns.shape[1], rows.shape[1]
    total = len(members) * _expected_path(members.shape[1])
    # Node n holds own[starts[n]:stops[n]], and has been cut depths[n] times.
    starts = np.zeros(2 * leaves, np.int64)
    stops = np.full(2 * leaves, members.shape[1], np.int64)
    depths = np.zeros(2 * leaves, np.int64)
    order = np.arange(width)
    for tree in range(len(members)):
        own = members[tree]
        for node in range(1, leaves):
            start, stop = starts[node], stops[node]
            middle, draw = stop, draws[tree, node, 0]
            # Draw columns without replacement until one of them varies within the node.
            for left in range(width if stop - start > 1 else 0, 0, -1):
                pick = int(draw * left)
                draw = (draw * left - pick + draws[tree, left % leaves, 0]) % 1.0
                column = order[pick]
                order[pick], order[left - 1] = order[left - 1], column
                low = high = rows[own[start], column]
                for place in range(start + 1, stop):
                    value = rows[own[place], column]
                    low, high = min(low, value), max(high, value)
                if high - low > 1e-9 * max(abs(low), abs(high)):
                    cut = _cut(low, high, draws[tree, node, 1])
                    columns[tree, node], cuts[tree, node] = column, cut
                    middle = start
                    for place in range(start, stop):
                        row = own[place]
                        own[place], own[middle] = own[middle], row
                        middle += rows[row, column] <= cut
                    break
            starts[2 * node], stops[2 * node] = start, middle
            starts[2 * node + 1], stops[2 * node + 1] = middle, stop
            depths[2 * node] = depths[2 * node + 1] = depths[node] + (middle < stop)
        for node in range(leaves, 2 * leaves):
            cuts[tree, node] = (depths[node] + _expected_path(stops[node] - starts[node])) / total


@kernel
def _walk(rows: Floats, columns: NDArray[np.uint32], cuts: Floats, scores: Floats) -> None:
    leaves, one = columns.shape[1], np.uint64(1)
    levels = round(np.log2(leaves))
    block = 64
    nodes = np.empty(block, np.uint64)
    for start in range(0, len(rows), block):
        part, paths = rows[start : start + block], scores[start : start + block]
        paths[:] = 0
        for tree in range(len(columns)):
            column, cut = columns[tree], cuts[tree]
            for row in range(len(part)):
                nodes[row] = one
            for _ in range(levels):
                for row in range(len(part)):
                    node = nodes[row]
                    nodes[row] = node + node + np.uint64(part[row, column[node]] > cut[node])
            for row in range(len(part)):
                paths[row] += cut[nodes[row]]
        for row in range(len(part)):
            paths[row] = np.exp2(-paths[row])
