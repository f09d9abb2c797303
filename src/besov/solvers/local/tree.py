"""A k-d tree that runs all the way down to single sites.

Nodes are numbered in depth-first order, and each owns a run of the sorted sites. So a node's left child is
the next node, its subtree is contiguous, and a backward loop over the nodes visits children before parents.
"""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from besov.arrays import Floats, Indices
from besov.jit import compiled, inlined
from besov.threads import spread


class Tree(NamedTuple):
    positions: Floats  # in the tree's order, which fills space
    order: Indices  # the input row of each sorted site
    wraps: Floats
    start: NDArray[np.int32]
    size: NDArray[np.int32]
    axis: NDArray[np.int16]  # a node is split across this axis, at its centre
    centre: Floats
    half_sides: Floats  # of the smallest box that holds its sites
    radius: Floats
    depth: int


def build_tree(positions: Floats, wraps: Floats) -> Tree:
    count, width = positions.shape
    nodes = 2 * count - 1
    tree = Tree(
        positions.copy(), np.arange(count), wraps,
        np.zeros(nodes, np.int32), np.zeros(nodes, np.int32), np.zeros(nodes, np.int16),
        np.empty((nodes, width)), np.empty((nodes, width)), np.empty(nodes), 0,
    )  # fmt: skip
    tree.size[0] = count
    # The top of the tree comes first, and leaves subtrees that threads can grow side by side.
    small = count // 8
    _grow(tree, 0, small)
    roots = np.flatnonzero((tree.size > 0) & (tree.size <= small))
    spread(lambda root: _grow(tree, root, 0), roots.tolist())
    return tree._replace(depth=_depth(tree.size))


@inlined
def children(size: NDArray[np.int32], node: int) -> tuple[int, int]:
    return node + 1, node + 2 * size[node + 1]


@inlined
def shortest(offset: float, period: float) -> float:
    """Return the size of an offset along one axis, the short way round if the axis has a period."""
    return min(abs(offset), abs(period - abs(offset))) if period else abs(offset)


@inlined
def gap_to_box(points: Floats, row: int, centre: Floats, half_sides: Floats, wraps: Floats) -> float:
    """Return the distance from points[row] to a box."""
    squared = 0.0
    for axis in range(len(centre)):
        offset = shortest(points[row, axis] - centre[axis], wraps[axis])
        squared += max(offset - half_sides[axis], 0.0) ** 2
    return np.sqrt(squared)


@inlined
def gap_to_node(
    centres: Floats, sides: Floats, node: int, centre: Floats, half_sides: Floats, wraps: Floats
) -> float:
    """Return the distance from a node's box to another box."""
    squared = 0.0
    for axis in range(len(centre)):
        offset = shortest(centres[node, axis] - centre[axis], wraps[axis])
        squared += max(offset - half_sides[axis] - sides[node, axis], 0.0) ** 2
    return np.sqrt(squared)


@compiled
def _grow(tree: Tree, root: int, left_for_later: int) -> None:
    """Split the nodes below `root` across their longest side, but none of `left_for_later` sites or fewer."""
    positions, order, _, start, size, split_axis, centre, half_sides, radius, _ = tree
    node, end = root, root + 2 * size[root] - 1
    while node < end:
        first, stop = start[node], start[node] + size[node]
        if size[node] <= left_for_later:
            node += 2 * size[node] - 1
            continue
        longest, squared_diagonal = 0.0, 0.0
        for axis in range(positions.shape[1]):
            low = high = positions[first, axis]
            for site in range(first + 1, stop):
                low, high = min(low, positions[site, axis]), max(high, positions[site, axis])
            half_sides[node, axis] = (high - low) / 2
            centre[node, axis] = low + half_sides[node, axis]
            squared_diagonal += (high - low) ** 2
            # The margin keeps rounding from deciding between the equal sides of gridded data.
            if high - low > 1.001 * longest:
                longest, split_axis[node] = high - low, axis
        radius[node] = np.sqrt(squared_diagonal) / 2
        if size[node] > 1:
            middle = _partition(
                positions, order, first, stop, split_axis[node], centre[node, split_axis[node]]
            )
            if not first < middle < stop:
                middle = (first + stop) // 2
            start[node + 1], size[node + 1] = first, middle - first
            right = children(size, node)[1]
            start[right], size[right] = middle, stop - middle
        node += 1


@inlined
def _partition(
    positions: Floats, order: Indices, first: int, stop: int, axis: int, threshold: float
) -> np.int64:
    """Move the sites below the threshold to the front. Swapping all costs less than mispredicting."""
    middle = np.int64(first)
    for site in range(first, stop):
        below = positions[site, axis] < threshold
        for k in range(positions.shape[1]):
            positions[site, k], positions[middle, k] = positions[middle, k], positions[site, k]
        order[site], order[middle] = order[middle], order[site]
        middle += below
    return middle


@compiled
def _depth(size: NDArray[np.int32]) -> int:
    depth, deepest = np.zeros(len(size), np.int32), 0
    for node in range(len(size)):
        deepest = max(deepest, depth[node])
        if size[node] > 1:
            left, right = children(size, node)
            depth[left] = depth[right] = depth[node] + 1
    return deepest
