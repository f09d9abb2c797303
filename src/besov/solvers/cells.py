"""Cells: boxes of targets that share one neighbourhood.

Cells depend on the sites alone, so a target's prediction does not depend on which others come with it. Among
the sites a cell is a node of the tree. In a gap it is a dyadic box about as wide as its distance from the sites.
"""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from besov.arrays import Floats, Indices, slices
from besov.domains import Domain
from besov.jit import compiled, internal
from besov.solvers.tree import Tree, children, gap_to_box, half_sides_of
from besov.threads import spread

LEAVES_PER_CELL = 64
# A node's cell reaches this many of its radii beyond its sites.
_MARGIN = 0.15
_PROBES = 96
_PROBES_AMONG_SITES = 16


class Cells(NamedTuple):
    node: Indices  # negative in a gap
    centre: Floats
    half_sides: Floats
    probes: Floats  # positions that stand for the cell's targets when its neighbourhood is chosen
    offsets: Indices  # cell c holds targets[offsets[c]:offsets[c + 1]]
    targets: Indices


def group_into_cells(tree: Tree, leaves: NDArray[np.int32], domain: Domain, x: Floats) -> Cells:
    """Group the positions `x`. `leaves` counts, for each node, the summaries below it that are worth telling apart."""
    keys, sides = np.empty(len(x), np.int64), np.empty(len(x))
    spread(lambda rows: _locate(tree, leaves, x[rows], keys[rows], sides[rows]), slices(len(x), 2**15))
    targets = np.argsort(keys)
    offsets = np.flatnonzero(np.concatenate([[True], np.diff(keys[targets]) != 0, [True]]))
    first = targets[offsets[:-1]]
    centre, half_sides, probes = _boxes(tree, keys[first], x[first], sides[first], _scatter(x.shape[1]))
    return Cells(keys[first], centre, half_sides, domain.settle(probes), offsets, targets)


def _scatter(width: int) -> Floats:
    """Return well-spread points of [−1, 1]^width, from the powers of the generalised golden ratio."""
    ratio = 2.0
    for _ in range(30):
        ratio = (1 + ratio) ** (1 / (width + 1))
    return 2 * ((0.5 + np.outer(np.arange(1, _PROBES + 1), ratio ** -np.arange(1.0, width + 1))) % 1) - 1


@compiled
def _locate(tree: Tree, leaves: NDArray[np.int32], x: Floats, keys: Indices, sides: Floats) -> None:
    """Give each target the node of its cell, or else the side of its box and a negative hash of that box."""
    _, _, wraps, _, size, split_axis, centres, radius, depth = tree
    stack, no_sides = np.empty(depth + 2, np.int64), np.zeros(x.shape[1])
    unit = radius[0] if radius[0] else 1.0
    for target in range(len(x)):
        node = 0
        while leaves[node] > LEAVES_PER_CELL:
            node = children(size, node)[
                0 if x[target, split_axis[node]] < centres[node, split_axis[node]] else 1
            ]
        keys[target] = node
        if gap_to_box(x, target, centres[node], no_sides, wraps) <= (1 + _MARGIN) * radius[node]:
            continue
        nearest, distance = _nearest_cell(tree, leaves, x[target], stack)
        keys[target] = nearest
        if distance <= _MARGIN * radius[nearest]:
            continue
        octave = np.ceil(np.log2(max(distance, radius[nearest]) / unit))
        sides[target] = unit * 2.0**octave
        code = np.int64(octave)
        for axis in range(x.shape[1]):
            place = np.floor((x[target, axis] - centres[0, axis]) / sides[target])
            code = ((code ^ (code >> 29)) * 6364136223846793005 + np.int64(place)) * 1442695040888963407
        keys[target] = code | (-1 << 63)


@internal
def _nearest_cell(tree: Tree, leaves: NDArray[np.int32], point: Floats, stack: Indices) -> tuple[int, float]:
    """Return the cell's node whose ball is nearest to the point, give or take a third, and the distance to that ball."""
    _, _, wraps, _, size, split_axis, centres, radius, _ = tree
    no_sides = np.zeros(len(point))
    nearest, distance = 0, np.inf
    stack[0], height = 0, 1
    while height:
        height -= 1
        node = stack[height]
        gap = max(gap_to_box(centres, node, point, no_sides, wraps) - radius[node], 0.0)
        if 1.3 * gap >= distance:
            continue
        if leaves[node] <= LEAVES_PER_CELL:
            nearest, distance = node, gap
            continue
        left, right = children(size, node)
        left_first = point[split_axis[node]] < centres[node, split_axis[node]]
        stack[height], stack[height + 1] = (right, left) if left_first else (left, right)
        height += 2
    return nearest, distance


@compiled
def _boxes(
    tree: Tree, keys: Indices, x: Floats, sides: Floats, scatter: Floats
) -> tuple[Floats, Floats, Floats]:
    """Return the centre, half sides and probes of the cell of each target."""
    positions, _, _, start, size, _, centres, radius, _ = tree
    width = x.shape[1]
    centre, half_sides, probes = np.empty(x.shape), np.empty(x.shape), np.empty((len(x), _PROBES, width))
    for cell in range(len(x)):
        node = keys[cell]
        if node >= 0:
            tight = half_sides_of(positions, start[node], size[node], centres[node])
            for axis in range(width):
                centre[cell, axis] = centres[node, axis]
                # Sites along a line or a track still have targets on both sides.
                half_sides[cell, axis] = max(
                    tight[axis] + _MARGIN * radius[node], radius[node] / np.sqrt(width)
                )
        else:
            for axis in range(width):
                place = np.floor((x[cell, axis] - centres[0, axis]) / sides[cell])
                centre[cell, axis] = centres[0, axis] + (place + 0.5) * sides[cell]
                half_sides[cell, axis] = sides[cell] / 2
        for probe in range(_PROBES):
            for axis in range(width):
                if node >= 0 and probe < _PROBES_AMONG_SITES:
                    # The box can be mostly empty, and targets tend to lie where the sites are.
                    site = start[node] + (2 * probe + 1) * (size[node] - 1) // (2 * _PROBES_AMONG_SITES)
                    other = min(site + 1, start[node] + size[node] - 1)
                    probes[cell, probe, axis] = (positions[site, axis] + positions[other, axis]) / 2
                else:
                    probes[cell, probe, axis] = (
                        centre[cell, axis] + scatter[probe, axis] * half_sides[cell, axis]
                    )
    return centre, half_sides, probes
