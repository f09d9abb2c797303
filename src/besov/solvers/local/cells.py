"""Cells: boxes of targets that share one neighbourhood.

Cells depend on the sites alone, so a target's prediction does not depend on which others come with it. Among
the sites a cell is a node of the tree. In a gap it is a dyadic box, about as wide as it is far from them.
"""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from besov.arrays import Floats, Indices, slices
from besov.jit import compiled, inlined, internal
from besov.solvers.local.tree import Tree, children, gap_to_node
from besov.threads import spread

# A node's cell reaches this many of its radii beyond its sites.
_MARGIN = 0.1


class Cells(NamedTuple):
    node: Indices  # negative in a gap
    centre: Floats
    half_sides: Floats
    offsets: Indices  # cell c holds targets[offsets[c]:offsets[c + 1]]
    targets: Indices


def group_into_cells(tree: Tree, leaves: NDArray[np.int32], most: int, x: Floats) -> Cells:
    """Group the positions `x`. Among the sites, a cell is the largest node with at most `most` `leaves`."""
    keys, sides = np.empty(len(x), np.int64), np.empty(len(x))
    spread(lambda rows: _locate(tree, leaves, most, x[rows], keys[rows], sides[rows]), slices(len(x), 2**15))
    # A target's outputs share look-ups if they stay together.
    targets = np.argsort(keys, stable=len(tree.roots) > 1)
    offsets = np.flatnonzero(np.concatenate([[True], np.diff(keys[targets]) != 0, [True]]))
    first = targets[offsets[:-1]]
    return Cells(keys[first], *_boxes(tree, keys[first], x[first], sides[first]), offsets, targets)


@compiled
def distances_to_sites(tree: Tree, x: Floats) -> Floats:
    """Return each place's distance from the nearest site, give or take a third."""
    distances, stack = np.empty(len(x)), np.empty(tree.depth + 2, np.int64)
    for target in range(len(x)):
        distances[target] = _nearest_cell(tree, tree.size, np.int64(1), x[target], stack)[1]
    return distances


@inlined
def _half_side(half_sides: Floats, radius: Floats, node: int, axis: int) -> float:
    # Sites along a line or a track still have targets on both sides.
    return max(
        half_sides[node, axis] + _MARGIN * radius[node], 0.7 * radius[node] / np.sqrt(half_sides.shape[1])
    )


@inlined
def _holds(centres: Floats, half_sides: Floats, radius: Floats, node: int, x: Floats, target: int) -> bool:
    inside = True
    for axis in range(centres.shape[1]):
        inside &= abs(x[target, axis] - centres[node, axis]) <= _half_side(half_sides, radius, node, axis)
    return inside


@compiled
def _locate(
    tree: Tree, leaves: NDArray[np.int32], most: int, x: Floats, keys: Indices, sides: Floats
) -> None:
    """Give each target the node of its cell, or else the side of its box and a negative hash of that box."""
    _, _, _, _, size, split_axis, centres, half_sides, radius, depth, roots = tree
    stack = np.empty(depth + 2, np.int64)
    unit = radius[0] if radius[0] else 1.0
    # With many axes a box's corners lie far beyond its faces.
    axes = centres.shape[1]
    narrowing = 1.0 if axes <= 4 else 1 / axes
    for target in range(len(x)):
        # All outputs share a cell: that of the channel whose sites are densest there.
        smallest = np.inf
        for node in roots:
            while leaves[node] > most:
                leftward = x[target, split_axis[node]] < centres[node, split_axis[node]]
                node = children(size, node)[0 if leftward else 1]
            if radius[node] < smallest and _holds(centres, half_sides, radius, node, x, target):
                keys[target], smallest = node, radius[node]
        if smallest < np.inf:
            continue
        nearest, distance = _nearest_cell(tree, leaves, most, x[target, :axes], stack)
        keys[target] = nearest
        if _holds(centres, half_sides, radius, nearest, x, target):
            continue
        octave = np.ceil(np.log2(max(distance / 2, min(radius[nearest], 0.24 * unit)) * narrowing / unit))
        sides[target] = unit * 2.0**octave
        code = np.int64(octave)
        for axis in range(axes):
            place = np.floor((x[target, axis] - centres[0, axis]) / sides[target])
            code = ((code ^ (code >> 29)) * 6364136223846793005 + np.int64(place)) * 1442695040888963407
        keys[target] = code | (-1 << 63)


@internal
def _nearest_cell(
    tree: Tree, leaves: NDArray[np.int32], most: int | np.int64, point: Floats, stack: Indices
) -> tuple[int, float]:
    """Return the cell's node that is nearest to the point, give or take a third, and the distance to it."""
    _, _, wraps, _, size, split_axis, centres, half_sides, _, _, _ = tree
    no_sides = np.zeros(len(point))
    nearest, distance = 0, np.inf
    stack[0], height = 0, 1
    while height:
        height -= 1
        node = stack[height]
        gap = gap_to_node(centres, half_sides, node, point, no_sides, wraps)
        if 1.3 * gap >= distance:
            continue
        if leaves[node] <= most:
            nearest, distance = node, gap
            continue
        left, right = children(size, node)
        left_first = point[split_axis[node]] < centres[node, split_axis[node]]
        stack[height], stack[height + 1] = (right, left) if left_first else (left, right)
        height += 2
    return nearest, distance


@compiled
def _boxes(tree: Tree, keys: Indices, x: Floats, sides: Floats) -> tuple[Floats, Floats]:
    """Return the centre and half sides of the cell of each target."""
    axes = len(tree.wraps)
    centre, half_sides = np.empty((len(x), axes)), np.empty((len(x), axes))
    for cell in range(len(x)):
        node = keys[cell]
        for axis in range(axes):
            if node >= 0:
                centre[cell, axis] = tree.centre[node, axis]
                half_sides[cell, axis] = _half_side(tree.half_sides, tree.radius, node, axis)
            else:
                place = np.floor((x[cell, axis] - tree.centre[0, axis]) / sides[cell])
                centre[cell, axis] = tree.centre[0, axis] + (place + 0.5) * sides[cell]
                half_sides[cell, axis] = sides[cell] / 2
    return centre, half_sides
