"""A k-d tree that runs all the way down to single sites.

Nodes are numbered in depth-first order, and each owns a run of the sorted sites. So a node's left child is
the next node, its subtree is contiguous, and a backward loop over the nodes visits children before parents.

With several outputs, the top of the tree parts them into *channels*, and below that it goes by place alone.
"""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from besov.arrays import Floats, Indices
from besov.domains import Domain
from besov.domains.components import Components
from besov.jit import compiled, inlined
from besov.threads import spread


class Tree(NamedTuple):
    positions: Floats  # in the tree's order, which fills space
    order: Indices  # the input row of each sorted site
    wraps: Floats  # for each axis of a place; any further columns of a position are weights
    start: NDArray[np.int32]
    size: NDArray[np.int32]
    axis: NDArray[np.int16]  # a node is split across this axis, at its centre
    centre: Floats
    half_sides: Floats  # of the smallest box that holds its sites
    radius: Floats
    depth: int
    roots: Indices  # the node of each channel

    @property
    def joints(self) -> Indices:
        """The nodes above the channels' own."""
        return self.roots[:-1] - 1

    @property
    def has_twins(self) -> bool:
        """Whether there are several channels, all with the same places, and so with the same shape."""
        channels, places = len(self.roots), self.positions[:, : len(self.wraps)]
        if channels == 1 or np.ptp(self.size[self.roots]):
            return False
        return all(
            np.array_equal(places[self.run(self.roots[0])], places[self.run(root)]) for root in self.roots[1:]
        )

    def first_channel(self) -> "Tree":
        root, rows = self.roots[0], self.run(self.roots[0])
        nodes = slice(root, root + 2 * rows.stop - 1)
        return Tree(
            self.positions[rows], self.order[rows], self.wraps, self.start[nodes], self.size[nodes],
            self.axis[nodes], self.centre[nodes], self.half_sides[nodes], self.radius[nodes],
            self.depth, self.roots[:1] - root,
        )  # fmt: skip

    def run(self, node: int) -> slice:
        """Return the sorted sites of a node."""
        return slice(start := int(self.start[node]), start + int(self.size[node]))


def tree_on(domain: Domain, positions: Floats) -> Tree:
    if isinstance(domain, Components):
        return build_tree(positions, domain.base.wraps, domain.channels(positions))
    return build_tree(positions, domain.wraps)


def build_tree(positions: Floats, wraps: Floats, channels: Indices | None = None) -> Tree:
    count, nodes, axes = len(positions), 2 * len(positions) - 1, len(wraps)
    order = np.arange(count) if channels is None else np.argsort(channels, kind="stable")
    sizes = np.array([count]) if channels is None else np.unique(channels, return_counts=True)[1]
    starts = sizes.cumsum() - sizes
    # Each channel but the last is the left child of a joint, whose right child holds the later ones.
    roots = 2 * starts + (starts < starts[-1])
    tree = Tree(
        np.take(positions, order, axis=0), order, wraps,
        np.zeros(nodes, np.int32), np.zeros(nodes, np.int32), np.zeros(nodes, np.int16),
        np.empty((nodes, axes)), np.empty((nodes, axes)), np.empty(nodes), 0, roots,
    )  # fmt: skip
    tree.start[roots], tree.size[roots] = starts, sizes
    # The top of the tree comes first, and leaves subtrees that threads can grow side by side.
    small = count // 8
    for root in roots.tolist():
        _grow(tree, root, small)
    subtrees = np.flatnonzero((tree.size > 0) & (tree.size <= small))
    spread(lambda root: _grow(tree, root, 0), subtrees.tolist())
    for channel, joint in enumerate(tree.joints):
        centres, half_sides = tree.centre[roots[channel:]], tree.half_sides[roots[channel:]]
        low, high = (centres - half_sides).min(axis=0), (centres + half_sides).max(axis=0)
        tree.start[joint], tree.size[joint] = starts[channel], count - starts[channel]
        tree.centre[joint], tree.half_sides[joint] = (low + high) / 2, (high - low) / 2
        tree.radius[joint] = np.linalg.norm(high - low) / 2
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
    positions, order, _, start, size, split_axis, centre, half_sides, radius, _, _ = tree
    node, end = root, root + 2 * size[root] - 1
    while node < end:
        first, stop = start[node], start[node] + size[node]
        if size[node] <= left_for_later:
            node += 2 * size[node] - 1
            continue
        longest, squared_diagonal = 0.0, 0.0
        for axis in range(centre.shape[1]):
            low, high = _range(positions, first, stop, axis)
            half_sides[node, axis] = (high - low) / 2
            centre[node, axis] = low + half_sides[node, axis]
            squared_diagonal += (high - low) ** 2
            # The margin keeps rounding from deciding between the equal sides of gridded data.
            if high - low > 1.001 * longest:
                longest, split_axis[node] = high - low, axis
        radius[node] = np.sqrt(squared_diagonal) / 2
        if size[node] > 1:
            across: int = np.int64(split_axis[node])  # type: ignore[assignment]
            threshold = centre[node, across]
            # Sites at one place, such as a pole, can still differ in their weights.
            for column in range(centre.shape[1], 0 if radius[node] else positions.shape[1]):
                low, high = _range(positions, first, stop, column)
                if high - low > longest:
                    longest, across, threshold = high - low, column, (low + high) / 2
            middle = _partition(positions, order, first, stop, across, threshold)
            if not first < middle < stop:
                middle = (first + stop) // 2
            start[node + 1], size[node + 1] = first, middle - first
            right = children(size, node)[1]
            start[right], size[right] = middle, stop - middle
        node += 1


@inlined
def _range(positions: Floats, first: int, stop: int, column: int) -> tuple[float, float]:
    low = high = positions[first, column]
    for site in range(first + 1, stop):
        low, high = min(low, positions[site, column]), max(high, positions[site, column])
    return low, high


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
